package engine

import (
	"errors"
	"slices"
)

// cheapRewriteBytes is the size below which a segment is rewritten for any gain at all.
const cheapRewriteBytes = 4 << 20

// usage is what the compactor would find in a segment.
type usage struct {
	total, dead int64
	// entries and tableRows are at most what a rewrite would carry over.
	entries, tableRows int
	// stale says that it holds users' data that should be gone, however little.
	stale bool
	// empty says that nothing in it is needed. It never rests on an estimate.
	empty bool
}

func (u usage) live() int64 { return max(0, u.total-u.dead) }

// measure needs the engine's lock.
func (p *pass) measure(s *segment) usage {
	u := usage{empty: true}
	if s.IndexLostBefore > 0 {
		u.empty = s.ReceiptsExpireMs <= p.nowMs
		for _, l := range p.engine.logs {
			u.empty = u.empty && (!l.indexLost || !l.hasGap())
		}
		return u
	}
	superseded := false
	for id, x := range s.extents {
		receipts := int64(x.receipts * receiptRowBytes)
		total := x.storedBytes + x.orphanBytes + receipts
		u.total += total
		l := p.engine.logs[id]
		if l == nil {
			u.dead, u.stale = u.dead+total, true
			continue
		}
		u.dead += x.orphanBytes
		u.stale = u.stale || x.orphanBytes > 0 && x.firstOrphan <= l.saved.Floor
		if x.receiptsExpireMs <= p.nowMs {
			u.dead += receipts
		} else {
			u.empty, u.tableRows = false, u.tableRows+x.receipts
		}
		if x.entries == 0 {
			continue
		}
		dead, stale := l.deadBytes(x)
		u.empty = u.empty && dead == x.storedBytes
		if l.state.Kind == Compacted && x.lastIndex <= l.saved.Floor {
			dead = min(x.storedBytes, dead+s.Superseded[id])
			stale, superseded = stale || p.tombstonesDue(l, x), superseded || s.Superseded[id] > 0
		}
		u.dead, u.stale = u.dead+dead, u.stale || stale
		kept := float64(x.storedBytes-dead) / float64(x.storedBytes)
		u.entries += int(kept * float64(x.entries))
		u.tableRows += int(kept * float64(x.keys))
	}
	// Records that were only replaced wait until their segment is wasteful. If they
	// had a deadline too, scattered updates would rewrite a whole topic again and again.
	u.stale = u.stale || superseded && (s.Deleted || u.live() < cheapRewriteBytes)
	return u
}

// compactLimit is the index up to which the compactor may drop or filter the log's entries.
func (l *Log) compactLimit() Index {
	if l.state.Kind == Internal {
		return min(l.saved.Floor, l.checkpoint)
	}
	return l.saved.Floor
}

// deadBytes counts the extent's entries that are wholly below both the cut and the start.
func (l *Log) deadBytes(x *extent) (dead int64, stale bool) {
	cut, start := l.compactLimit(), l.saved.Start
	switch {
	case l.importing || x.firstIndex > cut:
		return 0, false
	case l.state.Kind == Internal:
		return x.storedThrough(cut), true
	case x.lastIndex <= cut && (x.end <= start || x.base == x.end):
		return x.storedBytes, x.end > x.base
	case x.base >= start:
		return 0, false
	}
	all, err := x.loadRows()
	if err != nil {
		return 0, false
	}
	first := all.search(func(w row) bool { return w.index > cut || w.end > start })
	size, dead := all.before(first)
	return dead, size > 0 || all.at(first).index <= cut && all.at(first).base < start
}

// storedThrough returns the bytes of the extent's entries up to index.
func (x *extent) storedThrough(index Index) int64 {
	if x.lastIndex <= index {
		return x.storedBytes
	}
	if x.firstIndex > index {
		return 0
	}
	all, _ := x.loadRows() // unreadable rows count as live
	_, stored := all.before(all.search(func(w row) bool { return w.index > index }))
	return stored
}

// wasteful reports whether over a quarter of the segment is dead, and notes since when.
func (p *pass) wasteful(s *segment, u usage) bool {
	if 4*u.dead <= u.total {
		s.wastefulSinceMs = 0
		return false
	}
	if s.wastefulSinceMs == 0 || s.wastefulSinceMs > p.nowMs {
		s.wastefulSinceMs = p.nowMs
	}
	return true
}

// lasted reports whether the segment has been wasteful for most of the grace; passes do not come on the dot.
func (p *pass) lasted(s *segment) bool {
	return p.nowMs-s.wastefulSinceMs >= p.Grace.Milliseconds()*3/4
}

// overdue reports whether a stale segment has waited long enough for its size. It needs the engine's write lock.
func (p *pass) overdue(s *segment, u usage) bool {
	if s.DeadSinceMs == 0 || s.DeadSinceMs > p.nowMs {
		s.DeadSinceMs = p.nowMs
	}
	share := min(1, float64(u.live())/DefaultSegmentBytes)
	// Under a second's wait is no wait, so a small store is clean after one pass.
	return p.nowMs-s.DeadSinceMs+1000 >= int64(share*float64(MaxDeadAge.Milliseconds()))
}

// candidate is a segment that could be part of a rewrite.
type candidate struct {
	segment *segment
	usage
	due bool
}

// minMerge is the fewest small segments that are worth merging for no other reason.
const minMerge = 4

// rewriteDue goes from old to new, so a tombstone's turn comes after the records that it deletes.
func (p *pass) rewriteDue() (failure error) {
	e := p.engine
	var run []candidate
	var sum usage
	finish := func() {
		if chosen := worthwhile(run); len(chosen) > 0 && p.ctx.Err() == nil {
			failure = errors.Join(failure, p.rewrite(chosen))
		}
		run, sum = nil, usage{}
	}
	for _, s := range p.sealed() {
		e.mu.Lock()
		c := candidate{segment: s, usage: p.measure(s)}
		wasteful := p.wasteful(s, c.usage)
		c.due = c.stale && p.overdue(s, c.usage) || wasteful && (4*c.dead >= 3*c.total || p.lasted(s))
		e.mu.Unlock()
		uncounted := !s.KeysCounted && s.index.sections[2] > 0
		if s.IndexLostBefore > 0 || s.retryAtMs > p.nowMs || uncounted || !c.due && c.live() >= e.segmentBytes/4 {
			finish()
			continue
		}
		if sum.total+c.live() > e.segmentBytes || sum.entries+c.entries > 2*maxSegmentEntries ||
			sum.tableRows+c.tableRows > maxSegmentTableRows {
			finish()
		}
		run = append(run, c)
		sum = usage{total: sum.total + c.live(), entries: sum.entries + c.entries, tableRows: sum.tableRows + c.tableRows}
	}
	finish()
	return failure
}

// worthwhile trims a run of neighbours to the part to rewrite. One that is not
// due joins only if the others outweigh it, so a byte is merged a logarithmic number of times.
func worthwhile(run []candidate) []candidate {
	const trifle = 64 << 10
	var live int64
	for _, c := range run {
		live += c.live()
	}
	heavy := func(c candidate) bool { return !c.due && 2*c.live() > live+trifle }
	for len(run) > 0 {
		if first, last := run[0], run[len(run)-1]; heavy(first) {
			run, live = run[1:], live-first.live()
		} else if heavy(last) {
			run, live = run[:len(run)-1], live-last.live()
		} else {
			break
		}
	}
	if len(run) >= minMerge || slices.ContainsFunc(run, func(c candidate) bool { return c.due }) {
		return run
	}
	return nil
}
