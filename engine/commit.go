package engine

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/store"
	"github.com/brocklog/brock/internal/record"
)

// storedCopies is how often the active segment holds what it is given: in its journal, and in its store.
const storedCopies = 2

// Update is one log's part of a commit.
type Update struct {
	Log *Log
	// Entries replace all from their first index on, which must be above the applied index.
	Entries []Entry
	// HardState is nil if it has not changed.
	HardState *HardState

	// edit changes the state, and drop ends the log. edit may run twice, the second time under the engine's mu.
	edit func(*State)
	drop bool
}

// change makes the update's changes to a state, but for those that its entries make.
func (u Update) change(s *State) {
	if u.HardState != nil {
		s.HardState = *u.HardState
	}
	if u.edit != nil {
		u.edit(s)
	}
}

// Commit returns once every update is on disk. They share one transaction and one sync unless they
// are too many or too large for it. It returns the bytes written. Updates of dropped logs are ignored.
func (e *Engine) Commit(updates []Update) (int64, error) {
	e.writer.mu.Lock()
	defer e.writer.mu.Unlock()
	return e.writer.commit(updates)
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

// writer is the one path by which anything reaches the active segment. mu guards all of it but progress, and
// is held across a sync. Its methods need mu, unless they say that they take it.
//
//  1. Memory changes only after the sync, so nobody sees what a crash could take back.
//  2. Each transaction leaves each log as Raft could have written it: its state record names no entry that is not yet stored.
//  3. Whatever can be refused is refused before the first write. A failure after that is final.
//  4. txn is empty between commits.
//  5. Apply does not take mu, so it may run during a commit that has no entries for its log.
type writer struct {
	engine *Engine
	// progress holds a Progress.
	progress atomic.Uint64

	// rollMu keeps Apply out of a roll, which must find the same entries unapplied from its first step to its last.
	rollMu sync.Mutex

	mu sync.Mutex
	// active changes under the engine's mu too.
	active *segment.Segment
	// activeBytes is about what the active segment holds.
	activeBytes int64
	// tailBytes is the part of that which is not yet applied, and which a roll would copy. The engine's mu guards it instead.
	tailBytes int64
	// activeOffsets is the commit mark's count.
	activeOffsets record.Offset
	markFile      *os.File
	txn           store.Txn
	// stateBuf is reused to encode each state record.
	stateBuf []byte
	// rollFailure is why the last roll did not begin, and rollRetryAt when to try again.
	rollFailure error
	rollRetryAt time.Time
	// syncStores is set in a directory that is kept at format 1, whose own release reads no journal.
	syncStores bool
	closed     bool
}

func (w *writer) commit(updates []Update) (dataBytes int64, err error) {
	e := w.engine
	updates = withoutDroppedLogs(updates)
	if err := e.Err(); err != nil {
		return 0, err
	}
	if len(updates) == 0 {
		return 0, nil
	}
	dataBytes, err = w.prepare(updates)
	if err != nil {
		return 0, err
	}

	states := make([]stagedState, len(updates))
	for i, u := range updates {
		states[i], err = w.stage(u)
		if err != nil {
			return 0, e.fail(err)
		}
	}
	if err := w.flush(); err != nil {
		return 0, e.fail(err)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for i, u := range updates {
		w.publish(u, states[i])
	}
	return dataBytes, nil
}

// withoutDroppedLogs is needed because a state record would bring a dropped log back at the next start.
func withoutDroppedLogs(updates []Update) []Update {
	dropped := func(u Update) bool { return u.Log.dropped }
	if !slices.ContainsFunc(updates, dropped) {
		return updates
	}
	return slices.DeleteFunc(slices.Clone(updates), dropped)
}

// prepare makes sure that Badger will take the updates, and that it has a segment, room and descriptors for them.
func (w *writer) prepare(updates []Update) (dataBytes int64, err error) {
	for _, u := range updates {
		for _, e := range u.Entries {
			if err := e.CheckSize(); err != nil {
				return 0, err
			}
			dataBytes += int64(len(e.Data))
		}
	}
	if err := w.engine.space.Reserve(storedCopies * dataBytes); err != nil {
		return 0, err
	}
	newValueLogs := int(dataBytes / store.ValueLogBytes)
	if err := w.engine.pool.RequireFiles(segment.FilesForWrite + newValueLogs); err != nil {
		return 0, err
	}
	return dataBytes, w.rollIfFull()
}

// stagedState is the state that an update leads to.
type stagedState struct {
	State
	// applies is the log's count when the update was staged.
	applies uint64
}

// stage adds an update to the transaction, writing that whenever it is full.
func (w *writer) stage(u Update) (stagedState, error) {
	l := u.Log
	w.engine.mu.RLock()
	s := stagedState{State: l.state, applies: l.applies}
	w.engine.mu.RUnlock()
	u.change(&s.State)
	if err := w.stageEntries(l, &s.State, u.Entries); err != nil {
		return s, err
	}
	if u.drop {
		w.txn.PutState(l.id, nil)
	} else {
		w.putState(l.id, &s.State)
	}
	if w.txn.Full() {
		return s, w.flush()
	}
	return s, nil
}

// stageEntries advances s past each entry as it goes.
func (w *writer) stageEntries(l *Log, s *State, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	first := entries[0].Index
	// Raft never replaces a committed entry and never leaves a hole. Going on would break the log for good.
	if first <= s.Applied || first > s.Last+1 {
		panic(fmt.Sprintf("engine: entry %d does not fit log %d, applied %d, last %d", first, l.id, s.Applied, s.Last))
	}
	if first <= s.Last {
		// The replaced entries were never committed, so their offsets are free again.
		s.reservedEnd = entry.EndAfter(s.Kind, s.End, l.tail[:l.tailPlace(first)])
		w.engine.noteReplacedIn(w.active)
	}
	for i, e := range entries {
		if !w.txn.Fits(e) {
			if i > 0 {
				w.putPartialState(l.id, *s)
			}
			if err := w.flush(); err != nil {
				return err
			}
		}
		w.txn.PutEntry(l.id, e)
		l.noteStoredIn(w.active, e)
		s.Last = e.Index
		// An entry that cannot be decoded is Apply's to report.
		if base, end, isBatch := entry.Offsets(s.Kind, e); isBatch {
			s.reservedEnd = end
			w.activeOffsets += end - base
		}
	}
	return nil
}

// putPartialState ends a transaction in the middle of a log's entries, as invariant 2 asks.
func (w *writer) putPartialState(log LogID, s State) {
	s.Commit = min(s.Commit, s.Last)
	w.putState(log, &s)
}

func (w *writer) putState(log LogID, s *State) {
	w.stateBuf = s.append(w.stateBuf[:0])
	w.txn.PutState(log, w.stateBuf)
}

// flush writes and syncs the transaction.
func (w *writer) flush() error {
	w.activeBytes += w.txn.Bytes()
	if err := w.write(w.active, &w.txn, w.activeOffsets); err != nil {
		return err
	}
	w.engine.step("transaction written")
	// The mark follows the sync, so that it is never ahead of the journal.
	return w.writeMark(false)
}

// write returns once the transaction is durable in a segment.
func (w *writer) write(s *segment.Segment, txn *store.Txn, offsets record.Offset) error {
	err := s.Commit(txn, offsets)
	if err == nil && w.syncStores {
		return s.SyncStore()
	}
	return err
}

func (w *writer) writeMark(closed bool) error {
	mark := catalogue.CommitMark{Segment: w.active.ID, Seq: w.active.Store().Seq(), Offsets: w.activeOffsets, Closed: closed}
	w.progress.Store(uint64(progressAt(mark.Segment, mark.Seq)))
	return mark.Write(w.markFile)
}

// publish makes memory agree with an update that is on disk. It needs the engine's mu too.
func (w *writer) publish(u Update, s stagedState) {
	l := u.Log
	if len(u.Entries) > 0 {
		kept := l.tailPlace(u.Entries[0].Index)
		w.tailBytes += entry.StoredBytes(u.Entries) - entry.StoredBytes(l.tail[kept:])
		l.tail = append(l.tail[:kept], u.Entries...)
	}
	if l.applies == s.applies {
		l.state = s.State
	} else {
		// What was applied during the sync must not be undone.
		u.change(&l.state)
	}
	l.saved = s.State
	l.importing = false
	if u.drop {
		w.forget(l)
	}
}

// forget takes a log out of memory. It needs the engine's mu too.
func (w *writer) forget(l *Log) {
	l.setDropped()
	w.tailBytes -= entry.StoredBytes(l.tail)
	delete(w.engine.logs, l.id)
	if l.state.Kind == Internal {
		_ = os.Remove(l.checkpointPath()) // the next start removes it otherwise
	}
}
