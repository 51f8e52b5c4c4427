package groups

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/record"
	"golang.org/x/sync/errgroup"
)

// Group describes a group.
type Group struct {
	Name string
	// State is empty, stable or rebalancing.
	State      string
	Lag        int64
	Rebalances int64
	Members    []Member
	Partitions []Progress
}

// Member describes a member. Its assignment includes partitions that it has yet to hand over.
type Member struct {
	Name       string
	LastSeen   time.Time
	Assignment []TopicPartition
}

// Progress is how far a group is in one partition.
type Progress struct {
	TopicPartition
	TopicID cluster.TopicID
	Member  string
	// Offset is the commit if Committed, else the group's starting position.
	Offset    record.Offset
	Committed bool
	End       record.Offset
	// Lag counts the offsets from Offset, or from the partition's start if that is later, to End.
	Lag int64
	// Age is how long ago the first of those records was stored.
	Age time.Duration
}

// describe leaves out what only the partitions know. A zero LastSeen means now.
func (g *group) describe() Group {
	d := Group{Name: g.name, State: "stable", Rebalances: g.rebalances}
	if len(g.members) == 0 {
		d.State = "empty"
	} else if len(g.moving) > 0 {
		d.State = "rebalancing"
	}
	for _, m := range g.members {
		dm := Member{Name: m.name}
		if m.presence.openPolls == 0 {
			dm.LastSeen = m.presence.lastSeen
		}
		for _, p := range m.owned {
			dm.Assignment = append(dm.Assignment, p.name())
		}
		d.Members = append(d.Members, dm)
	}
	for _, t := range g.topics {
		for _, p := range t.partitions {
			if !t.started && !p.committed {
				continue
			}
			dp := Progress{TopicPartition: p.name(), TopicID: t.id, Offset: p.offset, Committed: p.committed}
			if p.owner != nil {
				dp.Member = p.owner.name
			}
			d.Partitions = append(d.Partitions, dp)
		}
	}
	return d
}

func (o *office) names(ctx context.Context, _ *struct{}) (*[]string, error) {
	var names []string
	err := o.confirmed(ctx, func(s *state) error { names = slices.Collect(maps.Keys(s.groups)); return nil })
	return &names, err
}

// describe leaves out the groups that do not exist.
func (o *office) describe(ctx context.Context, names *[]string) (*[]Group, error) {
	for _, name := range *names {
		if err := o.align(ctx, name); err != nil {
			return nil, err
		}
	}
	var found []Group
	err := o.confirmed(ctx, func(s *state) error {
		for _, name := range *names {
			if g := s.groups[name]; g != nil {
				found = append(found, g.describe())
			}
		}
		return nil
	})
	for _, g := range found {
		for i := range g.Members {
			if g.Members[i].LastSeen.IsZero() {
				g.Members[i].LastSeen = time.Now()
			}
		}
	}
	return &found, err
}

func (o *office) commits(ctx context.Context, name *string) (*[]Commit, error) {
	if err := o.align(ctx, *name); err != nil {
		return nil, err
	}
	var all []Commit
	err := o.confirmed(ctx, func(s *state) error {
		g := s.groups[*name]
		if g == nil {
			return groupNotFound(*name)
		}
		for _, t := range g.topics {
			for _, p := range t.partitions {
				all = p.appendCommit(all)
			}
		}
		return nil
	})
	return &all, err
}

// Commits returns all of a group's commits, by topic and partition.
func (c Client) Commits(ctx context.Context, group string) ([]Commit, error) {
	if err := cluster.CheckName("group", group); err != nil {
		return nil, err
	}
	return value(commitsRoute.call(ctx, c.node, slotOf(group), &group))
}

// Describe returns one group, with its lag.
func (c Client) Describe(ctx context.Context, group string) (Group, error) {
	if err := cluster.CheckName("group", group); err != nil {
		return Group{}, err
	}
	found, err := c.DescribeAll(ctx, []string{group})
	if err != nil {
		return Group{}, err
	}
	if len(found) == 0 {
		return Group{}, groupNotFound(group)
	}
	return found[0], nil
}

// Names lists all groups, in order.
func (c Client) Names(ctx context.Context) ([]string, error) {
	names, err := fromEachLog(func(slot int) ([]string, error) { return value(namesRoute.call(ctx, c.node, slot, new(struct{}))) })
	slices.Sort(names)
	return names, err
}

// DescribeAll returns those of the groups that exist, by name, with their lag.
func (c Client) DescribeAll(ctx context.Context, names []string) ([]Group, error) {
	var bySlot [cluster.GroupLogs][]string
	for _, name := range names {
		bySlot[slotOf(name)] = append(bySlot[slotOf(name)], name)
	}
	found, err := fromEachLog(func(slot int) ([]Group, error) {
		if len(bySlot[slot]) == 0 {
			return nil, nil
		}
		return value(describeRoute.call(ctx, c.node, slot, &bySlot[slot]))
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	for _, err := range measureLag(ctx, c.node, found) {
		return nil, err
	}
	return found, measureAges(ctx, c.node, found)
}

func fromEachLog[T any](ask func(slot int) ([]T, error)) ([]T, error) {
	var answers [cluster.GroupLogs][]T
	var work errgroup.Group
	for slot := range answers {
		work.Go(func() (err error) { answers[slot], err = ask(slot); return err })
	}
	err := work.Wait()
	return slices.Concat(answers[:]...), err
}
