package segment

import (
	"iter"
	"maps"
	"slices"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/index"
)

// This file gives out a segment's extents. All of it needs the caller's lock, unless the segment is known to be sealed.

// Extent returns a copy of the log's extent, or nil if it has none here.
func (s *Segment) Extent(log entry.LogID) *Extent {
	x, found := s.FindExtent(log)
	if !found {
		return nil
	}
	return &x
}

// FindExtent is Extent with nothing allocated.
func (s *Segment) FindExtent(log entry.LogID) (Extent, bool) {
	if x := s.growing[log]; x != nil {
		return *x, true
	}
	place, found := s.summaries.Find(log)
	if !found {
		return Extent{}, false
	}
	return s.unpack(place), true
}

// HasExtent reports whether the log has one here.
func (s *Segment) HasExtent(log entry.LogID) bool {
	_, found := s.summaries.Find(log)
	return found || s.growing[log] != nil
}

func (s *Segment) unpack(place int) Extent {
	x := Extent{Segment: s}
	x.Summary, x.firstRow = s.summaries.At(place)
	return x
}

// Extents yields a copy of each extent. A sealed segment's come in the order of their logs.
func (s *Segment) Extents() iter.Seq[Extent] {
	return func(yield func(Extent) bool) {
		for _, x := range s.growing {
			if !yield(*x) {
				return
			}
		}
		for place := range s.summaries.Len() {
			if !yield(s.unpack(place)) {
				return
			}
		}
	}
}

// ExtentCount counts the extents.
func (s *Segment) ExtentCount() int { return len(s.growing) + s.summaries.Len() }

// StoredBytes sums that of the extents.
func (s *Segment) StoredBytes() int64 {
	total := s.summaries.StoredBytes
	for _, x := range s.growing {
		total += x.StoredBytes
	}
	return total
}

// MayHaveTombstoneBy reports whether any extent may have a tombstone that was stored at or before a time.
func (s *Segment) MayHaveTombstoneBy(timeMs int64) bool {
	oldestMs := s.summaries.OldestTombstoneMs
	return !s.IsSealed() || (oldestMs != 0 && oldestMs <= timeMs)
}

// MayHaveUnreadable reports whether any extent may have an unreadable entry.
func (s *Segment) MayHaveUnreadable() bool { return !s.IsSealed() || s.summaries.Unreadable > 0 }

// growingInOrder returns an unsealed segment's extents in the order of their logs, which is the index file's.
func (s *Segment) growingInOrder() []*Extent {
	extents := make([]*Extent, 0, len(s.growing))
	for _, log := range slices.Sorted(maps.Keys(s.growing)) {
		extents = append(extents, s.growing[log])
	}
	return extents
}

// ReadSummaries gives a sealed segment its extents, from its index file.
func (s *Segment) ReadSummaries() error {
	summaries, err := s.index.ReadSummaries()
	if err != nil {
		return err
	}
	for i := range summaries {
		s.Entries += summaries[i].Entries
	}
	s.summaries = index.Pack(summaries)
	return nil
}
