package engine

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/store"
	"github.com/brocklog/brock/internal/record"
)

// This file reads back the store of a segment that a crash left unsealed.

// readStates goes on past a record that cannot be read, and returns the damage at the end.
func (r *recovery) readStates(st *store.Store) error {
	e := r.engine
	var damage error
	err := st.ScanStates(func(item store.Item) error {
		e.nextLog = max(e.nextLog, item.Log+1)
		err := item.Read(func(encoded []byte) error {
			if len(encoded) == 0 {
				delete(e.logs, item.Log)
				return nil
			}
			return r.setState(item.Log, encoded)
		})
		damage = errors.Join(damage, err)
		return nil
	})
	return errors.Join(err, damage)
}

// hideUnapplied is for a sealing store that lacks its last writes. The catalogue calls entries applied that
// were not yet by the store's own state records, and the missing writes may have replaced those.
func (r *recovery) hideUnapplied(st *store.Store) error {
	applied := appliedIndexes{}
	err := st.ScanStates(func(item store.Item) error {
		// Without a readable record, none of the log's entries is known to be final.
		return unlessDamage(item.Read(func(encoded []byte) error {
			s, err := parseState(encoded)
			applied[item.Log] = s.Applied
			return err
		}))
	})
	if err != nil {
		return err
	}
	var txn store.Txn
	err = st.ScanEntries(func(item store.Item) error {
		if item.Index > applied[item.Log] {
			txn.PutLost(item.Log, item.Index)
		}
		if txn.Full() {
			return st.Write(&txn)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return st.Write(&txn)
}

// reindexer rebuilds one log's extent in a segment.
type reindexer struct {
	log     *Log
	segment *segment.Segment
	// end and term are those after the last entry that has a row.
	end  record.Offset
	term uint64
	// unreadable entries wait for their rows until a later entry shows where their offsets end.
	unreadable []Index
}

// reindex gives every applied entry a row, even an unreadable one, so that reads of its offsets fail.
func reindex(l *Log, s *segment.Segment) error {
	x := reindexer{log: l, segment: s, end: l.state.endAtRoll, term: l.state.FloorTerm}
	for at := l.state.appliedAtRoll + 1; at <= l.state.Applied; at++ {
		err := s.ReadRecovered(l.id, at, x.add)
		if fault.Damage(err) {
			x.unreadable = append(x.unreadable, at)
		} else if err != nil {
			return err
		}
	}
	x.addUnreadable(l.state.End)
	return nil
}

func (x *reindexer) add(e Entry) error {
	kind := x.log.state.Kind
	c, err := entry.ParseCommand(kind, e)
	if err != nil {
		return err
	}
	switch {
	case c.Op == entry.OpBatch:
		x.addUnreadable(c.Batch.Base)
	case kind == Internal:
		x.addUnreadable(x.end)
	case len(x.unreadable) > 0:
		// It holds no records, so its place among the offsets is unknown. It joins the entries before it.
		return ErrCorrupt
	}
	x.log.indexEntry(x.segment, e, &c, x.end)
	x.end = x.segment.Extent(x.log.id).End
	x.term = e.Term
	return nil
}

// addUnreadable gives the waiting entries their rows. The first answers for all the offsets up to end.
func (x *reindexer) addUnreadable(end record.Offset) {
	for _, at := range x.unreadable {
		row := index.Row{Index: at, Term: x.term, Base: x.end, End: end, AppendedAtMs: time.Now().UnixMilli()}
		x.segment.AddUnreadable(x.log.id, row)
		x.end = end
	}
	x.unreadable = nil
}

// loadTail reads the log's unapplied entries into memory. An unreadable one ends the log, which is a loss.
func (r *recovery) loadTail(l *Log, s *segment.Segment) {
	keep := func(e Entry) error {
		e.Data = bytes.Clone(e.Data)
		l.tail = append(l.tail, e)
		return nil
	}
	for at := l.state.Applied + 1; at <= l.state.Last; at++ {
		if err := s.ReadRecovered(l.id, at, keep); err != nil {
			l.state.Last = at - 1
			l.state.Commit = min(l.state.Commit, l.state.Last)
			r.recordLoss(fmt.Sprintf("one of the newest entries is unreadable (%v)", err))
			return
		}
	}
}

// findOrphans notes the store's entries that belong to no log, or lie above the last one that is accounted for.
func (r *recovery) findOrphans(s *segment.Segment, lastAccounted func(*Log) Index) {
	e := r.engine
	if s.Store() == nil {
		return
	}
	// Damage is reported where it matters, by whoever needs the entry.
	_ = s.Store().ScanEntries(func(item store.Item) error {
		// A log's number is never reused, even if all but these entries of it is gone.
		e.nextLog = max(e.nextLog, item.Log+1)
		if l := e.logs[item.Log]; l == nil || item.Index > lastAccounted(l) {
			s.AddOrphan(item.Log, item.Index, item.Bytes())
		}
		return nil
	})
}
