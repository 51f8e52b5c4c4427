package engine

import (
	"fmt"
	"slices"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
)

// Repair accepts the loss in a report. Damaged segments are rebuilt from what
// can be read, and reads then step over the rest. A log that has other voters
// is only marked Suspect, and stays Lost, so that its node replaces it from
// them; if they are gone for good, Reseat it first. Loss is cleared once no log is Lost.
// Nothing else may use the engine meanwhile.
func (e *Engine) Repair(r Report) error {
	affected := slices.DeleteFunc(e.Logs(), func(l *Log) bool { return !r.affects(l) })
	// The floors rise first. Otherwise a crash could leave Raft a log with entries missing from its middle.
	if err := acceptLoss(e, affected); err != nil {
		return err
	}
	for _, s := range r.damagedSegments {
		rebuilt, err := salvage(e, s)
		if err == nil {
			err = e.replaceSegments([]*segment.Segment{s}, rebuilt, nil)
		}
		if err != nil {
			return fmt.Errorf("rebuild segment %d: %w", s.ID, err)
		}
	}
	for _, l := range e.logs {
		if err := l.acceptLostErasures(); err != nil {
			return err
		}
		l.assessDamage()
	}
	if slices.ContainsFunc(e.Logs(), func(l *Log) bool { return l.state.Lost }) {
		return nil
	}
	return e.SetLoss("")
}

// affects reports whether the log has lost anything, or will have entries rewritten.
func (r *Report) affects(l *Log) bool {
	names := func(d Damage) bool { return d.Log == l }
	holdsEntries := func(s *segment.Segment) bool {
		x := s.Extent(l.id)
		return x != nil && x.Entries > 0
	}
	return l.state.Lost || l.indexLost || slices.ContainsFunc(r.Damage, names) || slices.ContainsFunc(r.damagedSegments, holdsEntries)
}

// acceptLoss makes Raft need none of the logs' applied entries.
func acceptLoss(e *Engine, logs []*Log) error {
	for _, l := range logs {
		if err := l.prepareForRepair(); err != nil {
			return err
		}
	}
	// Indexes and offsets may jump only where a segment begins, so there is a roll on either side.
	if err := e.writer.rollAndSeal(); err != nil {
		return err
	}
	updates := make([]Update, len(logs))
	for i, l := range logs {
		updates[i] = l.lossAccepted()
	}
	if _, err := e.Commit(updates); err != nil {
		return err
	}
	return e.writer.rollAndSeal()
}

// prepareForRepair learns the checkpoint's index, and applies what is known to be committed.
func (l *Log) prepareForRepair() error {
	if l.state.Kind == Internal {
		_, _, err := l.loadCheckpoint()
		if err != nil && !fault.Damage(err) {
			return err
		}
	}
	// With one voter, an entry on disk is committed. A change of membership is left for Raft to apply.
	for l.state.Alone() && len(l.tail) > 0 && !l.tail[0].Membership {
		if err := l.Apply(l.tail[0].Index, nil); err != nil {
			return err
		}
	}
	return nil
}

// lossAccepted returns the update after which the log goes on from what it has.
func (l *Log) lossAccepted() Update {
	term, err := l.Term(l.state.Applied)
	if err != nil {
		term = l.state.Term
	}
	return Update{Log: l, edit: func(s *State) {
		alone := s.Alone()
		if alone && len(l.tail) == 0 {
			// No offset is handed out twice, and no index that the checkpoint has seen is used again.
			s.End = max(s.End, s.reservedEnd)
			s.Applied = max(s.Applied, l.checkpoint)
			s.Commit = s.Applied
			s.Last = s.Applied
			s.beginSegment()
		}
		s.Floor = s.Applied
		s.FloorTerm = term
		s.needsCheckpoint = l.checkpoint > 0
		// Only a log's one copy may decide what is gone. Any other must be replaced from its peers.
		s.Lost = s.Lost && !alone
		s.Suspect = !alone
	}}
}
