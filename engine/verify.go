package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Damage is one fault in the directory.
type Damage struct {
	// Log is nil if the fault belongs to no one log.
	Log *Log
	// [From, To) are the records that cannot be read. It is empty for entries that hold none.
	From, To record.Offset
	Cause    string
}

// Report is what Verify found.
type Report struct {
	Segments, Entries int
	Damage            []Damage
	// Mended lists what Open met and has already dealt with.
	Mended []string
	broken []*segment
}

// Verify reads and checks everything that is live. Nothing else may use the engine meanwhile.
func (e *Engine) Verify() (Report, error) {
	r := Report{Mended: e.findings}
	for _, s := range e.segments {
		if s.Phase != phaseSealed {
			continue
		}
		r.Segments++
		before := len(r.Damage)
		if err := r.verifySegment(s); err != nil {
			return r, err
		}
		if len(r.Damage) > before {
			r.broken = append(r.broken, s)
		}
	}
	for _, l := range e.Logs() {
		if l.blind {
			r.Damage = append(r.Damage, l.gaps("in the segment with the unreadable index")...)
		}
		if l.state.Lost && l.state.lastEnd > endAfter(l.state.Kind, l.state.End, l.tail) {
			r.Damage = append(r.Damage, Damage{l, endAfter(l.state.Kind, l.state.End, l.tail), l.state.lastEnd, "lost from the end"})
		}
	}
	if e.loss != "" || slices.ContainsFunc(e.Logs(), func(l *Log) bool { return l.state.Lost }) {
		r.Damage = append(r.Damage, Damage{Cause: "the newest writes to any partition or group may be missing: " + e.loss})
	}
	return r, nil
}

func (r *Report) verifySegment(s *segment) error {
	if s.BlindBefore > 0 {
		r.Damage = append(r.Damage, Damage{Cause: fmt.Sprintf("the index of segment %d is unreadable; a repair rebuilds it", s.ID)})
		return nil
	}
	if _, err := s.loadIndex(); errors.Is(err, ErrCorrupt) {
		r.Damage = append(r.Damage, Damage{Cause: fmt.Sprintf("%v; a repair rebuilds it", err)})
		return nil
	} else if err != nil {
		return err
	}
	for _, x := range s.sortedExtents() {
		l := s.engine.logs[x.log]
		all, _ := x.loadRows()
		for i := 0; l != nil && i < all.len(); i++ {
			w := all.at(i)
			if w.index <= l.cut() && w.end <= max(w.base, l.state.Start) {
				continue
			}
			r.Entries++
			err := s.use(func(st *store) error { return st.entry(x.log, w.index, func(Entry) error { return nil }) })
			if errors.Is(err, ErrCorrupt) {
				r.add(Damage{l, max(w.base, min(w.end, l.state.Start)), w.end, fmt.Sprintf("in segment %d", s.ID)})
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// add joins d to the damage before it if they touch.
func (r *Report) add(d Damage) {
	if n := len(r.Damage); n > 0 {
		if last := &r.Damage[n-1]; last.Log == d.Log && last.To == d.From && last.Cause == d.Cause {
			last.To = d.To
			return
		}
	}
	r.Damage = append(r.Damage, d)
}

func (l *Log) gaps(cause string) (found []Damage) {
	at := l.state.Start
	for _, x := range append(slices.Clone(l.extents), &extent{base: l.state.End}) {
		if x.base > at {
			found = append(found, Damage{l, at, x.base, cause})
		}
		at = max(at, x.end)
	}
	return found
}

// Repair accepts the loss in a report. Damaged segments are rebuilt from what
// can be read, and reads then step over the rest. A log that has other replicas
// is only marked, so that its node replaces it from them.
func (e *Engine) Repair(r Report) error {
	hurt := map[*Log]bool{}
	for _, d := range r.Damage {
		hurt[d.Log] = true
	}
	var updates []Update
	for _, l := range e.Logs() {
		for _, s := range r.broken {
			hurt[l] = hurt[l] || l.blind || s.extents[l.id] != nil
		}
		if hurt[l] || l.state.Lost {
			if err := l.accept(&updates); err != nil {
				return err
			}
		}
	}
	if _, err := e.Commit(updates); err != nil {
		return err
	}
	for _, s := range r.broken {
		rebuilt, err := e.salvage(s)
		if err == nil {
			err = e.replace([]*segment{s}, rebuilt)
		}
		if err != nil {
			return fmt.Errorf("rebuild segment %d: %w", s.ID, err)
		}
	}
	e.findGaps()
	return e.rollNow()
}

// accept adds the update after which Raft needs none of the log's applied entries.
func (l *Log) accept(updates *[]Update) error {
	alone := l.state.Alone()
	// With one voter, an entry on disk is committed. A change of membership is left for Raft to apply.
	for alone && len(l.tail) > 0 && !l.tail[0].Membership {
		if err := l.Apply(l.tail[0].Index, nil); err != nil {
			return err
		}
	}
	term, err := l.Term(l.state.Applied)
	if err != nil {
		term = l.state.Term
	}
	*updates = append(*updates, Update{Log: l, edit: func(s *State) {
		s.Floor, s.FloorTerm, s.Suspect = s.Applied, term, !alone
		if alone && len(l.tail) == 0 {
			// Offsets known to have been handed out are skipped.
			s.End = max(s.End, s.lastEnd)
		}
		s.Lost = s.Lost && !alone
	}})
	return nil
}

// salvage builds a segment from the entries that can still be read in s, without trusting its index.
func (e *Engine) salvage(s *segment) (*segment, error) {
	out, err := e.newBuilder()
	if err != nil {
		return nil, err
	}
	var failure error
	err = s.use(func(st *store) error {
		cuts := readCuts(st)
		return st.scan(prefixEntry, func(id LogID, index Index, read func(func([]byte) error) error) error {
			l := e.logs[id]
			if cut, ok := cuts[id]; l == nil || index > l.state.Applied || cuts != nil && (!ok || index > cut) {
				return nil
			}
			_ = read(func(body []byte) error { // an unreadable entry is the loss being accepted
				failure = out.salvageEntry(l, index, body)
				return nil
			})
			return failure
		})
	})
	if failure != nil || err != nil && !errors.Is(err, ErrCorrupt) {
		out.segment.release()
		return nil, err
	}
	if t, err := s.loadTables(); s.BlindBefore == 0 && err == nil {
		for i := range t.receipts.len() {
			out.segment.addReceipt(tableRowLog(t.receipts.row(i)), new(receiptInRow(t.receipts.row(i))))
		}
	}
	return out.finish()
}

// salvageEntry keeps batches and internal entries; a partition's other entries are already applied.
func (b *builder) salvageEntry(l *Log, index Index, body []byte) error {
	entry, err := parseEntry(index, body)
	c, _ := parseCommand(l.state.Kind, entry)
	if err != nil || l.state.Kind != Internal && c.kind != commandBatch {
		return nil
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
