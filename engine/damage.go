package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// Damaged reports whether any of the log's applied entries has been found unreadable.
func (l *Log) Damaged() bool { return l.damaged.Load() }

// noteDamage marks the log as damaged if err is damage. It returns err.
func (l *Log) noteDamage(err error) error {
	if !fault.Damage(err) {
		return err
	}
	known := l.damaged.Swap(true)
	if !known {
		l.engine.logger.Error("found damaged data", "storage", l.id, "error", err)
	}
	return err
}

// noteDamageAt is noteDamage for a failure to read the offsets [from, to).
func (l *Log) noteDamageAt(from, to record.Offset, err error) error {
	if fault.Damage(err) {
		err = &DamageError{From: from, To: to, Cause: err}
	}
	return l.noteDamage(err)
}

// Compaction and repair leave gaps between a log's extents on purpose. But a segment whose index is lost has no
// extents, and so looks like such a gap. While it may, a gap must be reported, and never stepped over.
// The rest of this file needs the engine's mu.

// checkGap judges the offsets [from, to), which no extent covers.
func (l *Log) checkGap(from, to record.Offset) error {
	from = max(from, l.state.Start)
	if l.indexLost && from < to {
		return l.noteDamageAt(from, to, fault.Corrupt("their segment's index is unreadable"))
	}
	return nil
}

// mayBeInLostIndex reports whether a segment whose index is lost may hold some of the log.
func (l *Log) mayBeInLostIndex() bool {
	return slices.ContainsFunc(l.engine.segments, func(s *segment.Segment) bool { return s.MayHide(l.id) })
}

// hasGap reports whether some offset or entry that the log should have is in no extent.
func (l *Log) hasGap() bool {
	end, last := l.state.Start, l.state.Floor
	for _, x := range l.extents() {
		if x.Base > end || x.FirstIndex > last+1 {
			return true
		}
		end = max(end, x.End)
		last = max(last, x.LastIndex)
	}
	return end < l.state.End || last < l.state.Applied
}

// offsetRange is the offsets [from, to).
type offsetRange struct{ from, to record.Offset }

// offsetGaps returns the log's offsets that are in no extent.
func (l *Log) offsetGaps() (gaps []offsetRange) {
	end := l.state.Start
	for _, x := range l.extents() {
		if x.Base > end {
			gaps = append(gaps, offsetRange{end, x.Base})
		}
		end = max(end, x.End)
	}
	if l.state.End > end {
		gaps = append(gaps, offsetRange{end, l.state.End})
	}
	return gaps
}

// assessDamage works out what is known to be wrong with the log before anything is read. It needs the engine to itself.
func (l *Log) assessDamage() {
	l.indexLost = l.mayBeInLostIndex() && l.hasGap()
	unreadable := slices.ContainsFunc(l.segments, func(s *segment.Segment) bool {
		if !s.MayHaveUnreadable() {
			return false
		}
		x := s.Extent(l.id)
		stillNeeded := x.End > l.state.Start || x.LastIndex > l.state.Floor
		return x.Unreadable > 0 && stillNeeded
	})
	l.damaged.Store(l.indexLost || unreadable || l.erasureLost() || l.state.Suspect)
}
