package groups

import (
	"slices"

	"github.com/brocklog/brock/cluster"
)

// rebalance recomputes the targets. A free partition goes to its target at once; an owned one starts to move.
func (s *state) rebalance(g *group) {
	g.reindex()
	assign(g)
	g.rebalances++
	for _, t := range g.topics {
		for _, p := range t.partitions {
			switch {
			case p.owner == nil:
				s.handOver(p)
			case p.owner == p.target && p.movingSince != 0:
				p.movingSince, p.movingSinceMs = 0, 0
				s.disturb(p.owner)
			case p.owner != p.target && p.movingSince == 0:
				p.movingSince, p.movingSinceMs = s.index, s.nowMs
				s.disturb(p.owner)
			}
		}
	}
	g.reindex()
}

// handOver gives p to its target under a new epoch, which fences every cursor that holds it. The caller reindexes.
func (s *state) handOver(p *partition) {
	s.disturb(p.owner)
	s.disturb(p.target)
	p.owner, p.epoch, p.stepFrom = p.target, s.index, 0
	p.movingSince, p.movingSinceMs, p.given = 0, 0, given{}
}

// release completes moves that the leader found ready.
type release struct {
	group string
	moves []move
}

// move names one move, so that a release cannot complete a later one of the same partition.
type move struct {
	topic cluster.TopicID
	index int
	since uint64
}

func (p *partition) move() move { return move{p.topic.id, p.index, p.movingSince} }

// find returns the partition if it is still making that move.
func (g *group) find(mv move) *partition {
	if p := g.partition(mv.topic, mv.index); p != nil && p.movingSince != 0 && p.movingSince == mv.since {
		return p
	}
	return nil
}

func (e *release) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if g == nil {
		return nil, nil
	}
	for _, mv := range e.moves {
		if p := g.find(mv); p != nil {
			s.handOver(p)
		}
	}
	g.reindex()
	return nil, nil
}

// align tells a group of topics that were deleted or have grown.
type align struct {
	group   string
	deleted []cluster.TopicID
	grown   []topicRef
}

func (e *align) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if g == nil {
		return nil, nil
	}
	reassign := false
	for _, ref := range e.grown {
		if g.byID[ref.ID] != nil {
			_, grew := s.ensureTopic(g, ref)
			reassign = reassign || grew
		}
	}
	for _, id := range e.deleted {
		t := g.byID[id]
		if t == nil {
			continue
		}
		s.bytes -= t.bytes()
		delete(g.byID, id)
		g.topics = slices.DeleteFunc(g.topics, func(other *topic) bool { return other == t })
		for _, m := range g.members {
			if at, found := slices.BinarySearch(m.topics, id); found {
				m.topics = slices.Delete(m.topics, at, at+1)
				s.disturb(m)
			}
		}
		for _, p := range t.partitions {
			s.disturb(p.owner)
		}
		reassign = true
	}
	if reassign && len(g.members) > 0 {
		s.rebalance(g)
	}
	return nil, nil
}
