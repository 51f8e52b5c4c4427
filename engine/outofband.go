package engine

import "github.com/brocklog/brock/internal/record"

// What a node learns about its own directory outside any log: from its peers, or from its operator.

// Progress counts a directory's synced commits. It never goes down, so a directory
// that shows less than it once did has been replaced by an older copy.
type Progress uint64

func progressAt(segmentID, seq uint64) Progress { return Progress(segmentID<<32 | seq) }

// Progress returns how far the directory has come.
func (e *Engine) Progress() Progress { return Progress(e.writer.progress.Load()) }

// ProgressAtOpen returns how far the directory had come before Open wrote to it.
func (e *Engine) ProgressAtOpen() Progress { return e.progressAtOpen }

// MarkLost durably records that any log may lack writes that it acknowledged.
func (e *Engine) MarkLost(reason string) error {
	var updates []Update
	for _, l := range e.Logs() {
		updates = append(updates, Update{Log: l, edit: func(s *State) { s.Lost = true }})
	}
	if _, err := e.Commit(updates); err != nil {
		return err
	}
	return e.SetLoss(reason)
}

// RaiseStart applies a committed trim ahead of its entry. It lets a follower with no room
// for the entries before that trim free its disk. The entry changes nothing when it comes.
func (l *Log) RaiseStart(start record.Offset) error {
	return l.commitEdit(func(s *State) { s.raiseStart(start) })
}

// Reseat durably makes a log's replica the only voter, under a new id, and accepts whatever it lost.
// It is for a stopped node whose other replicas are gone for good.
func (l *Log) Reseat(replica uint64) error {
	return l.commitEdit(func(s *State) {
		s.Replica = replica
		s.Membership = Membership{Voters: []uint64{replica}}
		s.Vote = 0
		s.Suspect = false
	})
}

func (l *Log) commitEdit(edit func(*State)) error {
	_, err := l.engine.Commit([]Update{{Log: l, edit: edit}})
	return err
}
