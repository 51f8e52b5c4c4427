package engine

import "slices"

// keyChain is the key tables of a compacted log's sealed extents, oldest
// first. Only the compactor removes segments, so it reads them with no lock.
type keyChain struct {
	extents []*extent
	tables  []*table
	// whole is false if a table is unreadable, so that a miss proves nothing.
	whole bool
	// obstacle is set if that is only for now.
	obstacle error
}

func (l *Log) keyChain() *keyChain {
	l.engine.mu.RLock()
	c := &keyChain{whole: !l.Damaged()}
	for _, x := range l.extents {
		if x.segment.Phase == phaseSealed && x.keys > 0 {
			c.extents = append(c.extents, x)
		}
	}
	l.engine.mu.RUnlock()
	for _, x := range c.extents {
		t, err := x.segment.loadTables()
		if Temporary(err) {
			c.obstacle = err
		}
		if l.noteDamage(err) != nil {
			t, c.whole = &tables{keys: table{width: keyRowBytes}}, false
		}
		c.tables = append(c.tables, &t.keys)
	}
	return c
}

// newestIn returns the key's newest row among the extents [from, to), and which extent has it.
func (c *keyChain) newestIn(k tableKey, from, to int) (slot []byte, at int) {
	for at = to - 1; at >= from; at-- {
		if slot = c.tables[at].find(k); slot != nil {
			return slot, at
		}
	}
	return nil, -1
}

// supersession is what newer records have superseded in an extent.
type supersession struct {
	bytes   int64
	deleted bool
}

func (d supersession) plus(bytes int64, deleted bool) supersession {
	return supersession{d.bytes + bytes, d.deleted || deleted}
}

// countSuperseded counts, for each newly sealed segment, the older records that its keys
// supersede. The work follows the new keys, not the size of the log.
func (p *pass) countSuperseded() error {
	e := p.engine
	var charged []*segment
	superseded := map[*extent]supersession{}
	for _, s := range p.sealed() {
		if s.KeysCounted {
			continue
		}
		if len(s.extents) > 0 && s.index.sections[2] > 0 {
			t, err := s.loadTables()
			if err == nil {
				err = p.countKeys(s, &t.keys, superseded)
			}
			// A segment is counted only once, so that waits for a table that can be read later.
			if Temporary(err) {
				return err
			}
			charged = append(charged, s)
		}
		if err := p.ctx.Err(); err != nil {
			return err
		}
	}
	if len(charged) == 0 {
		return nil
	}
	return e.updateCatalogue(func() {
		for x, d := range superseded {
			x.segment.supersede(x.log, d.bytes)
			x.segment.Deleted = x.segment.Deleted || d.deleted
		}
		for _, s := range charged {
			s.KeysCounted = true
		}
	})
}

func (p *pass) countKeys(s *segment, keys *table, superseded map[*extent]supersession) error {
	places := map[LogID]int{}
	for i := range keys.len() {
		row := keys.row(i)
		id := tableRowLog(row)
		chain := p.chain(id)
		if chain == nil {
			continue
		}
		if chain.obstacle != nil {
			return chain.obstacle
		}
		place, ok := places[id]
		if !ok {
			place = slices.Index(chain.extents, s.extents[id])
			places[id] = place
		}
		deleted := keyDeleted(row[len(tableKey{}):])
		slot, at := chain.newestIn(tableKey(row), 0, place)
		if slot != nil {
			superseded[chain.extents[at]] = superseded[chain.extents[at]].plus(keyBytes(slot), deleted)
		}
		// The bytes of still older records are counted already, but a deletion concerns them too.
		for deleted && slot != nil {
			if slot, at = chain.newestIn(tableKey(row), 0, at); slot != nil {
				superseded[chain.extents[at]] = superseded[chain.extents[at]].plus(1, true)
			}
		}
	}
	return nil
}
