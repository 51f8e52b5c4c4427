package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/index"
)

// compactLimit is the index up to which the compactor may drop or filter the log's entries: Raft
// reads only above the floor, and an internal log's replay only above its checkpoint. It needs the engine's mu.
func (l *Log) compactLimit() Index {
	if l.state.Kind == Internal {
		return min(l.saved.Floor, l.checkpoint)
	}
	return l.saved.Floor
}

// floor is an index, and the term that Raft must still be able to ask of it.
type floor struct {
	index Index
	term  uint64
}

// raiseFloors takes from Raft the entries that the compactor has work on. It also saves each
// start that has risen, since the compactor goes by what is on disk.
func (c *compactor) raiseFloors() error {
	floors := map[*Log]floor{}
	for l, rule := range c.Rules {
		if f, higher := c.nextFloor(l, rule); higher {
			floors[l] = f
		}
	}

	w := c.engine.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	var updates []Update
	c.engine.mu.RLock()
	for _, l := range c.engine.logs {
		if f, raised := floors[l]; raised {
			updates = append(updates, Update{Log: l, edit: f.setIn})
		} else if (l.state.Start != l.saved.Start || l.stableOffsetUnsaved()) && !l.importing {
			updates = append(updates, Update{Log: l})
		}
	}
	c.engine.mu.RUnlock()
	_, err := w.commit(updates)
	return err
}

func (f floor) setIn(s *State) {
	s.Floor = f.index
	s.FloorTerm = f.term
	s.needsCheckpoint = s.Kind == Internal
}

// nextFloor never passes what the log's followers need, or what is applied.
func (c *compactor) nextFloor(l *Log, rule Rule) (f floor, higher bool) {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	wanted := c.wantedFloor(l)
	if rule.YoungFrom > 0 {
		wanted = min(wanted, rule.YoungFrom-1)
	}
	at := min(max(wanted, c.floorForErasures(l)), rule.FloorLimit, l.state.Applied)
	if l.dropped || at <= l.state.Floor {
		return floor{}, false
	}
	term, err := l.term(at)
	return floor{index: at, term: term}, err == nil
}

// wantedFloor returns the last entry that the compactor has work on.
func (c *compactor) wantedFloor(l *Log) (wanted Index) {
	if l.state.Kind == Internal {
		return l.checkpoint
	}
	if l.indexLost && len(l.offsetGaps()) == 0 {
		// The unreadable segment's records have expired, and only its entries' indexes keep it.
		return l.state.Applied
	}
	wanted = l.lastTrimmedIndex()
	if l.state.Kind.Compacts() {
		wanted = max(wanted, c.lastCompactableIndex(l))
	}
	return wanted
}

// lastTrimmedIndex returns the last entry that the start has passed or cut into, or 0.
func (l *Log) lastTrimmedIndex() (last Index) {
	start := l.state.Start
	if start == 0 {
		return 0
	}
	place := l.placeAfter(start)
	if place > 0 {
		last = l.extentAt(place - 1).LastIndex
	}
	if place == len(l.segments) {
		return last
	}
	x := l.extentAt(place)
	if x.Base >= start {
		return last
	}
	rows, err := x.LoadRows()
	if err != nil {
		return last
	}
	firstUntouched := rows.Search(func(row index.Row) bool { return row.Base >= start && row.End > start })
	return rows.At(firstUntouched - 1).Index
}

// lastCompactableIndex returns the end of the last extent with superseded records or tombstones that are due, or 0.
func (c *compactor) lastCompactableIndex(l *Log) Index {
	cutoffMs := c.tombstoneCutoffMs(l)
	for _, s := range slices.Backward(l.segments) {
		superseded := s.IsSealed() && s.Superseded[l.id] > 0
		if !superseded && !s.MayHaveTombstoneBy(cutoffMs) {
			continue
		}
		x, _ := s.FindExtent(l.id)
		if superseded || c.tombstonesDue(l, &x) {
			return x.LastIndex
		}
	}
	return 0
}
