package engine

import (
	"fmt"
	"os"
	"slices"

	"github.com/brocklog/brock/internal/record"
)

// Update is one log's part of a commit.
type Update struct {
	Log *Log
	// Entries replace all from their first index on, which must be above the applied index.
	Entries []Entry
	// HardState is nil if it has not changed.
	HardState *HardState

	// edit changes the state, and drop ends the log.
	edit func(*State)
	drop bool
}

// Commit returns once every update is on disk. They share one transaction and
// one sync unless they are too many for it. It returns the bytes written.
// Updates of dropped logs are ignored.
func (e *Engine) Commit(updates []Update) (int64, error) {
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	return e.commit(updates)
}

func (e *Engine) commit(updates []Update) (bytes int64, err error) {
	// A state record would bring a dropped log back at the next start.
	if gone := func(u Update) bool { return u.Log.dropped }; slices.ContainsFunc(updates, gone) {
		updates = slices.DeleteFunc(slices.Clone(updates), gone)
	}
	if err := e.Err(); err != nil || len(updates) == 0 {
		return 0, err
	}
	for _, u := range updates {
		for _, entry := range u.Entries {
			if err := entry.checkSize(); err != nil {
				return 0, err
			}
			bytes += int64(len(entry.Data))
		}
	}
	if err := e.space.reserve(bytes); err != nil {
		return 0, err
	}
	if err := e.requireFiles(filesForWrite + int(bytes/valueLogBytes)); err != nil {
		return 0, err
	}
	if err := e.rollIfFull(); err != nil {
		return 0, err
	}
	states := make([]State, len(updates))
	for i, u := range updates {
		if states[i], err = e.stage(u); err != nil {
			return 0, e.fail(err)
		}
	}
	if err := e.flush(); err != nil {
		return 0, e.fail(err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, u := range updates {
		l := u.Log
		if len(u.Entries) > 0 {
			kept := u.Entries[0].Index - l.state.Applied - 1
			e.tailBytes += storedBytes(u.Entries) - storedBytes(l.tail[kept:])
			l.tail = append(l.tail[:kept], u.Entries...)
		}
		l.state, l.saved, l.importing = states[i], states[i], false
		if u.drop {
			e.forget(l)
		}
	}
	return bytes, nil
}

// stage adds an update to the transaction, and returns the state that it leads to.
func (e *Engine) stage(u Update) (State, error) {
	l := u.Log
	s := l.state
	if u.HardState != nil {
		s.HardState = *u.HardState
	}
	if u.edit != nil {
		u.edit(&s)
	}
	if len(u.Entries) > 0 {
		first := u.Entries[0].Index
		if first <= s.Applied || first > s.Last+1 {
			panic(fmt.Sprintf("engine: entry %d does not fit log %d, applied %d, last %d", first, l.id, s.Applied, s.Last))
		}
		if first <= s.Last {
			s.reservedEnd = endAfter(s.Kind, s.End, l.tail[:first-s.Applied-1])
		}
	}
	for i, entry := range u.Entries {
		if !e.txn.fits(entry) {
			if i > 0 {
				// Each transaction leaves a log that Raft could have written.
				partial := s
				partial.Commit = min(s.Commit, s.Last)
				e.txn.putState(l.id, &partial)
			}
			if err := e.flush(); err != nil {
				return s, err
			}
		}
		e.txn.putEntry(l.id, entry)
		s.Last = entry.Index
		if c, _ := parseCommand(s.Kind, entry); c.kind == commandBatch { // Apply reports a bad one
			s.reservedEnd = c.batch.End
			e.activeOffsets += c.batch.End - c.batch.Base
		}
	}
	if u.drop {
		e.txn.putState(l.id, nil)
	} else {
		e.txn.putState(l.id, &s)
	}
	if e.txn.full() {
		return s, e.flush()
	}
	return s, nil
}

func endAfter(kind Kind, end record.Offset, entries []Entry) record.Offset {
	for _, entry := range entries {
		if c, _ := parseCommand(kind, entry); c.kind == commandBatch { // Apply reports a bad one
			end = c.batch.End
		}
	}
	return end
}

// tailEnd returns the end once the unapplied entries that the log holds are counted.
func (l *Log) tailEnd() record.Offset { return endAfter(l.state.Kind, l.state.End, l.tail) }

func (e *Engine) flush() error {
	e.activeBytes += e.txn.bytes
	if err := e.active.store.write(&e.txn); err != nil {
		return fmt.Errorf("write to segment %d: %w", e.active.ID, err)
	}
	e.step("transaction written")
	return e.writeMark(false)
}

// forget needs both locks.
func (e *Engine) forget(l *Log) {
	// Its segments may now be unmapped at any moment.
	l.dropped, l.extents = true, nil
	e.tailBytes -= storedBytes(l.tail)
	delete(e.logs, l.id)
	if l.state.Kind == Internal {
		_ = os.Remove(l.checkpointPath()) // the next start removes it otherwise
	}
}

// Drop durably ends logs. The compactor takes their entries later.
func (e *Engine) Drop(logs []*Log) error {
	updates := make([]Update, len(logs))
	for i, l := range logs {
		updates[i] = Update{Log: l, drop: true}
	}
	_, err := e.Commit(updates)
	return err
}

// Reseat durably makes a log's replica the only voter, under a new id, and accepts whatever it lost.
// It is for a stopped node whose other replicas are gone for good.
func (l *Log) Reseat(replica uint64) error {
	_, err := l.engine.Commit([]Update{{Log: l, edit: func(s *State) {
		s.Replica, s.Vote, s.Suspect = replica, 0, false
		s.Membership = Membership{Voters: []uint64{replica}}
	}}})
	return err
}

// save commits the state of each log that due picks.
func (e *Engine) save(due func(*Log) bool) error {
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	var updates []Update
	for _, l := range e.logs {
		if !l.importing && due(l) {
			updates = append(updates, Update{Log: l})
		}
	}
	_, err := e.commit(updates)
	return err
}
