package engine

import (
	"encoding/binary"
	"maps"

	"github.com/brocklog/brock/internal/record"
)

// A receipt's row holds, after its key, the request's hash, the first offset, the expiry and the partition count.
const receiptRowBytes = 64

func (s *segment) addReceipt(log LogID, r *Receipt) {
	b := s.tables.receipts.add(makeTableKey(r.Key, log))
	copy(b, r.Request[:])
	binary.LittleEndian.PutUint64(b[16:], uint64(r.First))
	binary.LittleEndian.PutUint64(b[24:], uint64(r.ExpiresMs))
	binary.LittleEndian.PutUint64(b[32:], uint64(r.Partitions))
	x := s.extentOf(log)
	x.receipts++
	x.receiptsExpireMs = max(x.receiptsExpireMs, r.ExpiresMs)
	s.ReceiptsExpireMs = max(s.ReceiptsExpireMs, r.ExpiresMs)
}

func receiptOf(key Hash, b []byte) Receipt {
	return Receipt{Key: key, Request: Hash(b), First: record.Offset(binary.LittleEndian.Uint64(b[16:])),
		ExpiresMs: int64(binary.LittleEndian.Uint64(b[24:])), Partitions: int(binary.LittleEndian.Uint64(b[32:]))}
}

func receiptInRow(row []byte) Receipt { return receiptOf(Hash(row), row[len(tableKey{}):]) }

// Probe looks for one key's receipts. It remembers what the sealed segments
// hold for every log, so a request that spans partitions searches them once.
type Probe struct {
	Key        Hash
	generation uint64
	found      map[LogID]Receipt
	failed     map[LogID]error
	// indexLostBefore says that any log below it may have live receipts that cannot be read.
	indexLostBefore LogID
}

// FindReceipt returns the log's newest applied receipt for the probe's key, unless it has expired.
func (l *Log) FindReceipt(p *Probe, nowMs int64) (Receipt, bool, error) {
	e := l.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	if l.dropped {
		return Receipt{}, false, ErrDropped
	}
	for i := len(e.segments) - 1; i >= 0 && e.segments[i].tables != nil; i-- {
		if b := e.segments[i].tables.receipts.find(makeTableKey(p.Key, l.id)); b != nil {
			r := receiptOf(p.Key, b)
			return r, r.ExpiresMs > nowMs, nil
		}
	}
	if p.generation != e.generation {
		p.search(e, nowMs)
	}
	if r, ok := p.found[l.id]; ok && r.ExpiresMs > nowMs {
		return r, true, nil
	}
	if l.id < p.indexLostBefore {
		return Receipt{}, false, corrupt("a segment whose index is unreadable may hold the receipt")
	}
	return Receipt{}, false, l.noteDamage(p.failed[l.id])
}

// search goes from old to new. An unreadable segment casts doubt on what came before it.
func (p *Probe) search(e *Engine, nowMs int64) {
	*p = Probe{Key: p.Key, generation: e.generation}
	first := makeTableKey(p.Key, 0)
	for _, s := range e.segments {
		if s.tables != nil || s.ReceiptsExpireMs <= nowMs {
			continue
		}
		if s.IndexLostBefore > 0 {
			p.indexLostBefore = max(p.indexLostBefore, s.IndexLostBefore)
			maps.DeleteFunc(p.found, func(log LogID, _ Receipt) bool { return log < s.IndexLostBefore })
			continue
		}
		t, err := s.loadTables()
		if err != nil {
			p.blame(s, err, nowMs)
			continue
		}
		for i := t.receipts.seek(first); i < t.receipts.len() && Hash(t.receipts.row(i)) == p.Key; i++ {
			if p.found == nil {
				p.found = map[LogID]Receipt{}
			}
			row := t.receipts.row(i)
			p.found[tableRowLog(row)] = receiptInRow(row)
		}
	}
}

func (p *Probe) blame(s *segment, err error, nowMs int64) {
	if p.failed == nil {
		p.failed = map[LogID]error{}
	}
	for log, x := range s.extents {
		if x.receiptsExpireMs > nowMs {
			p.failed[log] = err
			delete(p.found, log)
		}
	}
}
