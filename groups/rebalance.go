package groups

import (
	"slices"

	"github.com/brocklog/brock/cluster/meta"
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
			case p.owner == p.target && p.isMoving():
				p.movingSince = 0
				p.movingSinceMs = 0
				s.markChanged(p.owner)
			case p.owner != p.target && !p.isMoving():
				// Clean handover: the owner keeps p until the leader releases it.
				p.movingSince = s.index
				p.movingSinceMs = s.nowMs
				s.markChanged(p.owner)
			}
		}
	}
	g.reindex()
}

// handOver gives p to its target. One owner: the new epoch fences every cursor that holds it. The caller reindexes.
func (s *state) handOver(p *partition) {
	s.markChanged(p.owner)
	s.markChanged(p.target)
	p.owner = p.target
	p.epoch = s.index
	p.previousOffset = 0
	p.movingSince = 0
	p.movingSinceMs = 0
	p.delivered = deliveredBound{}
}

// release completes moves that the leader found ready.
type release struct {
	group string
	moves []move
}

// move names one move, so that a release cannot complete a later one of the same partition.
type move struct {
	topic meta.TopicID
	index int
	since uint64
}

func (p *partition) move() move { return move{p.topic.id, p.index, p.movingSince} }

// partitionMaking returns the partition if it is still making that move. g may be nil.
func (g *group) partitionMaking(mv move) *partition {
	p := g.partition(mv.topic, mv.index)
	if p == nil || !p.isMoving() || p.movingSince != mv.since {
		return nil
	}
	return p
}

func (e *release) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if g == nil {
		return nil, nil
	}
	for _, mv := range e.moves {
		if p := g.partitionMaking(mv); p != nil {
			s.handOver(p)
		}
	}
	g.reindex()
	return nil, nil
}

// syncTopics tells a group of topics that were deleted or have grown.
type syncTopics struct {
	group   string
	deleted []meta.TopicID
	grown   []topicRef
}

func (e *syncTopics) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if g == nil {
		return nil, nil
	}
	reassign := false
	for _, ref := range e.grown {
		if g.byID[ref.ID] == nil {
			continue
		}
		_, grew := s.ensureTopic(g, ref)
		if grew {
			reassign = true
		}
	}
	for _, id := range e.deleted {
		if t := g.byID[id]; t != nil {
			s.removeTopic(g, t)
			reassign = true
		}
	}
	if reassign && len(g.members) > 0 {
		s.rebalance(g)
	}
	return nil, nil
}

// removeTopic drops the topic's commits, and takes it out of every subscription. The caller rebalances.
func (s *state) removeTopic(g *group, t *topic) {
	s.bytes -= t.bytes()
	delete(g.byID, t.id)
	g.topics = slices.DeleteFunc(g.topics, func(other *topic) bool { return other == t })
	for _, m := range g.members {
		if at, found := slices.BinarySearch(m.topics, t.id); found {
			m.topics = slices.Delete(m.topics, at, at+1)
			s.markChanged(m)
		}
	}
	for _, p := range t.partitions {
		s.markChanged(p.owner)
	}
}
