package engine

import (
	"maps"
	"slices"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
)

// Probe looks for one key's receipts. It remembers what the sealed segments hold for every
// log, so a request that spans partitions searches them once. One goroutine uses it at a time.
type Probe struct {
	// Key is the hash of an Idempotency-Key.
	Key Hash
	// source is set if Key is that of a source of transactions.
	source int

	// The rest is what the sealed segments held at that generation of the catalogue.
	generation uint64
	found      map[LogID]Receipt
	failed     map[LogID]error
	// indexLostBefore says that any log below it may have live receipts that cannot be read.
	indexLostBefore LogID
}

// Aim points the probe at what r would repeat or follow: a request with the same key, or the last
// transaction from the same source. If it points there already, it keeps what it has found.
func (p *Probe) Aim(r *Receipt) {
	key, source := r.LookupKey(), r.Transaction.Source
	if p.Key != key || p.source != source {
		*p = Probe{Key: key, source: source}
	}
}

// FindReceipt returns the log's newest applied receipt for the probe, unless it has expired.
// It never says that there is none while something unreadable may hold one.
func (l *Log) FindReceipt(p *Probe, nowMs int64) (Receipt, bool, error) {
	r, found, err := l.findReceiptRow(p, nowMs)
	if found && p.source > 0 {
		r = r.AsTransaction(p.source)
	}
	return r, found, err
}

func (l *Log) findReceiptRow(p *Probe, nowMs int64) (Receipt, bool, error) {
	e := l.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	if l.dropped {
		return Receipt{}, false, ErrDropped
	}
	// The unsealed segments come last, and are still changing.
	for _, s := range slices.Backward(e.segments) {
		if s.IsSealed() {
			break
		}
		if r, found := s.Tables.Receipts.Find(p.Key, l.id); found {
			return r, r.ExpiresMs > nowMs, nil
		}
	}
	if p.generation != e.generation {
		p.searchSealed(e, nowMs)
	}
	if r, found := p.found[l.id]; found && r.ExpiresMs > nowMs {
		return r, true, nil
	}
	if l.id < p.indexLostBefore {
		return Receipt{}, false, fault.Corrupt("a segment whose index is unreadable may hold the receipt")
	}
	return Receipt{}, false, l.noteDamage(p.failed[l.id])
}

// searchSealed goes from old to new. An unreadable segment may hold a newer receipt, so it voids what was found before it.
func (p *Probe) searchSealed(e *Engine, nowMs int64) {
	*p = Probe{Key: p.Key, source: p.source, generation: e.generation}
	for _, s := range e.segments {
		if !s.IsSealed() || s.ReceiptsExpireMs <= nowMs {
			continue
		}
		if s.IndexLost() {
			p.indexLostBefore = max(p.indexLostBefore, s.IndexLostBefore)
			maps.DeleteFunc(p.found, func(log LogID, _ Receipt) bool { return s.MayHide(log) })
			continue
		}
		tables, err := s.LoadTables()
		if err != nil {
			p.noteUnreadable(s, err, nowMs)
			continue
		}
		for log, r := range tables.Receipts.FindAll(p.Key) {
			if p.found == nil {
				p.found = map[LogID]Receipt{}
			}
			p.found[log] = r
		}
	}
}

func (p *Probe) noteUnreadable(s *segment.Segment, err error, nowMs int64) {
	if p.failed == nil {
		p.failed = map[LogID]error{}
	}
	for x := range s.Extents() {
		if x.ReceiptsExpireMs > nowMs {
			p.failed[x.Log] = err
			delete(p.found, x.Log)
		}
	}
}
