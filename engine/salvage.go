package engine

import (
	"maps"
	"math"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/store"
)

// salvager builds a segment from what can still be read in a damaged one. Damage never stops it: that is the loss being accepted.
type salvager struct {
	logs    map[LogID]*Log
	damaged *segment.Segment
	out     *segment.Builder
}

// salvage returns nil if nothing is left.
func salvage(e *Engine, damaged *segment.Segment) (*segment.Segment, error) {
	if err := damaged.MendStore(); err != nil {
		return nil, err
	}
	out, err := e.pool.NewBuilder()
	if err != nil {
		return nil, err
	}
	s := salvager{logs: e.logs, damaged: damaged, out: out}
	if err := s.copyAll(); err != nil {
		out.Abort()
		return nil, err
	}
	rebuilt, err := out.Finish()
	if rebuilt == nil {
		return nil, err
	}
	rebuilt.Superseded = maps.Clone(damaged.Superseded)
	rebuilt.Deleted = damaged.Deleted
	return rebuilt, nil
}

func unlessDamage(err error) error {
	if fault.Damage(err) {
		return nil
	}
	return err
}

func (s *salvager) copyAll() error {
	if s.damaged.IndexLost() {
		return unlessDamage(s.damaged.Read(s.copyByScan))
	}
	body, err := s.damaged.LoadIndex()
	if fault.Damage(err) {
		return unlessDamage(s.damaged.Read(s.copyByScan))
	}
	if err != nil {
		return err
	}
	if err := s.copyByRows(segment.CommitsIn(&body.Receipts)); err != nil {
		return err
	}
	// The index also has the receipts whose entries are gone.
	for i := range body.Receipts.Len() {
		// A row with no expiry is derived from an entry, and goes with it.
		if log, r := body.Receipts.At(i); r.ExpiresMs != 0 {
			s.out.AddReceipt(log, r)
		}
	}
	return nil
}

func (s *salvager) copyByRows(commits segment.Commits) error {
	for x := range s.damaged.Extents() {
		l := s.logs[x.Log]
		if l == nil {
			continue
		}
		rows, err := x.LoadRows()
		if err != nil {
			return err
		}
		for i := range rows.Len() {
			row := rows.At(i)
			err := s.damaged.ReadEntry(l.id, row, func(e Entry) error { return s.copyEntry(l, e) })
			if fault.Damage(err) {
				err = s.rebuildCommit(l, row, commits)
			}
			if unlessDamage(err) != nil {
				return err
			}
		}
	}
	return nil
}

// noProducer is Kafka's id for none.
const noProducer = -1

// rebuildCommit stands in for an unreadable entry that was a commit marker. Without one,
// the transaction would count as aborted, and its records in sound entries would be lost too.
func (s *salvager) rebuildCommit(l *Log, row index.Row, commits segment.Commits) error {
	if !row.HasRecords() {
		return nil
	}
	first, found := commits.FirstOffset(l.id, row.Base)
	if !found {
		return nil
	}
	marker := Span{Kind: CommitMarker, Producer: noProducer, Base: row.Base, End: row.End, First: first}
	b := Batch{End: row.End, AppendedAtMs: row.AppendedAtMs, MaxTimestampMs: math.MinInt64, Spans: []Span{marker}}
	b.Base = row.Base
	return s.copyEntry(l, Entry{Index: row.Index, Term: row.Term, Data: b.Encode()})
}

// copyByScan does without the index. It tells applied entries from orphans by what the store
// says was applied when it was sealed, and by what other segments hold.
func (s *salvager) copyByScan(st *store.Store) error {
	// A rewritten store has no such record, and no orphans.
	applied := st.Applied()
	return st.ScanEntries(func(item store.Item) error {
		l := s.logs[item.Log]
		if l == nil || item.Index > l.state.Applied {
			return nil
		}
		if applied != nil && item.Index > applied[l.id] {
			return nil
		}
		if x := l.extentSpanning(item.Index); x != nil && x.Segment != s.damaged {
			return nil
		}
		return unlessDamage(item.ReadEntry(func(e Entry) error { return s.copyEntry(l, e) }))
	})
}

// copyEntry keeps batches, erasures and internal entries. A partition's other entries are applied, and now below the floor.
func (s *salvager) copyEntry(l *Log, e Entry) error {
	kind := l.state.Kind
	c, err := entry.ParseCommand(kind, e)
	if err != nil {
		return err
	}
	if c.Op == entry.OpErase {
		return s.out.Add(l.id, kind, e, c.Erasure.End)
	}
	if kind != Internal && c.Op != entry.OpBatch {
		return nil
	}
	for _, r := range c.Batch.Receipts {
		s.out.AddReceipt(l.id, r)
	}
	return s.out.Add(l.id, kind, e, c.Batch.Base)
}
