package groups

import (
	"maps"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
)

// snapshot is the whole state. Equal states give equal bytes.
func (s *state) snapshot() []byte {
	version := uint64(firstFormat)
	if s.hasTail() {
		version = kafkaFormat
	}
	for _, g := range s.groups {
		if g.kafka != nil {
			version = kafkaFormat
		}
	}
	return encode(func(c *codec) {
		c.w.Uint(version)
		s.code(c, version)
	})
}

func restore(snapshot []byte) (*state, error) {
	version, b, err := splitVersion(snapshot)
	if err != nil {
		return nil, err
	}
	s := newState()
	err = decode(b, func(c *codec) { s.code(c, version) })
	if err != nil {
		return nil, err
	}
	return s, nil
}

// names lists the groups in order.
func (s *state) names() []string { return slices.Sorted(maps.Keys(s.groups)) }

func (s *state) code(c *codec, version uint64) {
	c.uint(&s.index)
	c.signed(&s.nowMs)
	names := s.names()
	list(c, &names, func(c *codec, name *string) {
		text(c, name)
		if !c.reading {
			codeGroup(c, s.groups[*name], version)
			return
		}
		c.require(s.groups[*name] == nil)
		g := s.ensureGroup(*name)
		codeGroup(c, g, version)
		if !c.failed() {
			s.derive(g)
			c.require(g.isWellFormed())
		}
	})
	s.codeLedger(c)
	if version >= kafkaFormat {
		s.codeTail(c)
	}
}

func (s *state) hasTail() bool { return !s.txns.isEmpty() || len(s.ledger.notes) > 0 }

// codeTail is the end of a snapshot of format 2, which is left out if there is nothing in it.
func (s *state) codeTail(c *codec) {
	isPresent := s.hasTail()
	if c.reading {
		isPresent = len(c.r.B) > 0
	}
	if !isPresent {
		return
	}
	s.txns.code(c)
	for _, t := range s.ledger.unfinished {
		notes := s.ledger.notes[t.index]
		list(c, &notes, codeOffsetNote)
		if c.reading && len(notes) > 0 {
			s.ledger.notes[t.index] = notes
		}
	}
}

func (s *state) codeLedger(c *codec) {
	var lastIndex uint64
	list(c, &s.ledger.unfinished, pointee(func(c *codec, t *transaction) {
		c.uint(&t.index)
		c.require(lastIndex < t.index && t.index <= s.index)
		lastIndex = t.index
		optional(c, &t.idempotency, codeIdempotency)
		codeOutputs(c, &t.outputs)
	}))
	// A read goes to a copy, since addReceipt is what fills the ledger.
	finished := s.ledger.finished
	list(c, &finished, pointee(func(c *codec, r *receipt) {
		codeIdempotency(c, &r.Idempotency)
		c.signed(&r.atMs)
		list(c, &r.stored, codeStored)
		if c.reading {
			s.ledger.addReceipt(r)
		}
	}))
}

func codeGroup(c *codec, g *group, version uint64) {
	if version >= kafkaFormat {
		optional(c, &g.kafka, codeKafkaPart)
	}
	natural(c, &g.rebalances)
	list(c, &g.members, pointee(func(c *codec, m *member) {
		text(c, &m.name)
		list(c, &m.topics, text)
		natural(c, &m.sessionTimeout)
		natural(c, &m.processingTimeout)
		c.uint(&m.session)
		c.uint(&m.newestSession)
		c.uint(&m.lastPoll)
	}))
	list(c, &g.topics, pointee(func(c *codec, t *topic) {
		text(c, &t.id)
		text(c, &t.name)
		c.bool(&t.started)
		list(c, &t.partitions, pointee(func(c *codec, p *partition) {
			natural(c, &p.offset)
			c.bool(&p.committed)
			text(c, &p.metadata)
			codeMemberRef(c, g, &p.owner)
			if p.owner != nil {
				codeMemberRef(c, g, &p.target)
				c.uint(&p.epoch)
				natural(c, &p.previousOffset)
				c.uint(&p.movingSince)
				c.signed(&p.movingSinceMs)
			}
			c.require((p.owner != p.target) == p.isMoving())
		}))
		c.require(len(t.partitions) >= 1 && len(t.partitions) <= meta.MaxPartitions)
	}))
}

// codeMemberRef stores a member as its rank plus one, and none as zero.
func codeMemberRef(c *codec, g *group, m **member) {
	ref := 0
	if *m != nil {
		ref = (*m).rank + 1
	}
	natural(c, &ref)
	c.require(ref <= len(g.members))
	if c.reading && ref > 0 && !c.failed() {
		*m = g.members[ref-1]
	}
}

// derive works out what a snapshot leaves out of a group that was just read.
func (s *state) derive(g *group) {
	for _, t := range g.topics {
		g.byID[t.id] = t
		s.bytes += t.bytes()
		for i, p := range t.partitions {
			p.topic = t
			p.index = i
		}
	}
	s.members += len(g.members)
	s.bytes += g.kafkaBytes()
	g.reindex()
}

// isWellFormed checks the order that searches rely on, and that no topic is there twice.
func (g *group) isWellFormed() bool {
	for i, m := range g.members {
		if i > 0 && g.members[i-1].name >= m.name {
			return false
		}
		if !slices.IsSorted(m.topics) {
			return false
		}
	}
	return len(g.byID) == len(g.topics)
}
