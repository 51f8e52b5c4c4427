package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brocklog/brock/internal/record"
)

// Damage is one fault in the directory.
type Damage struct {
	// Log is nil if the fault belongs to no one log.
	Log *Log
	// [From, To) are the records that cannot be read. It is empty for entries that hold none.
	From, To record.Offset
	Cause    string
}

// Report is what Verify found.
type Report struct {
	Segments, Entries int
	Damage            []Damage
	// Mended lists what Open met and has already dealt with.
	Mended []string
	broken []*segment
}

// Verify reads and checks everything that is live and sealed, which after Open is everything.
// Nothing else may use the engine meanwhile.
func (e *Engine) Verify() (Report, error) {
	r := Report{Mended: e.findings}
	if err := e.awaitSeal(); err != nil {
		return r, err
	}
	for _, l := range e.Logs() {
		if l.state.Kind != Internal {
			continue
		}
		if _, _, err := l.loadCheckpoint(); errors.Is(err, ErrCorrupt) {
			r.Damage = append(r.Damage, Damage{Log: l, Cause: "its checkpoint is missing or unreadable, and with it all but the newest changes"})
		} else if err != nil {
			return r, err
		}
	}
	for _, s := range e.segments {
		if s.Phase != phaseSealed {
			continue
		}
		r.Segments++
		before := len(r.Damage)
		if err := r.verifySegment(s); err != nil {
			return r, err
		}
		if len(r.Damage) > before {
			r.broken = append(r.broken, s)
		}
	}
	for _, l := range e.Logs() {
		if l.indexLost {
			r.Damage = append(r.Damage, l.gaps("in the segment with the unreadable index")...)
		}
		if end := l.tailEnd(); l.state.Lost && l.state.reservedEnd > end {
			r.Damage = append(r.Damage, Damage{l, end, l.state.reservedEnd, "may have been handed out, and lost from the end"})
		} else if l.state.Lost && e.loss == "" {
			r.Damage = append(r.Damage, Damage{Log: l, Cause: "which may lack its newest writes, or all of them if the node was wiped"})
		}
	}
	if e.loss != "" {
		r.Damage = append(r.Damage, Damage{Cause: "the newest writes to any partition or group may be missing: " + e.loss})
	}
	return r, nil
}

func (r *Report) verifySegment(s *segment) error {
	if s.IndexLostBefore > 0 {
		r.Damage = append(r.Damage, Damage{Cause: fmt.Sprintf("the index of segment %d is unreadable; a repair rebuilds it", s.ID)})
		return nil
	}
	if _, err := s.loadIndex(); errors.Is(err, ErrCorrupt) {
		r.Damage = append(r.Damage, Damage{Cause: fmt.Sprintf("%v; a repair rebuilds it", err)})
		return nil
	} else if err != nil {
		return err
	}
	for _, x := range s.sortedExtents() {
		l := s.engine.logs[x.log]
		all, _ := x.loadRows()
		for i := 0; l != nil && i < all.len(); i++ {
			w := all.at(i)
			if w.index <= l.compactLimit() && w.end <= max(w.base, l.state.Start) {
				continue
			}
			r.Entries++
			err := s.use(func(st *store) error { return st.indexed(x.log, w, func(Entry) error { return nil }) })
			if errors.Is(err, ErrCorrupt) {
				r.add(Damage{l, max(w.base, min(w.end, l.state.Start)), w.end, fmt.Sprintf("in segment %d", s.ID)})
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// add joins d to the damage before it if they touch.
func (r *Report) add(d Damage) {
	if n := len(r.Damage); n > 0 {
		if last := &r.Damage[n-1]; last.Log == d.Log && last.To == d.From && last.Cause == d.Cause {
			last.To = d.To
			return
		}
	}
	r.Damage = append(r.Damage, d)
}

func (l *Log) gaps(cause string) (found []Damage) {
	at := l.state.Start
	for _, x := range append(slices.Clone(l.extents), &extent{base: l.state.End}) {
		if x.base > at {
			found = append(found, Damage{l, at, x.base, cause})
		}
		at = max(at, x.end)
	}
	return found
}
