package engine

import (
	"errors"
	"slices"

	"github.com/brocklog/brock/internal/record"
)

// OffsetAt returns the lowest offset whose record's timestamp is at or after timeMs, or else the end.
func (l *Log) OffsetAt(timeMs int64) (record.Offset, error) {
	for {
		start, end := l.Bounds()
		found := end
		_, err := l.walk(start, end, &timeMs, func(b *Batch) error {
			for s := b.Scanner(); s.Scan(); {
				if r := &s.Record; r.Offset >= start && r.TimestampMs >= timeMs {
					found = min(r.Offset, end)
					return errEnough
				}
			}
			return nil
		})
		if err == nil || errors.Is(err, errEnough) {
			return found, nil
		}
		if !errors.Is(err, ErrExpired) {
			return 0, err
		}
	}
}

// StoredAt returns when the first batch with offsets at or after offset was stored, or 0 if there is none.
func (l *Log) StoredAt(offset record.Offset) (int64, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	offset = max(offset, l.state.Start)
	for _, x := range l.extents[l.firstExtentAfter(offset):] {
		all, err := x.loadRows()
		if err != nil {
			return 0, l.damage(x.base, x.end, err)
		}
		for i := all.search(func(w row) bool { return w.end > offset }); i < all.len(); i++ {
			if w := all.at(i); w.end > w.base {
				return w.appendedAtMs, nil
			}
		}
	}
	return 0, nil
}

// ExpiredBefore returns the start at which every batch stored before cutoffMs is gone.
func (l *Log) ExpiredBefore(cutoffMs int64) record.Offset {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	start := l.state.Start
	for _, x := range l.extents[l.firstExtentAfter(start):] {
		if x.lastAppendedAtMs >= cutoffMs {
			all, _ := x.loadRows() // unreadable rows expire together, with their extent
			for i := all.search(func(w row) bool { return w.end > start }); i < all.len(); i++ {
				w := all.at(i)
				if w.appendedAtMs >= cutoffMs {
					break
				}
				start = w.end
			}
			break
		}
		start = x.end
	}
	return start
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
	start, maxBytes = l.state.Start, max(maxBytes, 0)
	for _, x := range slices.Backward(l.extents[l.firstExtentAfter(start):]) {
		if maxBytes -= x.sizeBytes; maxBytes < 0 {
			if all, err := x.loadRows(); err == nil {
				start = max(start, all.at(all.search(func(w row) bool { return w.sizeBytes >= -maxBytes })).end)
			} else {
				start = max(start, x.base)
			}
			break
		}
	}
	return start
}

// headSize is the bytes of a segment's batch [base, …) that lie below start.
type headSize struct {
	segment     uint64
	base, start record.Offset
	bytes       int64
}

// SizeBytes returns the bytes of the keys, values and headers that the log holds from its start on.
func (l *Log) SizeBytes() (size int64) {
	l.engine.mu.RLock()
	start := l.state.Start
	head := headSize{base: start, start: start}
	for i, x := range l.extents[l.firstExtentAfter(start):] {
		size += x.sizeBytes
		if i > 0 || x.base >= start {
			continue
		}
		if all, err := x.loadRows(); err == nil {
			first := all.search(func(w row) bool { return w.end > start })
			below, _ := all.before(first)
			size, head.segment, head.base = size-below, x.segment.ID, all.at(first).base
		}
	}
	l.engine.mu.RUnlock()
	if head.base >= start {
		return size
	}
	if known := l.head.Load(); known != nil && known.segment == head.segment && known.base == head.base && known.start == start {
		return size - known.bytes
	}
	_, err := l.walk(start, start+1, nil, func(b *Batch) error {
		if b.Base != head.base {
			return errEnough // rewritten meanwhile
		}
		for s := b.Scanner(); s.Scan() && s.Record.Offset < start; {
			head.bytes += int64(s.Record.Size())
		}
		return nil
	})
	if err == nil {
		l.head.Store(&head)
	}
	return size - head.bytes
}
