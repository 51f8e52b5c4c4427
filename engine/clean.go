package engine

import (
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/engine/internal/segment"
)

const (
	// MaxDeadAge is the longest that a full segment keeps dead data. A smaller
	// one keeps it for less, in proportion, since it costs less to rewrite.
	MaxDeadAge = time.Hour
	// storeIdleTime is how long a sealed store stays open after its last read.
	storeIdleTime = time.Minute
)

// Rule says what the compactor may do to a log.
type Rule struct {
	// FloorLimit is the highest floor that leaves the log's followers what they still need.
	FloorLimit         Index
	TombstoneRetention time.Duration
	// YoungFrom, unless it is 0, is the first entry whose records must not be compacted yet. They can still be erased.
	YoungFrom Index
	// PurgeNow says that the log's pending erasures must not wait for more.
	PurgeNow bool
}

// Cleaning describes one pass of the compactor.
type Cleaning struct {
	Now time.Time
	// Grace is how long a segment that is a quarter dead may wait, in case the rest dies too.
	Grace time.Duration
	// Rules has an entry for each log whose floor may rise or whose tombstones may go.
	Rules map[*Log]Rule
}

// compactor is one pass of Clean, whose goroutine owns it.
//
//  1. It drops or filters only entries at or below a log's compactLimit, and goes by the state on disk.
//  2. It alone removes segments, so it reads sealed ones with no lock and without retaining them.
//  3. Estimates decide only when a segment is rewritten, never what is kept.
type compactor struct {
	Cleaning
	ctx    context.Context
	engine *Engine
	nowMs  int64
	// keyChains is a cache. It is cleared whenever the segments may have changed.
	keyChains map[LogID]*keyChain
	// duePurges holds the logs whose purges should begin, and holdsErased the segments that purges need rewritten.
	duePurges   []*Log
	holdsErased map[*segment.Segment]bool
	// usageLifeMs is for how long this pass goes by a segment's last measurement.
	usageLifeMs int64
}

// Clean gives disk back: it raises floors, removes the segments with nothing
// live, and rewrites those that are wasteful, overdue or small, or hold erased records.
func (e *Engine) Clean(ctx context.Context, cleaning Cleaning) error {
	c := &compactor{Cleaning: cleaning, ctx: ctx, engine: e, nowMs: cleaning.Now.UnixMilli(), keyChains: map[LogID]*keyChain{}}
	c.holdsErased = map[*segment.Segment]bool{}
	e.pool.CloseIdleStores(storeIdleTime)
	// Removing comes first and again later: it needs no room, and a full disk may fail the steps between.
	steps := []func() error{
		c.findDueErasures,
		c.raiseFloors,
		c.removeDead,
		c.rollIfDue,
		c.countSuperseded,
		c.raiseFloors,
		c.removeDead,
		c.searchForErased,
		c.rewriteDue,
		c.finishPurges,
		e.space.RestoreBallast,
	}
	var firstFailure error
	for _, step := range steps {
		if err := errors.Join(ctx.Err(), e.Err()); err != nil {
			return err
		}
		clear(c.keyChains)
		err := step()
		if firstFailure == nil {
			firstFailure = err
		}
	}
	return firstFailure
}

// tombstoneCutoffMs returns the time up to which the log's tombstones may go. In a damaged log none
// may, since what cannot be read may hold a record that one of them deletes.
func (c *compactor) tombstoneCutoffMs(l *Log) int64 {
	rule, hasRule := c.Rules[l]
	if !hasRule || l.Damaged() {
		return 0
	}
	return c.nowMs - rule.TombstoneRetention.Milliseconds()
}

func (c *compactor) tombstonesDue(l *Log, x *segment.Extent) bool {
	return x.OldestTombstoneMs != 0 && x.OldestTombstoneMs <= c.tombstoneCutoffMs(l) && x.End <= l.heldBackFrom()
}

func (c *compactor) tooYoungToCompact(l *Log, x *segment.Extent) bool {
	youngFrom := c.Rules[l].YoungFrom
	return youngFrom > 0 && x.LastIndex >= youngFrom
}

// rollIfDue seals the active segment early when the compactor has work on it.
func (c *compactor) rollIfDue() error {
	if c.activeIsDue() {
		return c.engine.writer.rollAndSeal()
	}
	// A segment that is being sealed, perhaps by this pass's own commit, should not wait for the next pass.
	return c.engine.sealer.await()
}

func (c *compactor) activeIsDue() bool {
	e, w := c.engine, c.engine.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	s := w.active
	u := c.measure(s)
	// Its keys may supersede older records, which shows only once it is sealed.
	if s.Tables.Keys.Len() > 0 {
		u.stale = true
	}
	// What was written, and is neither indexed nor waiting to be, is dead: old state records above all.
	unindexedBytes := max(0, w.activeBytes-w.tailBytes-u.totalBytes)
	u.totalBytes += unindexedBytes
	u.deadBytes += unindexedBytes

	overdue := c.trackStaleness(s, u)
	if overdue || c.purgeAwaitsRoll(s) {
		return true
	}
	if u.deadBytes < MinSegmentBytes {
		return false
	}
	wasteful := c.trackWaste(s, u)
	return wasteful && u.liveBytes() < e.segmentBytes/4 && c.graceIsOver(s)
}

// removeDead removes the sealed segments in which nothing is needed.
func (c *compactor) removeDead() error {
	e := c.engine
	var dead []*segment.Segment
	for _, s := range e.sealedSegments() {
		e.mu.RLock()
		needed := c.needed(s)
		e.mu.RUnlock()
		if !needed {
			dead = append(dead, s)
		}
	}
	if len(dead) == 0 {
		return nil
	}
	err := e.replaceSegments(dead, nil, c.unhurried)
	if !errors.Is(err, ErrDiskFull) {
		return err
	}
	// Not even the catalogue fits, so the room for it must come from the dead segments themselves.
	for _, s := range dead {
		s.DiscardValues()
	}
	return e.replaceSegments(dead, nil, c.unhurried)
}

// unhurried reports that neither a stop nor a full disk is waiting for the pass.
func (c *compactor) unhurried() bool { return c.ctx.Err() == nil && c.engine.HasRoom(0) }
