package engine

import (
	"errors"
	"math"

	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// errEnough ends a walk early.
var errEnough = errors.New("enough")

// anyTime makes a walk skip nothing.
const anyTime = math.MinInt64

// walk visits the batches that overlap [from, end), but for those whose timestamps are all before notBeforeMs.
// A batch has no erased record, and is valid only during its visit. With no error it returns the offset up to which it has seen everything.
// It holds no lock while it reads, so it finds each extent anew: the compactor may have replaced the next.
func (l *Log) walk(from, end record.Offset, notBeforeMs int64, visit func(*Batch) error) (record.Offset, error) {
	for from < end {
		part, err := l.retainNextExtent(from, notBeforeMs)
		if err != nil {
			return from, err
		}
		if part.segment == nil {
			return min(end, max(from, part.end)), nil
		}
		if err := l.walkExtent(part, from, end, notBeforeMs, part.erased.stripFor(visit)); err != nil {
			return from, err
		}
		from = part.end
	}
	return end, nil
}

// retainedExtent is what a walk needs of an extent once it has let the lock go.
type retainedExtent struct {
	segment *segment.Segment
	rows    index.Rows
	end     record.Offset
	// unreadable says that some of its entries could not be read when they were indexed.
	unreadable bool
	// erased covers all that the segment still has of erased records.
	erased *erasures
}

// retainNextExtent returns the first extent with offsets at or after from, and timestamps at or after notBeforeMs.
// If there is none, the result has no segment and its end is the log's.
func (l *Log) retainNextExtent(from record.Offset, notBeforeMs int64) (retainedExtent, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if l.dropped {
		return retainedExtent{}, ErrDropped
	}
	if from < l.state.Start {
		return retainedExtent{}, ErrExpired
	}
	for _, x := range l.extentsAfter(from) {
		if err := l.checkGap(from, x.Base); err != nil {
			return retainedExtent{}, err
		}
		if x.MaxTimestampMs < notBeforeMs {
			from = x.End
			continue
		}
		rows, err := x.LoadRows()
		if err != nil {
			return retainedExtent{}, l.noteDamageAt(max(from, x.Base), x.End, err)
		}
		x.Segment.Retain()
		return retainedExtent{segment: x.Segment, rows: rows, end: x.End, unreadable: x.Unreadable > 0, erased: l.erasures}, nil
	}
	return retainedExtent{end: l.state.End}, l.checkGap(from, l.state.End)
}

// walkExtent releases the extent's segment, even if visit panics.
func (l *Log) walkExtent(x retainedExtent, from, end record.Offset, notBeforeMs int64, visit func(*Batch) error) error {
	defer x.segment.Release()
	for i := x.rows.FirstEndingAfter(from); i < x.rows.Len(); i++ {
		row := x.rows.At(i)
		if row.Base >= end {
			break
		}
		if !row.HasRecords() || row.MaxTimestampMs < notBeforeMs {
			continue
		}
		err := x.segment.ReadBatch(l.id, row, func(_ Entry, b *Batch) error { return visit(b) })
		if err != nil {
			return l.noteDamageAt(max(from, row.Base), row.End, err)
		}
	}
	return nil
}
