package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/brocklog/brock/internal/wire"
)

// Repair accepts the loss in a report. Damaged segments are rebuilt from what
// can be read, and reads then step over the rest. A log that has other voters
// is only marked Suspect, and stays Lost, so that its node replaces it from
// them; if they are gone for good, Reseat it first. Loss is cleared once no log is Lost.
func (e *Engine) Repair(r Report) error {
	hurt := slices.DeleteFunc(e.Logs(), func(l *Log) bool { return !r.touches(l) })
	if err := e.accept(hurt); err != nil {
		return err
	}
	for _, s := range r.broken {
		rebuilt, err := e.salvage(s)
		if err == nil {
			err = e.replace([]*segment{s}, rebuilt, nil)
		}
		if err != nil {
			return fmt.Errorf("rebuild segment %d: %w", s.ID, err)
		}
	}
	e.findGaps()
	if slices.ContainsFunc(e.Logs(), func(l *Log) bool { return l.state.Lost }) {
		return nil
	}
	return e.SetLoss("")
}

func (r *Report) touches(l *Log) bool {
	return l.state.Lost || l.indexLost || slices.ContainsFunc(r.Damage, func(d Damage) bool { return d.Log == l }) ||
		slices.ContainsFunc(r.broken, func(s *segment) bool { return s.extents[l.id] != nil && s.extents[l.id].entries > 0 })
}

// accept makes Raft need none of the logs' applied entries.
func (e *Engine) accept(logs []*Log) error {
	for _, l := range logs {
		if l.state.Kind == Internal {
			if _, _, err := l.loadCheckpoint(); err != nil && !errors.Is(err, ErrCorrupt) {
				return err
			}
		}
		// With one voter, an entry on disk is committed. A change of membership is left for Raft to apply.
		for l.state.Alone() && len(l.tail) > 0 && !l.tail[0].Membership {
			if err := l.Apply(l.tail[0].Index, nil); err != nil {
				return err
			}
		}
	}
	// Indexes and offsets may jump only where a segment begins.
	if err := e.rollNow(); err != nil {
		return err
	}
	updates := make([]Update, len(logs))
	for i, l := range logs {
		updates[i] = l.acceptance()
	}
	if _, err := e.Commit(updates); err != nil {
		return err
	}
	return e.rollNow()
}

func (l *Log) acceptance() Update {
	term, err := l.Term(l.state.Applied)
	if err != nil {
		term = l.state.Term
	}
	return Update{Log: l, edit: func(s *State) {
		alone := s.Alone()
		if alone && len(l.tail) == 0 {
			// Offsets that may have been handed out are skipped, and so are indexes that the checkpoint has seen.
			s.End, s.Applied = max(s.End, s.reservedEnd), max(s.Applied, l.checkpoint)
			s.Commit, s.Last = s.Applied, s.Applied
			s.beginSegment()
		}
		s.Floor, s.FloorTerm = s.Applied, term
		s.Lost, s.Suspect, s.needsCheckpoint = s.Lost && !alone, !alone, l.checkpoint > 0
	}}
}

// salvage builds a segment from what can still be read in s.
func (e *Engine) salvage(s *segment) (*segment, error) {
	if errors.Is(s.use(func(*store) error { return nil }), ErrCorrupt) {
		if err := mendStore(s.dir); err != nil && !errors.Is(err, ErrCorrupt) {
			return nil, err
		}
		s.broken = nil
	}
	out, err := e.newBuilder()
	if err != nil {
		return nil, err
	}
	var index *indexBody
	if s.IndexLostBefore == 0 {
		index, err = s.loadIndex() // without it, the store is scanned
		if err != nil && !errors.Is(err, ErrCorrupt) {
			out.segment.release()
			return nil, err
		}
	}
	err = s.use(func(st *store) error {
		if index != nil {
			return out.salvageRows(s, st)
		}
		return out.salvageScan(s, st)
	})
	if err != nil && !errors.Is(err, ErrCorrupt) {
		out.segment.release()
		return nil, err
	}
	for i := 0; index != nil && i < index.receipts.len(); i++ {
		row := index.receipts.row(i)
		out.segment.addReceipt(tableRowLog(row), new(receiptInRow(row)))
	}
	out.segment.Superseded, out.segment.Deleted = maps.Clone(s.Superseded), s.Deleted
	return out.finish()
}

func (b *builder) salvageRows(s *segment, st *store) error {
	for _, x := range s.sortedExtents() {
		l := s.engine.logs[x.log]
		all, _ := x.loadRows()
		for i := 0; l != nil && i < all.len(); i++ {
			err := st.indexed(l.id, all.at(i), func(entry Entry) error { return b.salvageEntry(l, entry) })
			if err != nil && !errors.Is(err, ErrCorrupt) { // an unreadable entry is the loss being accepted
				return err
			}
		}
	}
	return nil
}

// salvageScan tells applied entries from orphans by the store's cut, and by what other segments hold.
func (b *builder) salvageScan(s *segment, st *store) error {
	cuts := readCuts(st)
	return st.scan(prefixEntry, func(item storedItem) error {
		l := s.engine.logs[item.log]
		if l == nil || item.index > l.state.Applied || cuts != nil && item.index > cuts[l.id] {
			return nil
		}
		if x := l.extentWith(item.index); x != nil && x.segment != s && x.firstIndex <= item.index {
			return nil
		}
		err := item.read(func(body []byte) error {
			entry, err := parseEntry(item.index, body)
			if err != nil {
				return err
			}
			return b.salvageEntry(l, entry)
		})
		if errors.Is(err, ErrCorrupt) {
			return nil
		}
		return err
	})
}

// salvageEntry keeps batches and internal entries; a partition's other entries are applied and below the floor.
func (b *builder) salvageEntry(l *Log, entry Entry) error {
	c, err := parseCommand(l.state.Kind, entry)
	if err != nil || l.state.Kind != Internal && c.kind != commandBatch {
		return err
	}
	for i := range c.batch.Receipts {
		b.segment.addReceipt(l.id, &c.batch.Receipts[i])
	}
	return b.add(l.id, l.state.Kind, entry, c.batch.Base)
}

// readCuts returns nil for a store that has no cut: a rewritten one, all of whose entries are applied.
func readCuts(st *store) (cuts map[LogID]Index) {
	_ = st.get(cutKey, func(body []byte) error {
		cuts = map[LogID]Index{}
		for r := (wire.Reader{B: body}); len(r.B) > 0; {
			id := LogID(r.Uint())
			cuts[id] = Index(r.Uint())
		}
		return nil
	})
	return cuts
}
