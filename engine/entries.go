package engine

import (
	"bytes"
	"fmt"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
)

// This file is how Raft reads a log: by index.

// Term returns the term of an entry in [floor, last].
func (l *Log) Term(at Index) (uint64, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	return l.term(at)
}

// term needs the engine's mu.
func (l *Log) term(at Index) (uint64, error) {
	s := &l.state
	switch {
	case l.dropped:
		return 0, ErrDropped
	case at > s.Last:
		return 0, l.errBeyondLast(at)
	case at < s.Floor:
		return 0, ErrBelowFloor
	case at == s.Floor:
		return s.FloorTerm, nil
	case at > s.Applied:
		return l.tail[l.tailPlace(at)].Term, nil
	}
	_, term, err := l.findApplied(at)
	return term, l.noteDamage(err)
}

// findApplied returns the extent that holds an applied entry, and the entry's term. It needs the engine's mu.
func (l *Log) findApplied(at Index) (x *segment.Extent, term uint64, err error) {
	x = l.extentSpanning(at)
	if x == nil {
		return nil, 0, errMissing(at)
	}
	if x.LastIndex == at {
		return x, x.LastTerm, nil
	}
	rows, err := x.LoadRows()
	if err != nil {
		return nil, 0, err
	}
	row := rows.At(rows.Search(func(row index.Row) bool { return row.Index >= at }))
	if row.Index != at {
		return nil, 0, errMissing(at)
	}
	return x, row.Term, nil
}

// extentSpanning returns the extent whose first and last entries have the index between them, or nil.
func (l *Log) extentSpanning(at Index) *segment.Extent {
	place := l.searchExtents(func(x segment.Extent) bool { return x.LastIndex >= at })
	if place == len(l.segments) {
		return nil
	}
	x := l.extentAt(place)
	if x.FirstIndex > at {
		return nil
	}
	return &x
}

func errMissing(at Index) error { return fault.Corrupt("entry %d is missing", at) }

func (l *Log) errBeyondLast(at Index) error {
	return fmt.Errorf("log %d ends at entry %d, before %d", l.id, l.state.Last, at)
}

// raftOverheadBytes keeps our sum of entries' sizes above Raft's, so that it never finds more than it asked for.
const raftOverheadBytes = 32

// Entries returns the entries [lo, hi), or the first of them that fit maxBytes: at least one.
func (l *Log) Entries(lo, hi Index, maxBytes uint64) ([]Entry, error) {
	var out []Entry
	var bytes uint64
	for at := lo; at < hi; at++ {
		e, err := l.readEntry(at, aboveFloor)
		if err != nil {
			return nil, l.noteDamage(err)
		}
		bytes += uint64(len(e.Data)) + raftOverheadBytes
		if bytes > maxBytes && len(out) > 0 {
			break
		}
		out = append(out, e)
	}
	return out, nil
}

// reach says which entries a read may return.
type reach bool

const (
	aboveFloor reach = false
	allStored  reach = true
)

// readEntry returns an entry that the caller may keep.
func (l *Log) readEntry(at Index, r reach) (Entry, error) {
	found, holder, err := l.locate(at, r)
	if holder == nil {
		return found, err
	}
	defer holder.Release()
	err = holder.ReadEntry(l.id, index.Row{Index: at, Term: found.Term}, func(e Entry) error {
		found = e
		found.Data = bytes.Clone(e.Data)
		return nil
	})
	if err != nil {
		return Entry{}, fmt.Errorf("read entry %d: %w", at, err)
	}
	return found, nil
}

// locate returns an unapplied entry whole. Of an applied one it returns the term, and the segment that holds it, retained.
func (l *Log) locate(at Index, r reach) (Entry, *segment.Segment, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	s := &l.state
	switch {
	case l.dropped:
		return Entry{}, nil, ErrDropped
	case at <= s.Floor && r == aboveFloor:
		return Entry{}, nil, ErrBelowFloor
	case at > s.Last:
		return Entry{}, nil, l.errBeyondLast(at)
	case at > s.Applied:
		return l.tail[l.tailPlace(at)], nil, nil
	}
	x, term, err := l.findApplied(at)
	if err != nil {
		return Entry{}, nil, err
	}
	x.Segment.Retain()
	return Entry{Index: at, Term: term}, x.Segment, nil
}
