package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/brocklog/brock/internal/record"
)

// A key's row holds, after its hash and log, the offset and stored size of its newest record in the segment.
// The size's highest bit says that the segment has a tombstone for the key.
const (
	keyRowBytes  = 36
	tombstoneBit = 1 << 31
)

// HashOf returns a hash that nobody can make two inputs share.
func HashOf(b []byte) Hash {
	sum := sha256.Sum256(b)
	return Hash(sum[:])
}

func keyOffset(b []byte) record.Offset { return record.Offset(binary.LittleEndian.Uint64(b)) }
func keyBytes(b []byte) int64          { return int64(binary.LittleEndian.Uint32(b[8:]) &^ tombstoneBit) }
func keyDeleted(b []byte) bool         { return binary.LittleEndian.Uint32(b[8:])&tombstoneBit != 0 }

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
			s.Deleted = s.Deleted || r.Kind == record.Tombstone
		}
		rest := len(scan.Rest().Data)
		size := uint32(left - rest + overhead)
		if r.Kind == record.Tombstone || keyDeleted(slot) {
			size |= tombstoneBit
		}
		binary.LittleEndian.PutUint64(slot, uint64(r.Offset))
		binary.LittleEndian.PutUint32(slot[8:], size)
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
