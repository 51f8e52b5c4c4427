package engine

import (
	"errors"
	"math"
	"slices"

	"github.com/brocklog/brock/engine/internal/segment"
)

// maxSearchBytes bounds the segments that one pass searches, and so those that it rewrites
// for erasures, since retention must not wait long for the next pass.
const maxSearchBytes = 1 << 30

// purge takes the records of a log's oldest pending erasures off the disk. It may take many passes,
// and begins again after a restart. The compactor owns it.
//
//  1. It begins once the entries up to through are all sealed and at or below the floor. So from then on, any rewrite
//     of a segment drops the erased records, and only the segments that were there at the beginning can have any.
//  2. It ends once each of those is gone, or has been searched in vain.
type purge struct {
	// through is the entry of the last erasure that it serves.
	through Index
	// segments holds those that remain, and for each whether it is known to need a rewrite.
	segments map[*segment.Segment]bool
}

// erasureIsDue reports whether a purge of the log should begin. It waits as long as dead data in the
// same segments would, so that many erasures share one rewrite. It needs the engine's mu.
func (c *compactor) erasureIsDue(l *Log) bool {
	rule, hasRule := c.Rules[l]
	if !hasRule || l.erasures == nil || l.erasures.lost || l.purge != nil {
		return false
	}
	var bytes int64
	for _, s := range l.segments {
		bytes += s.StoredBytes()
		if bytes >= DefaultSegmentBytes {
			break
		}
	}
	oldestMs := l.erasures.inOrder[0].AtMs
	// A clock that was set back must not put the purge off.
	return rule.PurgeNow || oldestMs > c.nowMs+clockSlackMs || waitIsOver(c.nowMs-oldestMs, bytes)
}

// clockSlackMs is how far ahead of this node's clock a leader's may be.
const clockSlackMs = 60_000

// findDueErasures notes the logs whose purges should begin in this pass.
func (c *compactor) findDueErasures() error {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	for l := range c.Rules {
		if !l.dropped && c.erasureIsDue(l) {
			c.duePurges = append(c.duePurges, l)
		}
	}
	return nil
}

// floorForErasures returns the floor that the log's pending erasures want, or 0. Once any purge is
// due they all do, so that one rewrite of a segment serves every log in it. It needs the engine's mu.
func (c *compactor) floorForErasures(l *Log) Index {
	pending := l.erasures.between(0, math.MaxUint64)
	if len(c.duePurges) == 0 || len(pending) == 0 {
		return 0
	}
	return pending[len(pending)-1].index
}

// purgeAwaitsRoll reports whether a purge is due that only the active segment holds up. It needs the engine's mu.
func (c *compactor) purgeAwaitsRoll(active *segment.Segment) bool {
	return slices.ContainsFunc(c.duePurges, func(l *Log) bool {
		x := active.Extent(l.id)
		return x != nil && len(l.erasures.between(x.FirstIndex, l.saved.Floor)) > 0
	})
}

// searchForErased begins the purges that are due, and finds segments that the purges need rewritten.
func (c *compactor) searchForErased() (failure error) {
	purging := c.beginPurges()
	if len(purging) == 0 {
		return nil
	}
	var searchedBytes int64
	for _, s := range c.engine.sealedSegments() {
		searched := false
		for _, l := range purging {
			known, remains := l.purge.segments[s]
			if remains && !known && searchedBytes < maxSearchBytes && c.ctx.Err() == nil {
				failure = errors.Join(failure, c.search(l, s))
				searched = true
			}
			c.holdsErased[s] = c.holdsErased[s] || l.purge.segments[s]
		}
		if searched {
			searchedBytes += s.StoredBytes()
		}
	}
	return failure
}

// beginPurges returns the logs that have a purge under way.
func (c *compactor) beginPurges() (purging []*Log) {
	e := c.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, l := range c.duePurges {
		if !l.dropped {
			l.purge = l.newPurge()
		}
	}
	for _, l := range e.logs {
		if l.purge != nil {
			purging = append(purging, l)
		}
	}
	return purging
}

