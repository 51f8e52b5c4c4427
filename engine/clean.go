package engine

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// MaxDeadAge is the longest that a full segment keeps dead data. A smaller
	// one keeps it for less, in proportion, since it costs less to rewrite.
	MaxDeadAge = time.Hour
	// damagedRetry is how long the compactor leaves a segment alone after it failed to read it.
	damagedRetry = 10 * time.Minute
	idleStore    = time.Minute
)

// Rule says what the compactor may do to a log.
type Rule struct {
	// FloorLimit is the highest floor that leaves the log's followers what they still need.
	FloorLimit         Index
	TombstoneRetention time.Duration
}

// Cleaning describes one pass of the compactor.
type Cleaning struct {
	Now time.Time
	// Grace is how long a segment that is a quarter dead may wait, in case the rest dies too.
	Grace time.Duration
	// Rules has an entry for each log whose floor may rise or whose tombstones may go.
	Rules map[*Log]Rule
}

// pass is the state of one Clean.
type pass struct {
	Cleaning
	ctx    context.Context
	engine *Engine
	nowMs  int64
	chains map[LogID]*keyChain
}

// Clean gives disk back: it raises floors, removes the segments with nothing
// live, and rewrites those that are wasteful, overdue or small.
func (e *Engine) Clean(ctx context.Context, c Cleaning) error {
	p := &pass{Cleaning: c, ctx: ctx, engine: e, nowMs: c.Now.UnixMilli()}
	e.openStores.closeIdle(idleStore)
	// Removing comes first and last: it needs no room, and a full disk may fail the steps between.
	var failure error
	for _, step := range []func() error{
		p.raiseFloors, p.removeDead, p.rollIfDue, p.countSuperseded, p.raiseFloors, p.removeDead, p.rewriteDue, e.space.restoreBallast,
	} {
		p.chains = map[LogID]*keyChain{}
		if err := errors.Join(ctx.Err(), e.Err()); err != nil {
			return err
		}
		if err := step(); failure == nil {
			failure = err
		}
	}
	return failure
}

func (p *pass) sealed() []*segment {
	p.engine.mu.RLock()
	defer p.engine.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(p.engine.segments), func(s *segment) bool { return s.Phase != phaseSealed })
}

// chain returns nil for a log that is gone.
func (p *pass) chain(id LogID) *keyChain {
	chain, ok := p.chains[id]
	if !ok {
		p.engine.mu.RLock()
		l := p.engine.logs[id]
		p.engine.mu.RUnlock()
		if l != nil {
			chain = l.keyChain()
		}
		p.chains[id] = chain
	}
	return chain
}

// tombstoneCutoff returns the time before which the log's tombstones may go.
func (p *pass) tombstoneCutoff(l *Log) int64 {
	if rule, ok := p.Rules[l]; ok && !l.Damaged() {
		return p.nowMs - rule.TombstoneRetention.Milliseconds()
	}
	return 0
}

func (p *pass) tombstonesDue(l *Log, x *extent) bool {
	return x.oldestTombstoneMs != 0 && x.oldestTombstoneMs <= p.tombstoneCutoff(l)
}

// raiseFloors takes from Raft the entries that the compactor has work on, and saves floors and starts.
func (p *pass) raiseFloors() error {
	e := p.engine
	type floor struct {
		index Index
		term  uint64
	}
	floors := map[*Log]floor{}
	for l, rule := range p.Rules {
		e.mu.RLock()
		if index := min(p.wantedFloor(l), rule.FloorLimit, l.state.Applied); index > l.state.Floor && !l.dropped {
			if term, err := l.term(index); err == nil {
				floors[l] = floor{index, term}
			}
		}
		e.mu.RUnlock()
	}
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	var updates []Update
	for _, l := range e.logs {
		if f, ok := floors[l]; ok {
			updates = append(updates, Update{Log: l, edit: func(s *State) {
				s.Floor, s.FloorTerm, s.needsCheckpoint = f.index, f.term, s.Kind == Internal
			}})
		} else if l.state.Start != l.saved.Start && !l.importing {
			updates = append(updates, Update{Log: l})
		}
	}
	_, err := e.commit(updates)
	return err
}

func (p *pass) wantedFloor(l *Log) (floor Index) {
	if l.state.Kind == Internal {
		return l.checkpoint
	}
	if l.indexLost && len(l.gaps("")) == 0 {
		// The unreadable segment's records have expired, and only its entries' indexes keep it.
		return l.state.Applied
	}
	start := l.state.Start
	for _, x := range l.extents {
		switch {
		case start > 0 && x.end <= start, x.segment.Superseded[l.id] > 0 && x.segment.Phase == phaseSealed, p.tombstonesDue(l, x):
			floor = x.lastIndex
		case x.base < start:
			if all, err := x.loadRows(); err == nil {
				floor = all.at(all.search(func(w row) bool { return w.base >= start && w.end > start }) - 1).index
			}
		}
	}
	return floor
}

// rollIfDue seals the active segment early when the compactor has work on it.
func (p *pass) rollIfDue() error {
	e := p.engine
	e.writeMu.Lock()
	// Unapplied entries are not dead, and a roll would only copy them.
	s, written := e.active, e.activeBytes-e.tailBytes
	e.mu.Lock()
	u := p.measure(s)
	// Its keys may supersede older records, which shows only once it is sealed.
	u.stale = u.stale || s.tables.keys.len() > 0
	// Idle members' heartbeats and the like leave only state records.
	u.total, u.dead = max(u.total, written), u.dead+max(0, written-u.total)
	due := u.stale && p.overdue(s, u) || u.dead >= MinSegmentBytes && p.wasteful(s, u) && u.live() < e.segmentBytes/4 && p.lasted(s)
	e.mu.Unlock()
	e.writeMu.Unlock()
	if !due {
		// A segment that is being sealed, perhaps by this pass's own commit, should not wait for the next pass.
		return e.awaitSeal()
	}
	return e.rollNow()
}

func (p *pass) removeDead() error {
	e := p.engine
	var dead []*segment
	for _, s := range p.sealed() {
		e.mu.RLock()
		if p.measure(s).empty {
			dead = append(dead, s)
		}
		e.mu.RUnlock()
	}
	if len(dead) == 0 {
		return nil
	}
	err := e.replace(dead, nil, p.unhurried)
	if !errors.Is(err, ErrDiskFull) {
		return err
	}
	// Not even the catalogue fits, so the room for it must come from the dead segments themselves.
	for _, s := range dead {
		s.discardValues()
	}
	return e.replace(dead, nil, p.unhurried)
}

// unhurried reports that neither a stop nor a full disk is waiting for the pass.
func (p *pass) unhurried() bool { return p.ctx.Err() == nil && p.engine.HasRoom(0) }

// replace puts a new segment, if there is one, in the place of old ones, and then removes their files.
func (e *Engine) replace(old []*segment, with *segment, gently func() bool) error {
	if err := e.updateCatalogue(func() {
		at := slices.Index(e.segments, old[0])
		e.segments = slices.DeleteFunc(e.segments, func(s *segment) bool { return slices.Contains(old, s) })
		if with != nil {
			e.segments = slices.Insert(e.segments, at, with)
		}
		e.linkExtents()
		for _, l := range e.logs {
			l.indexLost = l.indexLost && e.mayHide(l)
		}
	}); err != nil {
		if with != nil && Temporary(err) {
			with.release()
		}
		return err
	}
	for _, s := range old {
		s.removed.Store(true)
		s.releaseGently(gently)
		e.step("segment removed")
	}
	return nil
}
