package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/brocklog/brock/internal/record"
)

// Log is one replica's entries and state. Its fields change under both of
// the engine's writeMu and mu, so either is enough to read them.
type Log struct {
	engine *Engine
	id     LogID
	state  State
	// saved is the state on disk. The compactor goes by it, never by state.
	saved State
	// tail is the entries (Applied, Last], the only ones that can still be replaced.
	tail []Entry
	// extents hold the applied entries, in order. The compactor changes them under mu alone.
	extents    []*extent
	checkpoint Index
	// checkpointMu is held to write the checkpoint's file. It comes before the engine's mu.
	checkpointMu sync.Mutex
	importing    bool
	dropped      bool
	// indexLost says that a gap between extents may be a segment whose index is unreadable.
	indexLost bool
	damaged   atomic.Bool
	// head caches how much of the first batch lies below the start.
	head atomic.Pointer[headSize]
}

// Create adds an empty log whose entries will follow s.Applied. It reaches the disk with its first Commit.
func (e *Engine) Create(s State) *Log { return e.create(s, false) }

func (e *Engine) create(s State, importing bool) *Log {
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	s.Floor, s.Commit, s.Last, s.reservedEnd = s.Applied, s.Applied, s.Applied, s.End
	s.needsCheckpoint = importing && s.Kind == Internal
	s.beginSegment()
	l := &Log{engine: e, id: e.nextLog, state: s, importing: importing}
	e.nextLog++
	e.logs[l.id] = l
	return l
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

// Damaged reports whether any of the log's applied entries has been found unreadable.
func (l *Log) Damaged() bool { return l.damaged.Load() }

// noteDamage remembers that err, if it is damage, is this log's.
func (l *Log) noteDamage(err error) error {
	if errors.Is(err, ErrCorrupt) && !l.damaged.Swap(true) {
		l.engine.logger.Error("found damaged data", "storage", l.id, "error", err)
	}
	return err
}

func (l *Log) damage(from, to record.Offset, err error) error {
	if errors.Is(err, ErrCorrupt) {
		err = &DamageError{From: from, To: to, Cause: err}
	}
	return l.noteDamage(err)
}

// Term returns the term of an entry in [floor, last].
func (l *Log) Term(index Index) (uint64, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	return l.term(index)
}

func (l *Log) term(index Index) (uint64, error) {
	switch s := &l.state; {
	case l.dropped:
		return 0, ErrDropped
	case index > s.Last:
		return 0, l.beyond(index)
	case index < s.Floor:
		return 0, ErrBelowFloor
	case index == s.Floor:
		return s.FloorTerm, nil
	case index > s.Applied:
		return l.tail[index-s.Applied-1].Term, nil
	}
	term, err := indexedTerm(l.extentWith(index), index)
	return term, l.noteDamage(err)
}

// indexedTerm takes the extent that extentWith gave.
func indexedTerm(x *extent, index Index) (uint64, error) {
	if x != nil {
		if x.lastIndex == index {
			return x.lastTerm, nil
		}
		all, err := x.loadRows()
		if err != nil {
			return 0, err
		}
		if w := all.at(all.search(func(w row) bool { return w.index >= index })); w.index == index {
			return w.term, nil
		}
	}
	return 0, corrupt("entry %d is missing", index)
}

func (l *Log) beyond(index Index) error {
	return fmt.Errorf("log %d ends at entry %d, before %d", l.id, l.state.Last, index)
}

// extentWith returns the first extent that ends at or after index, or nil.
func (l *Log) extentWith(index Index) *extent {
	if i := sort.Search(len(l.extents), func(i int) bool { return l.extents[i].lastIndex >= index }); i < len(l.extents) {
		return l.extents[i]
	}
	return nil
}

// Entries returns the entries [lo, hi), or the first of them that fit maxBytes: at least one.
func (l *Log) Entries(lo, hi Index, maxBytes uint64) ([]Entry, error) {
	var out []Entry
	var size uint64
	for index := lo; index < hi; index++ {
		e, err := l.entry(index, true)
		if err != nil {
			return nil, l.noteDamage(err)
		}
		// The overhead keeps the sum above what Raft counts, so it never finds more than it asked for.
		if size += uint64(len(e.Data)) + 32; size > maxBytes && len(out) > 0 {
			break
		}
		out = append(out, e)
	}
	return out, nil
}

func (l *Log) entry(index Index, aboveFloor bool) (out Entry, err error) {
	l.engine.mu.RLock()
	s, x := &l.state, l.extentWith(index)
	var term uint64
	switch {
	case l.dropped:
		err = ErrDropped
	case aboveFloor && index <= s.Floor:
		err = ErrBelowFloor
	case index > s.Last:
		err = l.beyond(index)
	case index > s.Applied:
		defer l.engine.mu.RUnlock()
		return l.tail[index-s.Applied-1], nil
	case x == nil || index < x.firstIndex:
		err = corrupt("entry %d is missing", index)
	default:
		term, err = indexedTerm(x, index)
		x.segment.retain()
		defer x.segment.release()
	}
	l.engine.mu.RUnlock()
	if err != nil {
		return out, err
	}
	err = x.segment.use(func(st *store) error {
		return st.indexed(l.id, row{index: index, term: term}, func(e Entry) error {
			out, out.Data = e, bytes.Clone(e.Data)
			return nil
		})
	})
	if err != nil {
		return out, fmt.Errorf("read entry %d: %w", index, err)
	}
	return out, nil
}

// Apply makes the entries up to index visible. members, if not nil, is the membership as of that entry.
// An error means that the entries break the log's order, and that the log must be taken out of service.
func (l *Log) Apply(index Index, members *Membership) error {
	e := l.engine
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &l.state
	if l.dropped {
		return ErrDropped
	} else if index > s.Last {
		return l.beyond(index)
	}
	for s.Applied < index {
		entry := l.tail[0]
		c, err := parseCommand(s.Kind, entry)
		if err == nil && c.kind == commandBatch && c.batch.Base != s.End {
			err = corrupt("entry %d starts at offset %d, but the log ends at %d", entry.Index, c.batch.Base, s.End)
		}
		if err != nil {
			return l.noteDamage(err)
		}
		l.index(e.active, entry, &c, s.End)
		s.apply(&c)
		s.Applied, s.Commit = entry.Index, max(s.Commit, entry.Index)
		e.tailBytes -= entry.storedBytes()
		l.tail[0] = Entry{}
		l.tail = l.tail[1:]
	}
	if members != nil {
		s.Membership = Membership{slices.Clone(members.Voters), slices.Clone(members.Learners)}
	}
	return nil
}

func (l *Log) index(into *segment, entry Entry, c *command, end record.Offset) {
	if x := into.addEntry(l.id, l.state.Kind, entry, c, end); x.entries == 1 {
		l.extents = append(l.extents, x)
	}
	for i := range c.batch.Receipts {
		into.addReceipt(l.id, &c.batch.Receipts[i])
	}
}

func (s *State) apply(c *command) {
	switch c.kind {
	case commandBatch:
		s.End = c.batch.End
		for _, r := range c.batch.Receipts {
			if r.Source > 0 {
				s.setMark(r.Source, r.SourceIndex)
			}
		}
	case commandTrim:
		s.Start = max(s.Start, min(record.Offset(c.number), s.End))
	case commandFence:
		s.Fence = max(s.Fence, int(c.number))
	}
}
