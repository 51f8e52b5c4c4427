package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// Log is one replica's entries and state. It is safe for concurrent use.
//
//  1. tail holds the entries (Applied, Last], the only ones that can still be replaced. The active segment has a copy of each.
//  2. Its extents hold the applied entries, in order. Above the floor none is missing, unless the log is damaged.
//  3. saved trails state only by what Apply has done since the log's last commit.
//  4. The compactor goes by saved, never by state, so a crash cannot bring back a need for what it removed.
type Log struct {
	engine *Engine
	id     LogID

	// These change under both the writer's lock and the engine's mu, so either is enough to read them.
	saved     State
	importing bool
	dropped   bool

	// The engine's mu alone guards these. A commit with entries for the log may read state and tail without it, since Apply cannot run meanwhile.
	state State
	tail  []Entry
	// applies counts the calls of Apply.
	applies uint64
	// segments has those in which the log has entries, and extentsSizeBytes sums the SizeBytes of its extents there.
	segments         []*segment.Segment
	extentsSizeBytes int64
	// checkpoint is the index of an internal log's checkpoint, once that has been saved or loaded.
	checkpoint Index
	// indexLost says that a gap between extents may be a segment whose index is unreadable.
	indexLost bool
	// erasures is nil unless some are pending.
	erasures *erasures
	// purge is nil unless one is under way. The compactor owns it.
	purge *purge

	// checkpointMu is held to write the checkpoint's file. It comes before the engine's mu.
	checkpointMu sync.Mutex
	damaged      atomic.Bool
	// trimmed caches how much of the first batch lies below the start.
	trimmed atomic.Pointer[trimmedPart]
}

// Create adds an empty log whose entries will follow s.Applied. It reaches the disk with its first Commit.
func (e *Engine) Create(s State) *Log { return e.create(s, false) }

func (e *Engine) create(s State, importing bool) *Log {
	s.Floor = s.Applied
	s.Commit = s.Applied
	s.Last = s.Applied
	s.reservedEnd = s.End
	// An export leaves out the erased records.
	s.erasure.pending = 0
	s.needsCheckpoint = importing && s.Kind == Internal
	s.beginSegment()

	e.writer.mu.Lock()
	defer e.writer.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	l := &Log{engine: e, id: e.nextLog, state: s, importing: importing}
	e.nextLog++
	e.logs[l.id] = l
	return l
}

// setDropped needs both locks.
func (l *Log) setDropped() {
	l.dropped = true
	// Its segments may now be unmapped at any moment.
	l.segments = nil
	l.extentsSizeBytes = 0
}

// State returns the log's state as it is in memory.
func (l *Log) State() State {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	return l.state
}

// Span returns the entries that Raft may read, (floor, last].
func (l *Log) Span() (floor, last Index) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	return l.state.Floor, l.state.Last
}

// Bounds returns the offsets that readers see, [start, end).
func (l *Log) Bounds() (start, end record.Offset) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	return l.state.Start, l.state.End
}

// LastEnd returns the log's end once the entries that are not yet applied are counted.
func (l *Log) LastEnd() record.Offset {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	return l.tailEnd()
}

// tailEnd is LastEnd for a caller that has a lock.
func (l *Log) tailEnd() record.Offset { return entry.EndAfter(l.state.Kind, l.state.End, l.tail) }

// tailPlace returns where in tail an unapplied entry is.
func (l *Log) tailPlace(at Index) int { return int(at - l.state.Applied - 1) }

// Apply makes the entries up to last visible. members, if not nil, is the membership as of that entry.
// An error means that an entry cannot be applied, and that the log must be taken out of service.
func (l *Log) Apply(last Index, members *Membership) error {
	e := l.engine
	e.writer.rollMu.Lock()
	defer e.writer.rollMu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if l.dropped {
		return ErrDropped
	}
	if last > l.state.Last {
		return l.errBeyondLast(last)
	}
	l.applies++
	for l.state.Applied < last {
		if err := l.applyNext(); err != nil {
			return l.noteDamage(err)
		}
	}
	if members != nil {
		l.state.Membership = Membership{Voters: slices.Clone(members.Voters), Learners: slices.Clone(members.Learners)}
	}
	return nil
}

// applyNext moves the tail's first entry into the state, and into the active segment's index.
func (l *Log) applyNext() error {
	w := l.engine.writer
	next := l.tail[0]
	c, err := entry.ParseCommand(l.state.Kind, next)
	if err != nil {
		return err
	}
	endBefore := l.state.End
	if err := l.state.apply(next.Index, &c); err != nil {
		return err
	}
	l.indexEntry(w.active, next, &c, endBefore)
	if c.Op == entry.OpErase {
		l.addErasure(next, c.Erasure)
	}
	w.tailBytes -= next.StoredBytes()
	l.tail[0] = Entry{} // so that its data can be collected
	l.tail = l.tail[1:]
	return nil
}

// indexEntry adds an applied entry and its receipts to the index of an unsealed segment.
func (l *Log) indexEntry(s *segment.Segment, e Entry, c *entry.Command, endBefore record.Offset) {
	x := s.AddEntry(l.id, l.state.Kind, e, c, endBefore)
	if x.Entries == 1 {
		l.segments = append(l.segments, s)
	}
	l.extentsSizeBytes += c.Batch.SizeBytes
	for i := range c.Batch.Receipts {
		s.AddReceipt(l.id, &c.Batch.Receipts[i])
	}
}
