package groups

import (
	"cmp"
	"slices"
)

// assign sets each partition's target. The result is even (no chain of moves could bring two members'
// loads closer) and sticky (it starts from the present targets, and moves only what evenness needs).
//
// Same result everywhere: changing the outcome needs a new formatVersion.
func assign(g *group) {
	q := newQuotas(g)
	q.fill(g)
	q.level()
	for ti, t := range g.topics {
		q.deal(g, ti, t)
	}
}

// quotas is how many partitions of each topic each member is to have. Both are known by their place in the group.
// It lives for one call of assign.
//
//  1. load[m] is the sum of count[t][m] over all topics.
//  2. Only a topic's subscribers have a count in it. After fill, their counts add up to its partitions.
type quotas struct {
	count       [][]int32 // by topic, then member; nil for a topic that nobody reads
	load        []int     // by member
	subscribers [][]int   // by topic
}

// newQuotas counts the partitions that can keep their target, or go back to their owner. It takes the target from the rest.
func newQuotas(g *group) *quotas {
	q := &quotas{
		count:       make([][]int32, len(g.topics)),
		load:        make([]int, len(g.members)),
		subscribers: make([][]int, len(g.topics)),
	}
	for ti, t := range g.topics {
		for _, m := range g.members {
			if m.subscribes(t.id) {
				q.subscribers[ti] = append(q.subscribers[ti], m.rank)
			}
		}
		if len(q.subscribers[ti]) > 0 {
			q.count[ti] = make([]int32, len(g.members))
		}
		for _, p := range t.partitions {
			switch {
			case p.target.subscribes(t.id):
			case p.owner.subscribes(t.id):
				p.target = p.owner
			default:
				p.target = nil
				continue
			}
			q.add(ti, p.target.rank, 1)
		}
	}
	return q
}

func (q *quotas) add(topic, member, n int) {
	q.count[topic][member] += int32(n)
	q.load[member] += n
}

// fill gives each partition that has no target to the least loaded subscriber.
func (q *quotas) fill(g *group) {
	for ti, t := range g.topics {
		for _, p := range t.partitions {
			if p.target == nil && q.count[ti] != nil {
				q.add(ti, q.leastLoaded(ti), 1)
			}
		}
	}
}

// leastLoaded returns the topic's subscriber with the fewest partitions in all, and then with the fewest of this topic.
func (q *quotas) leastLoaded(ti int) int {
	return slices.MinFunc(q.subscribers[ti], func(a, b int) int {
		return cmp.Or(cmp.Compare(q.load[a], q.load[b]), cmp.Compare(q.count[ti][a], q.count[ti][b]))
	})
}

// hop says that a member can be given one partition of topic by the member from.
type hop struct{ from, topic int }

// level takes from the busiest member until nothing can be improved. With differing
// subscriptions a partition's worth of load may have to pass through other members.
func (q *quotas) level() {
	settled := make([]bool, len(q.load))
	for {
		donor := q.busiest(settled)
		if donor < 0 {
			return
		}
		taker, reached := q.search(donor)
		if taker < 0 {
			// All that the donor reaches are within one of it, and reach only each other.
			for m := range reached {
				settled[m] = true
			}
			continue
		}
		for m := taker; m != donor; m = reached[m].from {
			q.add(reached[m].topic, m, 1)
			q.add(reached[m].topic, reached[m].from, -1)
		}
	}
}

// busiest returns the unsettled member with the most partitions, or -1 if none has more than one.
func (q *quotas) busiest(settled []bool) int {
	found := -1
	for m, load := range q.load {
		if settled[m] || load <= 1 {
			continue
		}
		if found < 0 || load > q.load[found] {
			found = m
		}
	}
	return found
}

// search goes breadth first from donor to the nearest member with at least two partitions fewer. taker is -1 if there is none.
// reached holds the hop by which it came to each member.
func (q *quotas) search(donor int) (taker int, reached map[int]hop) {
	reached = map[int]hop{donor: {}}
	offered := make([]bool, len(q.count))
	for front := []int{donor}; len(front) > 0; {
		var next []int
		var best hop
		taker = -1
		for _, from := range front {
			for ti, counts := range q.count {
				if offered[ti] || counts == nil || counts[from] == 0 {
					continue
				}
				offered[ti] = true
				for _, m := range q.subscribers[ti] {
					h := hop{from, ti}
					canTake := q.load[m] <= q.load[donor]-2
					if canTake && (taker < 0 || q.better(m, h, taker, best)) {
						taker = m
						best = h
					}
					if taker >= 0 {
						continue
					}
					if _, ok := reached[m]; !ok {
						reached[m] = h
						next = append(next, m)
					}
				}
			}
		}
		if taker >= 0 {
			reached[taker] = best
			return taker, reached
		}
		front = next
	}
	return -1, reached
}

// better prefers the less loaded taker, and then the topic that is shared out least evenly.
func (q *quotas) better(m int, h hop, than int, other hop) bool {
	surplus := func(m int, h hop) int32 { return q.count[h.topic][h.from] - q.count[h.topic][m] }
	if q.load[m] != q.load[than] {
		return q.load[m] < q.load[than]
	}
	return surplus(m, h) > surplus(than, other)
}

// claimants lists who may keep a partition, strongest claim first. A member keeps first what
// it is reading, then what it still owns, then what it was promised.
var claimants = []func(*partition) *member{
	func(p *partition) *member {
		if p.owner == p.target {
			return p.owner
		}
		return nil
	},
	func(p *partition) *member { return p.owner },
	func(p *partition) *member { return p.target },
}

// deal turns a topic's quotas into targets: by claim, and then in the members' order.
func (q *quotas) deal(g *group, ti int, t *topic) {
	left := q.count[ti]
	if left == nil {
		return
	}
	dealt := make([]bool, len(t.partitions))
	for _, claimant := range claimants {
		for i, p := range t.partitions {
			if m := claimant(p); !dealt[i] && m != nil && left[m.rank] > 0 {
				p.target = m
				dealt[i] = true
				left[m.rank]--
			}
		}
	}
	rank := 0
	for i, p := range t.partitions {
		if !dealt[i] {
			for left[rank] == 0 {
				rank++
			}
			p.target = g.members[rank]
			left[rank]--
		}
	}
}
