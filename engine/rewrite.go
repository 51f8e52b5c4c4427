package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// rewriting copies what is live in neighbouring segments into one new segment.
type rewriting struct {
	*pass
	out *builder
	// restedAt and restedBytes are the time and the bytes written at the last pause.
	restedAt    time.Time
	restedBytes int64
}

// rewrite is crash-safe by its order: write, sync, switch the catalogue, remove.
func (p *pass) rewrite(run []candidate) error {
	e := p.engine
	var old []*segment
	var live int64
	logs := map[LogID]bool{}
	for _, c := range run {
		old, live = append(old, c.segment), live+c.live()
		for id := range c.segment.extents {
			logs[id] = true
		}
	}
	if err := e.space.reserve(live + writeMargin); err != nil {
		return err
	}
	out, err := e.newBuilder()
	if err != nil {
		return err
	}
	w := rewriting{pass: p, out: out, restedAt: time.Now()}
	superseded := map[LogID]int64{}
	for _, id := range slices.Sorted(maps.Keys(logs)) {
		if err == nil {
			superseded[id], err = w.copyLog(id, old)
		}
	}
	for _, s := range old {
		if err == nil {
			err = w.blame(s, w.copyReceipts(s))
		}
	}
	if err != nil {
		out.segment.release()
		return fmt.Errorf("rewrite segments %d to %d: %w", old[0].ID, old[len(old)-1].ID, err)
	}
	s, err := out.finish()
	if err != nil {
		return err
	}
	if s != nil {
		maps.DeleteFunc(superseded, func(_ LogID, bytes int64) bool { return bytes == 0 })
		s.KeysCounted, s.Superseded = true, superseded
		s.Deleted = len(superseded) > 0 && slices.ContainsFunc(old, func(s *segment) bool { return s.Deleted })
	}
	clear(p.chains)
	return e.replace(old, s, p.unhurried)
}

// blame keeps the compactor away from a damaged segment for a while. Its files stay as they are, for a repair.
func (w *rewriting) blame(s *segment, err error) error {
	if errors.Is(err, ErrCorrupt) {
		s.retryAtMs = w.nowMs + damagedRetry.Milliseconds()
	}
	return err
}

// copyLog returns the superseded bytes that it had to leave in, because they are above the floor.
func (w *rewriting) copyLog(id LogID, old []*segment) (superseded int64, err error) {
	e := w.engine
	e.mu.RLock()
	l := e.logs[id]
	var kind Kind
	var cut Index
	var start record.Offset
	if l != nil {
		kind, cut, start = l.state.Kind, l.compactLimit(), l.saved.Start
	}
	e.mu.RUnlock()
	if l == nil {
		return 0, nil
	}
	for _, s := range old {
		x := s.extents[id]
		if x == nil {
			continue
		}
		var keep func(*Batch, *record.Record) bool
		if x.lastIndex > cut {
			superseded += s.Superseded[id]
		} else if kind == Compacted && x.keys > 0 {
			if chain := w.chain(id); chain != nil && chain.obstacle != nil {
				return 0, chain.obstacle
			}
			keep = w.survivors(l, x, old, start)
		}
		all, err := x.loadRows()
		for i := 0; err == nil && i < all.len(); i++ {
			if err = w.copyRow(x, kind, all.at(i), cut, start, keep); err == nil {
				err = w.rest()
			}
		}
		if err != nil {
			return 0, w.blame(s, l.noteDamage(err))
		}
	}
	return superseded, nil
}

func (w *rewriting) copyRow(x *extent, kind Kind, at row, cut Index, start record.Offset, keep func(*Batch, *record.Record) bool) error {
	switch {
	case at.index > cut:
		return x.segment.use(func(st *store) error {
			return st.indexed(x.log, at, func(e Entry) error { return w.out.add(x.log, kind, e, at.base) })
		})
	case at.base == at.end || at.end <= start:
		return nil
	}
	return x.segment.batch(x.log, at, func(e Entry, b *Batch) error {
		if keep != nil || b.Base < start {
			kept, err := b.filter(start, func(r *record.Record) bool { return keep == nil || keep(b, r) })
			if err != nil || kept.Count == 0 {
				return err
			}
			e.Data = kept.Encode()
		}
		return w.out.add(x.log, kind, e, at.base)
	})
}

// survivors returns key compaction's filter for one extent. A tombstone goes
// only when it is old enough and no record of its key is left before it.
func (w *rewriting) survivors(l *Log, x *extent, old []*segment, start record.Offset) func(*Batch, *record.Record) bool {
	chain := w.chain(l.id)
	if chain == nil {
		return nil
	}
	place := slices.Index(chain.extents, x)
	if place < 0 {
		return nil // the log was dropped meanwhile
	}
	before := slices.IndexFunc(chain.extents, func(other *extent) bool { return slices.Contains(old, other.segment) })
	cutoff := w.tombstoneCutoff(l)
	return func(b *Batch, r *record.Record) bool {
		k := makeTableKey(HashOf(r.Key), l.id)
		if slot, _ := chain.newestIn(k, place, len(chain.extents)); slot != nil && keyOffset(slot) > r.Offset {
			return false
		}
		if r.Kind != record.Tombstone || b.AppendedAtMs > cutoff || !chain.whole {
			return true
		}
		slot, at := chain.newestIn(k, 0, before)
		if slot == nil || keyOffset(slot) < start {
			return false
		}
		// Hurry the segment that holds the deleted record, since the tombstone waits for it.
		w.engine.mu.Lock()
		defer w.engine.mu.Unlock()
		blocker := chain.extents[at].segment
		blocker.supersede(l.id, 1)
		blocker.Deleted, blocker.DeadSinceMs = true, 1
		return true
	}
}

func (w *rewriting) copyReceipts(s *segment) error {
	if s.ReceiptsExpireMs <= w.nowMs {
		return nil
	}
	t, err := s.loadTables()
	if err != nil {
		return err
	}
	live := map[LogID]bool{}
	w.engine.mu.RLock()
	for id := range s.extents {
		live[id] = w.engine.logs[id] != nil
	}
	w.engine.mu.RUnlock()
	for i := range t.receipts.len() {
		row := t.receipts.row(i)
		if r := receiptInRow(row); r.ExpiresMs > w.nowMs && live[tableRowLog(row)] {
			w.out.segment.addReceipt(tableRowLog(row), &r)
		}
	}
	return nil
}

// rest paces the rewrite: after each write it pauses for half as long as it worked.
func (w *rewriting) rest() error {
	if w.out.bytes > w.restedBytes {
		time.Sleep(min(time.Since(w.restedAt)/2, 50*time.Millisecond))
		w.restedAt, w.restedBytes = time.Now(), w.out.bytes
	}
	return w.ctx.Err()
}
