package engine

import "github.com/brocklog/brock/internal/record"

// What a node learns from its peers about its own directory, outside any log.

// Progress counts a directory's synced commits. It never goes down, so a directory
// that shows less than it once did has been replaced by an older copy.
type Progress uint64

func progressAt(segment, seq uint64) Progress { return Progress(segment<<32 | seq) }

// Progress returns how far the directory has come.
func (e *Engine) Progress() Progress { return Progress(e.progress.Load()) }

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
	_, err := l.engine.Commit([]Update{{Log: l, edit: func(s *State) {
		s.Start = max(s.Start, min(start, s.End))
	}}})
	return err
}
