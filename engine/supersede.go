package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// keyChain is the key tables of a compacted log's sealed extents, oldest first. The compactor owns it.
type keyChain struct {
	log LogID
	// segments has that of each extent.
	segments []*segment.Segment
	// tables has one for each extent, or nil where that is unreadable.
	tables []*index.Keys
	// complete is false if anything of the log is unreadable, so that a miss proves nothing.
	complete bool
	// obstacle is set if a table is unreadable only for now.
	obstacle error
	// stable is the offset from which open transactions hold records back.
	stable record.Offset
	// undecided has one for each extent, or is nil if the log has had no transaction.
	undecided []undecidedIn
}

// keyChain returns nil for a log that is gone.
func (c *compactor) keyChain(id LogID) *keyChain {
	chain, cached := c.keyChains[id]
	if !cached {
		chain = loadKeyChain(c.engine, id)
		c.keyChains[id] = chain
	}
	return chain
}

func loadKeyChain(e *Engine, id LogID) *keyChain {
	e.mu.RLock()
	l := e.logs[id]
	if l == nil {
		e.mu.RUnlock()
		return nil
	}
	chain := &keyChain{log: id, complete: !l.Damaged(), stable: l.heldBackFrom()}
	transactional := l.state.Transactional
	for _, x := range l.extents() {
		if x.Segment.IsSealed() && (x.Keys > 0 || transactional) {
			chain.segments = append(chain.segments, x.Segment)
		}
	}
	e.mu.RUnlock()

	chain.tables = make([]*index.Keys, len(chain.segments))
	for i, s := range chain.segments {
		tables, err := s.LoadTables()
		if err == nil {
			chain.tables[i] = &tables.Keys
		}
		chain.noteFailure(l, err)
	}
	if transactional {
		chain.loadUndecided(l)
	}
	return chain
}

func (c *keyChain) noteFailure(l *Log, err error) {
	if err == nil {
		return
	}
	c.complete = false
	if Temporary(err) {
		c.obstacle = err
	}
	_ = l.noteDamage(err)
}

func (c *keyChain) extentAt(place int) *segment.Extent { return c.segments[place].Extent(c.log) }

func (c *keyChain) nameAt(place int) extentName { return extentName{c.segments[place], c.log} }

// newestIn returns the key's newest row among the extents [from, to), and the place of the extent that has it.
func (c *keyChain) newestIn(hash Hash, from, to int) (key index.Key, place int, found bool) {
	for place = to - 1; place >= from; place-- {
		if c.tables[place] == nil {
			continue
		}
		key, found = c.findAt(place, hash)
		if found {
			return key, place, true
		}
	}
	return index.Key{}, 0, false
}

// supersession is what newer records have replaced in an extent.
type supersession struct {
	bytes int64
	// deleted says that a tombstone is among them.
	deleted bool
}

type extentName struct {
	segment *segment.Segment
	log     LogID
}

type supersessions map[extentName]supersession

func (all supersessions) add(x extentName, bytes int64, deleted bool) {
	s := all[x]
	s.bytes += bytes
	s.deleted = s.deleted || deleted
	all[x] = s
}

// countSuperseded counts, for each newly sealed segment, the older records that
// its keys supersede. The work follows the new keys, not the size of the log.
func (c *compactor) countSuperseded() error {
	var counted []*segment.Segment
	found := supersessions{}
	sealed := c.engine.sealedSegments()
	recount := c.segmentsToRecount()
	for _, s := range sealed {
		if !s.HasUncountedKeys() && !recount[s] {
			continue
		}
		// A segment is counted only once, so that waits for a table that can be read later.
		if err := c.countKeys(s, found); Temporary(err) {
			return err
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
		counted = append(counted, s)
	}
	c.noteHeldBack()
	if len(counted) == 0 {
		return nil
	}
	// The counts and the note that they were made reach the disk together.
	return c.engine.updateCatalogue(func() {
		for x, superseded := range found {
			x.segment.Supersede(x.log, superseded.bytes)
			x.segment.Deleted = x.segment.Deleted || superseded.deleted
		}
		for _, s := range counted {
			s.KeysCounted = true
		}
	})
}

func (c *compactor) countKeys(s *segment.Segment, found supersessions) error {
	tables, err := s.LoadTables()
	if err != nil {
		return err
	}
	// places caches where s comes in each log's chain.
	places := map[LogID]int{}
	for i := range tables.Keys.Len() {
		hash, storedLog, key := tables.Keys.At(i)
		log, undecided := segment.SplitKeyLog(storedLog)
		if countedBelow, held := c.engine.countedBelow[log]; s.KeysCounted && (!held || key.Offset < countedBelow) {
			continue
		}
		chain := c.keyChain(log)
		if chain == nil {
			continue
		}
		if chain.obstacle != nil {
			return chain.obstacle
		}
		place, cached := places[log]
		if !cached {
			place = slices.Index(chain.segments, s)
			places[log] = place
		}
		switch {
		case place < 0 || key.Offset >= chain.stable:
		case undecided >= 0 || s.KeysCounted:
			chain.countLate(hash, key, place, undecided, found)
		default:
			chain.countOlder(hash, key.Deleted, place, found)
		}
	}
	return nil
}

// countOlder counts what a key's record in the extent at that place supersedes before it.
func (c *keyChain) countOlder(hash Hash, deleted bool, place int, found supersessions) {
	older, place, exists := c.newestIn(hash, 0, place)
	if !exists {
		return
	}
	found.add(c.nameAt(place), older.StoredBytes, deleted)
	// The bytes of still older records are counted already, but a deletion concerns them too.
	for deleted {
		_, place, exists = c.newestIn(hash, 0, place)
		if !exists {
			return
		}
		found.add(c.nameAt(place), 1, true)
	}
}
