package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// keyFilter is key compaction: it says which records of one extent a rewrite keeps.
//
//  1. A record goes only if a newer one of its key is known.
//  2. A tombstone goes only when it is old enough and no record of its key can be left before it. So a deleted key never comes back.
type keyFilter struct {
	engine *Engine
	chain  *keyChain
	// place is the extent's in the chain, and firstRewritten that of the first extent in the same rewrite.
	place, firstRewritten int
	start                 record.Offset
	tombstoneCutoffMs     int64
	// outcomes has those of the transactions that it has met. They are at most as many as the extent has spans.
	outcomes map[record.Offset]outcome
}

// newKeyFilter returns nil if the log has been dropped meanwhile.
func (w *rewriter) newKeyFilter(x *segment.Extent, limits logLimits) (*keyFilter, error) {
	c := w.compactor
	chain := c.keyChain(x.Log)
	if chain == nil {
		return nil, nil
	}
	if chain.obstacle != nil {
		return nil, chain.obstacle
	}
	place := slices.Index(chain.segments, x.Segment)
	if place < 0 {
		return nil, nil
	}
	inRewrite := func(s *segment.Segment) bool { return slices.Contains(w.old, s) }
	return &keyFilter{
		engine:            c.engine,
		chain:             chain,
		place:             place,
		firstRewritten:    slices.IndexFunc(chain.segments, inRewrite),
		start:             limits.start,
		tombstoneCutoffMs: c.tombstoneCutoffMs(limits.log),
	}, nil
}

func (f *keyFilter) keeps(b *Batch, r *record.Record) bool {
	hash := HashOf(r.Key)
	newest, _, found := f.chain.newestIn(hash, f.place, len(f.chain.segments))
	if found && newest.Offset > r.Offset {
		return false
	}
	if r.Kind != record.Tombstone || b.AppendedAtMs > f.tombstoneCutoffMs || !f.chain.complete {
		return true
	}
	// A record that is held back hides its key's others in the same extent, so older ones may have been kept.
	if f.chain.extentAt(f.place).End > f.chain.stable {
		return true
	}
	// Older records within this rewrite go with it, so only the segments before it matter.
	older, place, found := f.chain.newestIn(hash, 0, f.firstRewritten)
	if !found || older.Offset < f.start {
		return false
	}
	f.makeOverdue(f.chain.segments[place])
	return true
}

// makeOverdue has the next pass rewrite a segment that holds a deleted record, since its tombstone waits for that.
func (f *keyFilter) makeOverdue(s *segment.Segment) {
	f.engine.mu.Lock()
	defer f.engine.mu.Unlock()
	s.Supersede(f.chain.log, 1)
	s.Deleted = true
	s.DeadSinceMs = 1
}
