package engine

import (
	"bytes"
	"errors"
	"sort"

	"github.com/brocklog/brock/internal/record"
)

// Chunk is records read from a log. Next steps over any gap that follows them.
type Chunk struct {
	Runs      []record.Run
	Count     int
	SizeBytes int64
	Next      record.Offset
}

// errEnough ends a walk early.
var errEnough = errors.New("enough")

// Read returns records of [from, end), within the two limits but at least one if there is one.
// A read that meets damage fails, whatever it had collected; one that ends before the damage works.
func (l *Log) Read(from, end record.Offset, maxRecords int, maxBytes int64) (Chunk, error) {
	return l.ReadInto(nil, from, end, maxRecords, maxBytes)
}

// Keeper copies records out of a store, to wherever its caller wants them.
type Keeper interface{ Keep(data []byte) []byte }

// ReadInto is Read with the copies made by keeper, unless that is nil.
func (l *Log) ReadInto(keeper Keeper, from, end record.Offset, maxRecords int, maxBytes int64) (Chunk, error) {
	c, keep := Chunk{Next: from}, bytes.Clone
	if keeper != nil {
		keep = keeper.Keep
	}
	reached, err := l.walk(from, end, nil, func(b *Batch) error { return c.take(b, end, maxRecords, maxBytes, keep) })
	switch {
	case err == nil:
		c.Next = max(c.Next, reached)
	case errors.Is(err, errEnough):
	case c.Count == 0, !errors.Is(err, ErrExpired) && !errors.Is(err, ErrDropped):
		return Chunk{Next: from}, err
	}
	return c, nil
}

// take copies what fits of b. It returns errEnough once a limit is met.
func (c *Chunk) take(b *Batch, end record.Offset, maxRecords int, maxBytes int64, keep func([]byte) []byte) error {
	run, size, next := b.Run, b.SizeBytes, b.End
	whole := b.Base >= c.Next && b.End <= end && c.Count+b.Count <= maxRecords && c.SizeBytes+b.SizeBytes <= maxBytes
	if !whole {
		run.Count, size, next = 0, 0, min(b.End, end)
		s := b.Scanner()
		rest := s.Rest()
		for ; s.Scan() && s.Record.Offset < end; rest = s.Rest() {
			if s.Record.Offset < c.Next {
				run.Base, run.Data = s.Rest().Base, s.Rest().Data
				continue
			}
			n, count := int64(s.Record.Size()), c.Count+run.Count
			if count > 0 && (count >= maxRecords || c.SizeBytes+size+n > maxBytes) {
				next = s.Record.Offset
				break
			}
			run.Count, size = run.Count+1, size+n
		}
		if s.Err() != nil {
			return corrupt("undecodable record")
		}
		run.Data = run.Data[:len(run.Data)-len(rest.Data)]
	}
	if run.Count > 0 {
		run.Data = keep(run.Data)
		c.Runs, c.Count, c.SizeBytes = append(c.Runs, run), c.Count+run.Count, c.SizeBytes+size
	}
	c.Next = max(c.Next, next)
	if next < min(b.End, end) || c.Count > 0 && (c.Count >= maxRecords || c.SizeBytes >= maxBytes) {
		return errEnough
	}
	return nil
}

// walk visits the batches that overlap [from, end) and are not wholly before
// the time notBefore, if that is given. A batch is valid only during its visit.
// With no error it returns the offset up to which it has seen everything.
func (l *Log) walk(from, end record.Offset, notBefore *int64, visit func(*Batch) error) (record.Offset, error) {
	for from < end {
		x, all, err := l.holdExtent(from, notBefore)
		if err != nil || x.segment == nil {
			return min(end, max(from, x.end)), err
		}
		all = all.from(all.search(func(w row) bool { return w.end > from }))
		err = l.walkRows(x.segment, all, from, end, notBefore, visit)
		if err != nil {
			return from, err
		}
		from = x.end
	}
	return end, nil
}

// holdExtent returns the first extent with offsets at or after from, its segment held.
// If there is none, the result has no segment and its end is the log's.
func (l *Log) holdExtent(from record.Offset, notBefore *int64) (extent, rows, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if l.dropped {
		return extent{}, nil, ErrDropped
	}
	if from < l.state.Start {
		return extent{}, nil, ErrExpired
	}
	for _, x := range l.extents[l.firstExtentAfter(from):] {
		if err := l.checkGap(from, x.base); err != nil {
			return extent{}, nil, err
		}
		if notBefore == nil || x.maxTimestampMs >= *notBefore {
			all, err := x.loadRows()
			if err != nil {
				return extent{}, nil, l.damage(max(from, x.base), x.end, err)
			}
			x.segment.retain()
			return *x, all, nil
		}
		from = x.end
	}
	return extent{end: l.state.End}, nil, l.checkGap(from, l.state.End)
}

// firstExtentAfter returns the place of the first extent that ends above offset.
func (l *Log) firstExtentAfter(offset record.Offset) int {
	return sort.Search(len(l.extents), func(i int) bool { return l.extents[i].end > offset })
}

// checkGap judges offsets that no extent covers. Compaction and repair leave such gaps on purpose.
func (l *Log) checkGap(from, to record.Offset) error {
	if from = max(from, l.state.Start); l.indexLost && from < to {
		return l.damage(from, to, corrupt("their segment's index is unreadable"))
	}
	return nil
}

// walkRows takes over a hold on the segment, and lets go of it even if visit panics.
func (l *Log) walkRows(s *segment, all rows, from, end record.Offset, notBefore *int64, visit func(*Batch) error) error {
	defer s.release()
	for i := range all.len() {
		w := all.at(i)
		if w.base >= end {
			break
		}
		if w.base == w.end || notBefore != nil && w.maxTimestampMs < *notBefore {
			continue
		}
		if err := s.batch(l.id, w, func(_ Entry, b *Batch) error { return visit(b) }); err != nil {
			return l.damage(max(from, w.base), w.end, err)
		}
	}
	return nil
}

// batch reads the entry of a row that has records, and checks that they are the ones that the row promises.
func (s *segment) batch(log LogID, w row, use func(Entry, *Batch) error) error {
	return s.use(func(st *store) error {
		return st.indexed(log, w, func(e Entry) error {
			c, err := parseCommand(Plain, e)
			if err != nil {
				return err
			}
			if c.kind != commandBatch || c.batch.Base != w.base || c.batch.End != w.end {
				return corrupt("entry %d is not the one indexed", w.index)
			}
			return use(e, &c.batch)
		})
	})
}
