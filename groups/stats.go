package groups

import (
	"cmp"
	"context"
	"slices"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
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
	metadata := leaders[0].node.Metadata()
	topics := map[meta.TopicID]bool{}
	for _, l := range leaders {
		l.eachGroup(func(g *group) {
			for _, t := range g.topics {
				topics[t.id] = true
			}
			for _, owner := range kafkaOwners(l.kafkaView(g.name), metadata) {
				topics[owner.partition.Topic.ID] = true
			}
		})
	}
	bounds := boundsOfTopics(ctx, leaders[0].node, topics)

	var stats []GroupStats
	for _, l := range leaders {
		l.eachGroup(func(g *group) { stats = append(stats, g.stats(l.kafkaView(g.name), metadata, bounds)) })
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

func (g *group) stats(view classic.View, metadata *meta.Metadata, bounds map[meta.TopicID][]cluster.Bounds) GroupStats {
	stats := GroupStats{Name: g.name, Members: len(g.members) + len(view.Members), Rebalances: g.rebalances, Lag: map[string]int64{}}
	var incomplete []string
	count := func(id meta.TopicID, name string, index int, position record.Offset) {
		known := bounds[id]
		switch {
		case index >= len(known), problem.Is(known[index].Err, problem.TopicNotFound):
		case known[index].Err == nil:
			stats.Lag[name] += lagOf(position, known[index])
		default:
			incomplete = append(incomplete, name)
		}
	}
	for _, t := range g.topics {
		for _, p := range t.partitions {
			if p.hasPosition() {
				count(t.id, t.name, p.index, p.offset)
			}
		}
	}
	for _, owner := range kafkaOwners(view, metadata) {
		t, index := owner.partition.Topic, owner.partition.Index
		if p := g.partition(t.ID, index); p == nil || !p.hasPosition() {
			count(t.ID, t.Name, index, 0)
		}
	}
	stats.UnavailablePartitions = len(incomplete)
	for _, name := range incomplete {
		delete(stats.Lag, name)
	}
	return stats
}
