package engine

import (
	"math"

	"github.com/brocklog/brock/internal/record"
)

// extent is one log's part of one segment. It may hold receipts or orphans and no entries.
type extent struct {
	segment *segment
	log     LogID

	entries                int
	firstIndex, lastIndex  Index
	lastTerm               uint64
	base, end              record.Offset
	sizeBytes, storedBytes int64
	maxTimestampMs         int64
	lastAppendedAtMs       int64
	// oldestTombstoneMs is when its oldest tombstone was stored, or 0.
	oldestTombstoneMs int64
	// holes counts rows whose entries were already unreadable when it was sealed.
	holes            int
	keys, receipts   int
	receiptsExpireMs int64
	// Orphans are entries in the store that have no row: carried into the next
	// segment, or of a log that was dropped. firstOrphan is their lowest index.
	firstOrphan Index
	orphanBytes int64

	// rows is held in memory until the segment is sealed; then they start at firstRow in its index.
	rows     rows
	firstRow int
}

// loadRows needs the engine's lock, or a hold on the segment and a copy of x.
func (x *extent) loadRows() (rows, error) {
	if x.rows != nil || x.entries == 0 {
		return x.rows, nil
	}
	index, err := x.segment.loadIndex()
	if err != nil {
		return nil, err
	}
	return index.rows[x.firstRow*rowBytes : (x.firstRow+x.entries)*rowBytes], nil
}

// addRow takes a row whose two sizes are its own, not yet sums.
func (x *extent) addRow(w row) {
	if x.entries == 0 {
		x.firstIndex, x.base, x.maxTimestampMs = w.index, w.base, math.MinInt64
	}
	x.entries++
	x.lastIndex, x.lastTerm, x.end = w.index, w.term, w.end
	x.sizeBytes += w.sizeBytes
	x.storedBytes += w.storedBytes
	x.maxTimestampMs = max(x.maxTimestampMs, w.maxTimestampMs)
	x.lastAppendedAtMs = max(x.lastAppendedAtMs, w.appendedAtMs)
	w.sizeBytes, w.storedBytes = x.sizeBytes, x.storedBytes
	x.rows = x.rows.append(w)
}

func (s *segment) extentOf(log LogID) *extent {
	x := s.extents[log]
	if x == nil {
		x = &extent{segment: s, log: log}
		s.extents[log] = x
	}
	return x
}

// addEntry indexes an entry of an unsealed segment. end is the log's end before it.
func (s *segment) addEntry(log LogID, kind Kind, e Entry, c *command, end record.Offset) *extent {
	x := s.extentOf(log)
	w := row{index: e.Index, term: e.Term, base: end, end: end, maxTimestampMs: math.MinInt64,
		storedBytes: int64(len(e.Data) + entryHeaderBytes + storedOverhead)}
	if b := &c.batch; c.kind == commandBatch {
		w.base, w.end, w.sizeBytes = b.Base, b.End, b.SizeBytes
		w.maxTimestampMs, w.appendedAtMs = b.MaxTimestampMs, b.AppendedAtMs
		if kind == Compacted {
			s.addKeys(x, b)
		}
	}
	x.addRow(w)
	s.entries++
	return x
}

// addOrphan makes the compactor aware of a copy that must not outlive its entry.
func (s *segment) addOrphan(log LogID, index Index, bytes int64) {
	x := s.extentOf(log)
	if x.orphanBytes == 0 || index < x.firstOrphan {
		x.firstOrphan = index
	}
	x.orphanBytes += bytes + storedOverhead
}
