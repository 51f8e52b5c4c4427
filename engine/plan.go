package engine

import (
	"errors"
	"slices"

	"github.com/brocklog/brock/engine/internal/segment"
)

// This file decides which segments are rewritten, and when. docs/retention.md states the rules.

const (
	// minMerge is the fewest small segments that are worth merging for no other reason.
	minMerge = 4
	// negligibleBytes is too little to keep a segment out of a merge.
	negligibleBytes = 64 << 10
)

// trackWaste reports whether over a quarter of the segment is dead, and notes since when.
func (c *compactor) trackWaste(s *segment.Segment, u segmentUsage) (wasteful bool) {
	if 4*u.deadBytes <= u.totalBytes {
		s.WastefulSinceMs = 0
		return false
	}
	// A clock that was set back must not put the rewrite off.
	if s.WastefulSinceMs == 0 || s.WastefulSinceMs > c.nowMs {
		s.WastefulSinceMs = c.nowMs
	}
	return true
}

// graceIsOver reports whether the segment has been wasteful for most of the grace; passes do not come on the dot.
func (c *compactor) graceIsOver(s *segment.Segment) bool {
	return c.nowMs-s.WastefulSinceMs >= c.Grace.Milliseconds()*3/4
}

// trackStaleness reports whether the segment has been stale for long enough for its size, and notes since when.
// It needs the engine's mu locked for writing.
func (c *compactor) trackStaleness(s *segment.Segment, u segmentUsage) (overdue bool) {
	if !u.stale {
		return false
	}
	if s.DeadSinceMs == 0 || s.DeadSinceMs > c.nowMs {
		s.DeadSinceMs = c.nowMs
	}
	return waitIsOver(c.nowMs-s.DeadSinceMs, u.liveBytes())
}

// waitIsOver reports whether data that should be gone has waited long enough, given the bytes that must be rewritten to be rid of it.
func waitIsOver(waitedMs, rewriteBytes int64) bool {
	share := min(1, float64(rewriteBytes)/DefaultSegmentBytes)
	waitMs := int64(share * float64(MaxDeadAge.Milliseconds()))
	// Under a second's wait is no wait, so a small store is clean after one pass.
	return waitedMs+1000 >= waitMs
}

// candidate is a segment that could be part of a rewrite.
type candidate struct {
	segment *segment.Segment
	segmentUsage
	// due says that it needs a rewrite for its own sake.
	due bool
}

// postings is about how many a rewrite would keep.
func (c candidate) postings() int {
	return int(int64(c.segment.Postings()) * c.liveBytes() / max(c.totalBytes, 1))
}

func (c *compactor) assess(s *segment.Segment) candidate {
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	u := c.recentUsage(s)
	wasteful := c.trackWaste(s, u)
	overdue := c.trackStaleness(s, u)
	mostlyDead := 4*u.deadBytes >= 3*u.totalBytes
	due := overdue || c.holdsErased[s] || (wasteful && (mostlyDead || c.graceIsOver(s)))
	return candidate{segment: s, segmentUsage: u, due: due}
}

// eligible reports whether a segment may be rewritten, and either needs it or is small enough to merge.
func (c *compactor) eligible(next candidate) bool {
	s := next.segment
	damaged := s.IndexLost() || s.RetryAtMs > c.nowMs
	// A rewritten segment passes for counted, so its keys must be counted first.
	if damaged || s.HasUncountedKeys() {
		return false
	}
	return next.due || next.liveBytes() < c.engine.segmentBytes/4
}

// run is neighbouring segments whose live parts fit into one.
type run struct {
	candidates                   []candidate
	liveBytes                    int64
	entries, tableRows, postings int
}

func (r *run) fits(next candidate, segmentBytes int64) bool {
	return r.liveBytes+next.liveBytes() <= segmentBytes &&
		r.entries+next.entries <= 2*segment.MaxEntries &&
		r.tableRows+next.tableRows <= segment.MaxTableRows &&
		r.postings+next.postings() <= segment.MaxPostings
}

func (r *run) add(next candidate) {
	r.candidates = append(r.candidates, next)
	r.liveBytes += next.liveBytes()
	r.entries += next.entries
	r.tableRows += next.tableRows
	r.postings += next.postings()
}

// worthwhile trims the run to the part to rewrite, which may be none. A segment that is not
// due joins only if the others outweigh it, so a byte is merged a logarithmic number of times.
func (r *run) worthwhile() []candidate {
	chosen, liveBytes := r.candidates, r.liveBytes
	tooHeavy := func(c candidate) bool { return !c.due && 2*c.liveBytes() > liveBytes+negligibleBytes }
	for len(chosen) > 0 {
		first, last := chosen[0], chosen[len(chosen)-1]
		if tooHeavy(first) {
			chosen = chosen[1:]
			liveBytes -= first.liveBytes()
		} else if tooHeavy(last) {
			chosen = chosen[:len(chosen)-1]
			liveBytes -= last.liveBytes()
		} else {
			break
		}
	}
	anyDue := slices.ContainsFunc(chosen, func(c candidate) bool { return c.due })
	if !anyDue && len(chosen) < minMerge {
		return nil
	}
	return chosen
}

// rewriteDue goes from old to new, so a tombstone is reached after the records that it deletes.
func (c *compactor) rewriteDue() (failure error) {
	var current run
	endRun := func() {
		chosen := current.worthwhile()
		current = run{}
		if len(chosen) > 0 && c.ctx.Err() == nil {
			failure = errors.Join(failure, c.rewrite(chosen))
		}
	}
	sealed := c.engine.sealedSegments()
	c.paceMeasuring(sealed)
	for _, s := range sealed {
		next := c.assess(s)
		if !c.eligible(next) {
			endRun()
			continue
		}
		if !current.fits(next, c.engine.segmentBytes) {
			endRun()
		}
		current.add(next)
	}
	endRun()
	return failure
}