// newPurge returns nil if no erasure is ready for one. It needs the engine's mu.
func (l *Log) newPurge() *purge {
	limit := l.saved.Floor
	for _, x := range l.extentsBackward() {
		if x.Segment.IsSealed() {
			break
		}
		limit = min(limit, x.FirstIndex-1)
	}
	ready := l.erasures.between(0, limit)
	if len(ready) == 0 {
		return nil
	}
	p := &purge{through: ready[len(ready)-1].index, segments: map[*segment.Segment]bool{}}
	for _, s := range l.engine.segments {
		if s.MayHide(l.id) || p.concerns(s.Extent(l.id)) {
			p.segments[s] = false
		}
	}
	return p
}

// concerns reports whether the extent, which may be nil, has entries from before the purge's last erasure.
func (p *purge) concerns(x *segment.Extent) bool {
	if x == nil {
		return false
	}
	return (x.Entries > 0 && x.FirstIndex <= p.through) || (x.OrphanBytes > 0 && x.FirstOrphan <= p.through)
}

// search decides whether the log's purge needs the segment rewritten. A damaged one stays undecided.
func (c *compactor) search(l *Log, s *segment.Segment) error {
	if s.IndexLost() || s.RetryAtMs > c.nowMs {
		return nil
	}
	c.engine.mu.RLock()
	erased, exact := l.erasures, s.Exact
	c.engine.mu.RUnlock()

	// Entries that have no row cannot be searched.
	x := s.Extent(l.id)
	found := !exact || x.OrphanBytes > 0
	var err error
	if !found {
		found, err = holdsErased(x, erased, l.purge.through)
	}
	switch {
	case err != nil:
		c.backOffIfDamaged(s, err)
		return l.noteDamage(err)
	case found:
		l.purge.segments[s] = true
	default:
		delete(l.purge.segments, s)
	}
	return nil
}

// holdsErased reports whether a batch of the extent, up to that entry, has an erased record.
func holdsErased(x *segment.Extent, erased *erasures, through Index) (found bool, err error) {
	rows, err := x.LoadRows()
	for i := 0; i < rows.Len() && err == nil && !found; i++ {
		row := rows.At(i)
		if row.Index > through || !row.HasRecords() {
			continue
		}
		err = x.Segment.ReadBatch(x.Log, row, func(_ Entry, b *Batch) error {
			found = erased.hidesAnyOf(b)
			return nil
		})
	}
	return found, err
}

// noteReplacedIn says that Raft replaces entries in the active segment, whose bytes stay in its store. It takes mu.
func (e *Engine) noteReplacedIn(active *segment.Segment) {
	e.mu.Lock()
	defer e.mu.Unlock()
	active.Exact = false
}

// finishPurges durably forgets the erasures whose records are gone.
func (c *compactor) finishPurges() error {
	e := c.engine
	finished := e.finishedPurges()
	if len(finished) == 0 {
		return nil
	}
	updates := make([]Update, len(finished))
	e.mu.RLock()
	for i, l := range finished {
		through := l.purge.through
		count := len(l.erasures.between(0, through))
		updates[i] = Update{Log: l, edit: func(s *State) {
			s.erasure.pending -= count
			s.erasure.after = through
		}}
	}
	e.mu.RUnlock()
	if _, err := e.Commit(updates); err != nil {
		return err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, l := range finished {
		rest := l.erasures.between(l.purge.through+1, math.MaxUint64)
		l.erasures = nil
		if len(rest) > 0 {
			l.erasures = newErasures(rest)
		}
		l.purge = nil
	}
	return nil
}

func (e *Engine) finishedPurges() (finished []*Log) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, l := range e.logs {
		if l.purge == nil {
			continue
		}
		remains := func(s *segment.Segment) bool {
			_, found := l.purge.segments[s]
			return found
		}
		if !slices.ContainsFunc(e.segments, remains) {
			finished = append(finished, l)
		}
	}
	return finished
}
