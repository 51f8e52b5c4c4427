package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/brocklog/brock/internal/record"
)

// A key's row holds, after its hash and log, the offset and stored size of its newest record in the segment.
const keyRowBytes = 36

// HashOf returns a hash that nobody can make two inputs share.
func HashOf(b []byte) Hash {
	sum := sha256.Sum256(b)
	return Hash(sum[:])
}

func keyOffset(b []byte) record.Offset { return record.Offset(binary.LittleEndian.Uint64(b)) }
func keyBytes(b []byte) int64          { return int64(binary.LittleEndian.Uint32(b[8:])) }

func (s *segment) addKeys(x *extent, b *Batch) {
	// Each record answers for its part of the entry, so a wholly superseded entry counts as wholly dead.
	overhead := (storedOverhead + entryHeaderBytes) / max(b.Count, 1)
	left := len(b.Data)
	for scan := b.Scanner(); scan.Scan(); {
		r := &scan.Record
		k := makeTableKey(HashOf(r.Key), x.log)
		slot := s.tables.keys.find(k)
		if slot == nil {
			slot = s.tables.keys.add(k)
			x.keys++
		} else {
			s.supersede(x.log, keyBytes(slot))
		}
		rest := len(scan.Rest().Data)
		binary.LittleEndian.PutUint64(slot, uint64(r.Offset))
		binary.LittleEndian.PutUint32(slot[8:], uint32(left-rest+overhead))
		left = rest
		if r.Kind == record.Tombstone && (x.oldestTombstoneMs == 0 || b.AppendedAtMs < x.oldestTombstoneMs) {
			x.oldestTombstoneMs = b.AppendedAtMs
		}
	}
}

func (s *segment) supersede(log LogID, bytes int64) {
	if s.Superseded == nil {
		s.Superseded = map[LogID]int64{}
	}
	s.Superseded[log] += bytes
}

// Newest returns the offset of the key's newest record in a compacted log, which may be a tombstone.
func (l *Log) Newest(key []byte) (record.Offset, bool, error) {
	k := makeTableKey(HashOf(key), l.id)
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if l.dropped {
		return 0, false, ErrDropped
	}
	next := l.state.End
	for _, x := range slices.Backward(l.extents) {
		if err := l.checkGap(x.end, next); err != nil {
			return 0, false, err
		}
		if next = x.base; x.end <= l.state.Start {
			return 0, false, nil
		}
		if x.holes > 0 {
			return 0, false, l.damage(x.base, x.end, corrupt("unreadable entries may hold the key"))
		}
		if x.keys == 0 {
			continue
		}
		t, err := x.segment.loadTables()
		if err != nil {
			return 0, false, l.damage(x.base, x.end, err)
		}
		if slot := t.keys.find(k); slot != nil {
			return keyOffset(slot), keyOffset(slot) >= l.state.Start, nil
		}
	}
	return 0, false, l.checkGap(l.state.Start, next)
}

// keyChain is the key tables of a compacted log's sealed extents, oldest
// first. Only the compactor removes segments, so it reads them with no lock.
type keyChain struct {
	extents []*extent
	tables  []*table
	// whole is false if a table is unreadable, so that a miss proves nothing.
	whole bool
}

func (l *Log) keyChain() *keyChain {
	l.engine.mu.RLock()
	c := &keyChain{whole: !l.Damaged()}
	for _, x := range l.extents {
		if x.segment.Phase == phaseSealed && x.keys > 0 {
			c.extents = append(c.extents, x)
		}
	}
	l.engine.mu.RUnlock()
	for _, x := range c.extents {
		t, err := x.segment.loadTables()
		if l.noted(err) != nil {
			t, c.whole = &tables{keys: table{width: keyRowBytes}}, false
		}
		c.tables = append(c.tables, &t.keys)
	}
	return c
}

// newestIn returns the key's newest row among the extents [from, to), and which extent has it.
func (c *keyChain) newestIn(k tableKey, from, to int) (slot []byte, at int) {
	for at = to - 1; at >= from; at-- {
		if slot = c.tables[at].find(k); slot != nil {
			return slot, at
		}
	}
	return nil, -1
}

// charge counts, for each newly sealed segment, the older records that its keys
// supersede. The work follows the new keys, not the size of the log.
func (p *pass) charge() error {
	e := p.engine
	var charged []*segment
	owed := map[*extent]int64{}
	for _, s := range p.sealed() {
		if s.Charged {
			continue
		}
		if len(s.extents) > 0 && s.index.sections[2] > 0 {
			if t, err := s.loadTables(); err == nil {
				p.chargeKeys(s, &t.keys, owed)
			}
			charged = append(charged, s)
		}
		if err := p.ctx.Err(); err != nil {
			return err
		}
	}
	if len(charged) == 0 {
		return nil
	}
	return e.amend(func() {
		for x, bytes := range owed {
			x.segment.supersede(x.log, bytes)
		}
		for _, s := range charged {
			s.Charged = true
		}
	})
}

func (p *pass) chargeKeys(s *segment, keys *table, owed map[*extent]int64) {
	places := map[LogID]int{}
	for i := range keys.len() {
		row := keys.row(i)
		id := tableRowLog(row)
		chain := p.chain(id)
		if chain == nil {
			continue
		}
		place, ok := places[id]
		if !ok {
			place = slices.Index(chain.extents, s.extents[id])
			places[id] = place
		}
		if slot, at := chain.newestIn(tableKey(row), 0, place); slot != nil {
			owed[chain.extents[at]] += keyBytes(slot)
		}
	}
}
