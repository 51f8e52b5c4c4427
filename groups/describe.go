package groups

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// Group describes a group.
type Group struct {
	Name string
	// State is empty, stable or rebalancing.
	State string
	// Lag is the sum over the partitions that are available.
	Lag        int64
	Rebalances int64
	Members    []Member
	Partitions []Progress
	// Kafka says that the members are Kafka clients.
	Kafka bool `json:",omitempty"`
}

// Unavailable counts the partitions whose end is not known, and says why for the last of them.
func (g Group) Unavailable() (count int, why error) {
	for i := range g.Partitions {
		if err := g.Partitions[i].Unavailable; err != nil {
			count++
			why = err
		}
	}
	return count, why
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
	TopicID meta.TopicID
	Member  string
	// Offset is the commit if Committed, else the group's starting position.
	Offset    record.Offset
	Committed bool
	End       record.Offset
	// Lag counts the offsets from Offset, or from the partition's start if that is later, to End.
	Lag int64
	// Age is how long ago the first of those records was stored.
	Age time.Duration
	// Unavailable is why the partition's end is not known. End is then Offset, and Lag and Age are zero.
	Unavailable error `json:"-"`
}

func (p *Progress) id() partitionID { return partitionID{p.TopicID, p.Partition} }

// describe leaves out what only the partitions know.
func (g *group) describe(now time.Time) Group {
	d := Group{Name: g.name, State: "stable", Rebalances: g.rebalances}
	if len(g.members) == 0 {
		d.State = "empty"
	} else if len(g.moving) > 0 {
		d.State = "rebalancing"
	}
	for _, m := range g.members {
		d.Members = append(d.Members, m.describe(now))
	}
	for _, t := range g.topics {
		d.Partitions = slices.Grow(d.Partitions, len(t.partitions))
		for _, p := range t.partitions {
			if p.hasPosition() {
				d.Partitions = append(d.Partitions, p.describe())
			}
		}
	}
	return d
}

func (m *member) describe(now time.Time) Member {
	d := Member{Name: m.name, LastSeen: m.liveness.lastSeen}
	if m.liveness.openPolls > 0 || d.LastSeen.IsZero() {
		d.LastSeen = now
	}
	for _, p := range m.owned {
		d.Assignment = append(d.Assignment, p.name())
	}
	return d
}

func (p *partition) describe() Progress {
	d := Progress{TopicPartition: p.name(), TopicID: p.topic.id, Offset: p.offset, Committed: p.committed}
	if p.owner != nil {
		d.Member = p.owner.name
	}
	return d
}

// describe leaves out the groups that do not exist.
func (l *leader) describe(ctx context.Context, names *[]string) (*[]Group, error) {
	var found []Group
	for _, name := range *names {
		if err := l.syncTopics(ctx, name); err != nil {
			return nil, err
		}
		metadata := l.node.Metadata()
		err := l.locked(func(s *state) error {
			if g := s.groups[name]; g != nil {
				d := g.describe(time.Now())
				d.addKafkaMembers(l.kafkaView(name), metadata)
				found = append(found, d)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return &found, l.confirm(ctx, nil)
}

func (l *leader) commits(ctx context.Context, name *string) (*[]Commit, error) {
	if err := l.syncTopics(ctx, *name); err != nil {
		return nil, err
	}
	var all []Commit
	err := l.locked(func(s *state) error {
		g := s.groups[*name]
		if g == nil {
			return groupNotFound(*name)
		}
		for _, t := range g.topics {
			for _, p := range t.partitions {
				all = appendCommit(all, p)
			}
		}
		return nil
	})
	return &all, l.confirm(ctx, err)
}
