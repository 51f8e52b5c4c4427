package engine

import (
	"fmt"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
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

	damagedSegments []*segment.Segment
}

// Verify reads and checks everything that is live and sealed, which after Open is everything.
// Nothing else may use the engine meanwhile, so it takes no lock.
func (e *Engine) Verify() (Report, error) {
	r := Report{Mended: e.openFindings}
	if err := e.sealer.await(); err != nil {
		return r, err
	}
	for _, l := range e.Logs() {
		if err := r.verifyCheckpoint(l); err != nil {
			return r, err
		}
	}
	for _, s := range e.sealedSegments() {
		r.Segments++
		before := len(r.Damage)
		if err := r.verifySegment(s, e.logs); err != nil {
			return r, err
		}
		if len(r.Damage) > before {
			r.damagedSegments = append(r.damagedSegments, s)
		}
	}
	for _, l := range e.Logs() {
		r.addMissing(l)
	}
	if e.loss != "" {
		r.add(Damage{Cause: "the newest writes to any partition or group may be missing: " + e.loss})
	}
	return r, nil
}

func (r *Report) verifyCheckpoint(l *Log) error {
	if l.state.Kind != Internal {
		return nil
	}
	_, _, err := l.loadCheckpoint()
	if !fault.Damage(err) {
		return err
	}
	r.add(Damage{Log: l, Cause: "its checkpoint is missing or unreadable, and with it all but the newest changes"})
	return nil
}

func (r *Report) verifySegment(s *segment.Segment, logs map[LogID]*Log) error {
	if s.IndexLost() {
		r.add(Damage{Cause: fmt.Sprintf("the index of segment %d is unreadable; a repair rebuilds it", s.ID)})
		return nil
	}
	_, err := s.LoadIndex()
	if fault.Damage(err) {
		r.add(Damage{Cause: fmt.Sprintf("%v; a repair rebuilds it", err)})
		return nil
	}
	if err != nil {
		return err
	}
	for x := range s.Extents() {
		l := logs[x.Log]
		if l == nil {
			continue
		}
		if err := r.verifyExtent(l, &x); err != nil {
			return err
		}
	}
	return nil
}

func (r *Report) verifyExtent(l *Log, x *segment.Extent) error {
	rows, err := x.LoadRows()
	if err != nil {
		return err
	}
	// Nothing is being removed meanwhile, so the start in memory will do.
	limits := l.limits()
	limits.start = l.state.Start
	for i := range rows.Len() {
		row := rows.At(i)
		if !limits.needs(row) {
			continue
		}
		r.Entries++
		err := x.Segment.ReadEntry(l.id, row, func(Entry) error { return nil })
		if fault.Damage(err) {
			from := max(row.Base, min(row.End, limits.start))
			r.extend(Damage{Log: l, From: from, To: row.End, Cause: fmt.Sprintf("in segment %d", x.Segment.ID)})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// addMissing reports what a log lacks that no row stands for.
func (r *Report) addMissing(l *Log) {
	if l.indexLost {
		for _, gap := range l.offsetGaps() {
			r.add(Damage{Log: l, From: gap.from, To: gap.to, Cause: "in the segment with the unreadable index"})
		}
	}
	if l.erasureLost() {
		r.add(Damage{Log: l, Cause: "one of its erasures is unreadable; after a repair, repeat the recent ones"})
	}
	if !l.state.Lost {
		return
	}
	if end := l.tailEnd(); l.state.reservedEnd > end {
		r.add(Damage{Log: l, From: end, To: l.state.reservedEnd, Cause: "may have been handed out, and lost from the end"})
	} else if l.engine.loss == "" {
		r.add(Damage{Log: l, Cause: "which may lack its newest writes, or all of them if the node was wiped"})
	}
}

func (r *Report) add(d Damage) { r.Damage = append(r.Damage, d) }

// extend is add, but joins d to the damage before it if they touch.
func (r *Report) extend(d Damage) {
	if len(r.Damage) > 0 {
		last := &r.Damage[len(r.Damage)-1]
		if last.Log == d.Log && last.To == d.From && last.Cause == d.Cause {
			last.To = d.To
			return
		}
	}
	r.add(d)
}
