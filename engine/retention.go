package engine

import (
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// This file answers what retention asks. The trim that follows is an entry like any other.

// ExpiredBefore returns the start at which every batch stored before cutoffMs is gone. That is the end of
// a batch: a start that passed the gap which an erasure has left would turn away readers who have missed nothing.
func (l *Log) ExpiredBefore(cutoffMs int64) record.Offset {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	// Only the rows of the last extent that has expired, and of the first that has not, are read.
	var expired, young segment.Extent
	for _, x := range l.extentsAfter(l.state.Start) {
		if x.LastAppendedAtMs >= cutoffMs {
			young = *x
			break
		}
		// An extent with no batch has no time.
		if x.LastAppendedAtMs > 0 {
			expired = *x
		}
	}
	start := max(l.state.Start, endOfLastBatch(&expired))
	rows, _ := young.LoadRows() // unreadable rows expire together, with their extent
	for i := rows.FirstEndingAfter(start); i < rows.Len(); i++ {
		row := rows.At(i)
		if row.AppendedAtMs >= cutoffMs {
			break
		}
		if row.HasRecords() {
			start = row.End
		}
	}
	return start
}

// endOfLastBatch is the extent's end if its rows are unreadable.
func endOfLastBatch(x *segment.Extent) record.Offset {
	rows, _ := x.LoadRows()
	for i := rows.Len() - 1; i >= 0; i-- {
		if row := rows.At(i); row.HasRecords() {
			return row.End
		}
	}
	return x.End
}

// OverflowBefore returns the lowest start, at the edge of a batch, that leaves at most maxBytes.
func (l *Log) OverflowBefore(maxBytes int64) record.Offset {
	// Rows count the whole of a batch that the start has cut into, so they cannot tell that it all fits.
	start, _ := l.Bounds()
	if l.SizeBytes() <= maxBytes {
		return start
	}
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	start = l.state.Start
	excessBytes := l.sizeOfExtentsAfter(start) - max(maxBytes, 0)
	for _, x := range l.extentsAfter(start) {
		if excessBytes <= 0 {
			break
		}
		if x.SizeBytes < excessBytes {
			excessBytes -= x.SizeBytes
			continue
		}
		rows, err := x.LoadRows()
		if err != nil {
			return max(start, x.Base)
		}
		lastToGo := rows.At(rows.Search(func(row index.Row) bool { return row.SizeBytes >= excessBytes }))
		return max(start, lastToGo.End)
	}
	return start
}

// cutBatch names a batch that the start lies within.
type cutBatch struct {
	segmentID   uint64
	base, start record.Offset
}

// trimmedPart is the bytes of a cutBatch that lie below the start.
type trimmedPart struct {
	cutBatch
	bytes int64
}

// SizeBytes returns the bytes of the keys, values and headers that the log holds from its start on.
func (l *Log) SizeBytes() int64 {
	size, first := l.sizeOfWholeBatches()
	if first.base >= first.start {
		return size
	}
	return size - l.bytesBelowStart(first)
}

// sizeOfWholeBatches counts the batches that end above the start. It reads only the index.
func (l *Log) sizeOfWholeBatches() (size int64, first cutBatch) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	start := l.state.Start
	first = cutBatch{base: start, start: start}
	size = l.sizeOfExtentsAfter(start)
	firstLive := l.placeAfter(start)
	if firstLive == len(l.segments) {
		return size, first
	}
	x := l.extentAt(firstLive)
	if x.Base >= start {
		return size, first
	}
	rows, err := x.LoadRows()
	if err != nil {
		return size, first
	}
	place := rows.FirstEndingAfter(start)
	below, _ := rows.SumsBefore(place)
	first.segmentID = x.Segment.ID
	first.base = rows.At(place).Base
	return size - below, first
}

// sizeOfExtentsAfter sums the extents that end above offset, by taking away the few that do not. It needs the engine's mu.
func (l *Log) sizeOfExtentsAfter(offset record.Offset) int64 {
	size := l.extentsSizeBytes
	for _, x := range l.extents() {
		if x.End > offset {
			break
		}
		size -= x.SizeBytes
	}
	return size
}

// bytesBelowStart has to read the batch, so it remembers the answer.
func (l *Log) bytesBelowStart(cut cutBatch) int64 {
	if known := l.trimmed.Load(); known != nil && known.cutBatch == cut {
		return known.bytes
	}
	part := trimmedPart{cutBatch: cut}
	_, err := l.walk(cut.start, cut.start+1, anyTime, func(b *Batch) error {
		if b.Base != cut.base {
			return errEnough // it was rewritten meanwhile
		}
		scan := b.Scanner()
		for scan.Scan() && scan.Record.Offset < cut.start {
			part.bytes += int64(scan.Record.Size())
		}
		return nil
	})
	if err == nil {
		l.trimmed.Store(&part)
	}
	return part.bytes
}
