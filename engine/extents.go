package engine

import (
	"iter"
	"slices"
	"sort"

	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// This file is how a log finds its extents: it lists only their segments, and asks those. Each extent
// that it gives is a copy, so two are the same if their segments are. All of it needs the engine's mu.

// extentAt returns the extent in the segment at that place of the log's list.
func (l *Log) extentAt(place int) segment.Extent {
	x, _ := l.segments[place].FindExtent(l.id)
	return x
}

// extents yields the log's extents and their places, from old to new.
func (l *Log) extents() iter.Seq2[int, *segment.Extent] { return l.extentsFrom(0) }

// extentsAfter yields those that end above offset.
func (l *Log) extentsAfter(offset record.Offset) iter.Seq2[int, *segment.Extent] {
	return l.extentsFrom(l.placeAfter(offset))
}

func (l *Log) extentsFrom(first int) iter.Seq2[int, *segment.Extent] {
	return func(yield func(int, *segment.Extent) bool) {
		for place := first; place < len(l.segments); place++ {
			x := l.extentAt(place)
			if !yield(place, &x) {
				return
			}
		}
	}
}

// extentsBackward yields them from new to old.
func (l *Log) extentsBackward() iter.Seq2[int, *segment.Extent] {
	return func(yield func(int, *segment.Extent) bool) {
		for place := len(l.segments) - 1; place >= 0; place-- {
			x := l.extentAt(place)
			if !yield(place, &x) {
				return
			}
		}
	}
}

// placeAfter returns the place of the first extent that ends above offset, or the count if none does.
func (l *Log) placeAfter(offset record.Offset) int {
	return l.searchExtents(func(x segment.Extent) bool { return x.End > offset })
}

// searchExtents returns the place of the first extent for which reached holds, or the count. It must hold for all later ones too.
func (l *Log) searchExtents(reached func(segment.Extent) bool) int {
	reachedAt := func(place int) bool { return reached(l.extentAt(place)) }
	// Most searches are for the newest entries.
	last := len(l.segments) - 1
	switch {
	case last < 0 || !reachedAt(last):
		return last + 1
	case last == 0 || !reachedAt(last-1):
		return last
	}
	return sort.Search(last-1, reachedAt)
}

// linkExtents gives each log its segments, in the catalogue's order.
func (e *Engine) linkExtents() {
	for _, l := range e.logs {
		l.segments = nil
		l.extentsSizeBytes = 0
	}
	for _, s := range e.segments {
		e.linkExtentsOf(s)
	}
}

// linkExtentsOf puts a segment at the ends of its logs' lists.
func (e *Engine) linkExtentsOf(s *segment.Segment) {
	for x := range s.Extents() {
		if l := e.logs[x.Log]; l != nil && x.Entries > 0 {
			l.segments = append(l.segments, s)
			l.extentsSizeBytes += x.SizeBytes
		}
	}
}

// relinkExtents is linkExtents after with, which may be nil, has taken the place of old. It touches only the logs that are in them.
func (e *Engine) relinkExtents(old []*segment.Segment, with *segment.Segment) {
	gone := map[*Log][]*segment.Segment{}
	for _, s := range old {
		for x := range s.Extents() {
			if l := e.logs[x.Log]; l != nil && x.Entries > 0 {
				gone[l] = append(gone[l], s)
				l.extentsSizeBytes -= x.SizeBytes
			}
		}
	}
	if with != nil {
		for x := range with.Extents() {
			l := e.logs[x.Log]
			if l == nil || x.Entries == 0 {
				continue
			}
			// A repair has found entries that no index had, so nothing says where they go in the list.
			if len(gone[l]) == 0 {
				e.linkExtents()
				return
			}
			l.segments = slices.Insert(l.segments, slices.Index(l.segments, gone[l][0]), with)
			l.extentsSizeBytes += x.SizeBytes
		}
	}
	for l, segments := range gone {
		l.segments = deleteInOrder(l.segments, segments)
	}
}

// deleteInOrder takes gone out of all, in which they stand in the same order.
func deleteInOrder(all, gone []*segment.Segment) []*segment.Segment {
	return slices.DeleteFunc(all, func(s *segment.Segment) bool {
		isNext := len(gone) > 0 && s == gone[0]
		if isNext {
			gone = gone[1:]
		}
		return isNext
	})
}
