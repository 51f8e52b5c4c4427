package groups

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
)

// The default bounds on what one node holds.
const (
	DefaultMaxGroups  = 10_000
	DefaultMaxMembers = 10_000
)

// Config sets up a node's coordinators. The zero value is usable.
type Config struct {
	// MaxGroups and MaxMembers count over all the group logs that the node holds.
	// Past them, a request that would add one gets overloaded.
	MaxGroups, MaxMembers int
	Logger                *slog.Logger
}

// Coordinators is a node's replicas of the group logs.
type Coordinators struct {
	cfg   Config
	slots [cluster.GroupLogs]atomic.Pointer[coordinator]
}

// New returns the coordinators of one node. Give Service to cluster.Config.Groups.
func New(cfg Config) *Coordinators {
	cfg.MaxGroups = cmp.Or(cfg.MaxGroups, DefaultMaxGroups)
	cfg.MaxMembers = cmp.Or(cfg.MaxMembers, DefaultMaxMembers)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &Coordinators{cfg: cfg}
}

// Service makes the replica of one group log.
func (cs *Coordinators) Service(log *cluster.GroupLog) cluster.Service {
	c := &coordinator{all: cs, log: log, state: newState()}
	cs.slots[log.Slot].Store(c)
	return c
}

// room refuses to add a group or a member past the node's bounds. Requests that race may overshoot by their number.
func (cs *Coordinators) room(newGroup, newMember bool) error {
	var groups, members int64
	for i := range cs.slots {
		if c := cs.slots[i].Load(); c != nil {
			groups += c.groups.Load()
			members += c.members.Load()
		}
	}
	switch {
	case newGroup && groups >= int64(cs.cfg.MaxGroups):
		return problem.New(problem.Overloaded, "the node holds its limit of %d groups; delete unused ones, or raise --max-groups", cs.cfg.MaxGroups)
	case newMember && members >= int64(cs.cfg.MaxMembers):
		return problem.New(problem.Overloaded, "the node holds its limit of %d members; let unused ones leave, or raise --max-members", cs.cfg.MaxMembers)
	}
	return nil
}

// GroupStats is one group's figures for metrics.
type GroupStats struct {
	Name    string
	Members int
	// Rebalances counts the changes of assignment since the group was created.
	Rebalances int64
	// Lag is in records, by topic name. It leaves out a topic with a partition that did not answer.
	Lag map[string]int64
}

// Stats covers the groups that this node coordinates, sorted by name.
func (cs *Coordinators) Stats(ctx context.Context) []GroupStats {
	var node *cluster.Node
	var led []Group
	for i := range cs.slots {
		c := cs.slots[i].Load()
		if c == nil {
			continue
		}
		c.mu.Lock()
		if c.office != nil {
			node = c.log.Node
			for _, g := range c.state.groups {
				led = append(led, g.describe())
			}
		}
		c.mu.Unlock()
	}
	if len(led) == 0 {
		return nil
	}
	failed := measureLag(ctx, node, led)
	stats := make([]GroupStats, len(led))
	for i, g := range led {
		stats[i] = GroupStats{g.Name, len(g.Members), g.Rebalances, map[string]int64{}}
		for _, p := range g.Partitions {
			if failed[p.TopicID] == nil {
				stats[i].Lag[p.Topic] += p.Lag
			}
		}
	}
	slices.SortFunc(stats, func(a, b GroupStats) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}
