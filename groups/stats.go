package groups

import (
	"cmp"
	"context"
	"slices"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// GroupStats is one group's figures for metrics.
type GroupStats struct {
	Name    string
	Members int
	// Rebalances counts the changes of assignment since the group was created.
	Rebalances int64
	// Lag is in records, by topic name. It leaves out a topic with a partition that did not answer.
	Lag map[string]int64
	// UnavailablePartitions counts those partitions.
	UnavailablePartitions int
}

// Stats covers the groups that this node coordinates, sorted by name.
// It copies no positions, and holds a log's lock for one group at a time.
func (cs *Coordinators) Stats(ctx context.Context) []GroupStats {
	var leaders []*leader
	for _, c := range cs.replicas() {
		l, err := c.leading()
		if err == nil {
			leaders = append(leaders, l)
		}
	}
	if len(leaders) == 0 {
		return nil
	}
	topics := map[meta.TopicID]bool{}
	for _, l := range leaders {
		l.eachGroup(func(g *group) {
			for _, t := range g.topics {
				topics[t.id] = true
			}
		})
	}
	bounds := boundsOfTopics(ctx, leaders[0].node, topics)

	var stats []GroupStats
	for _, l := range leaders {
		l.eachGroup(func(g *group) { stats = append(stats, g.stats(bounds)) })
	}
	slices.SortFunc(stats, func(a, b GroupStats) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}

// eachGroup calls visit with mu held, and lets go of it between two groups. It stops early if the term ends.
func (l *leader) eachGroup(visit func(*group)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Go allows a map to change between two steps of a range.
	for _, g := range l.state.groups {
		if l.term.Err() != nil {
			return
		}
		visit(g)
		l.mu.Unlock()
		// A goroutine that has waited for a millisecond gets mu here.
		l.mu.Lock()
	}
}

// boundsOfTopics asks for all the partitions of those topics that exist, in one round.
func boundsOfTopics(ctx context.Context, node *cluster.Node, ids map[meta.TopicID]bool) map[meta.TopicID][]cluster.Bounds {
	metadata := node.Metadata()
	var partitions []meta.Partition
	for id := range ids {
		if t, exists := metadata.TopicByID(id); exists {
			partitions = append(partitions, t.All()...)
		}
	}
	byTopic := map[meta.TopicID][]cluster.Bounds{}
	for i, b := range node.Bounds(ctx, partitions) {
		id := partitions[i].Topic.ID
		byTopic[id] = append(byTopic[id], b)
	}
	return byTopic
}

func (g *group) stats(bounds map[meta.TopicID][]cluster.Bounds) GroupStats {
	stats := GroupStats{Name: g.name, Members: len(g.members), Rebalances: g.rebalances, Lag: map[string]int64{}}
	for _, t := range g.topics {
		known := bounds[t.id]
		var lag int64
		var answered, unavailable int
		for _, p := range t.partitions {
			if p.index >= len(known) || !p.hasPosition() {
				continue
			}
			if b := known[p.index]; b.Err == nil {
				lag += lagOf(p.offset, b)
				answered++
			} else if !problem.Is(b.Err, problem.TopicNotFound) {
				unavailable++
			}
		}
		stats.UnavailablePartitions += unavailable
		if answered > 0 && unavailable == 0 {
			stats.Lag[t.name] = lag
		}
	}
	return stats
}
