package groups

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/classic"
)

// This file shows each kind of member to the other kind's tools.

// kafkaOwner is a partition, and the place in a view of the member that it is assigned to.
type kafkaOwner struct {
	partition meta.Partition
	member    int
}

// kafkaOwners reads consumers' assignments. It gives each partition that exists at most once.
func kafkaOwners(view classic.View, metadata *meta.Metadata) (owners []kafkaOwner) {
	if view.ProtocolType != classic.ConsumerProtocolType {
		return nil
	}
	seen := map[TopicPartition]bool{}
	for i, m := range view.Members {
		var t *meta.Topic
		lookedUp := ""
		for name, index := range classic.AssignedPartitions(m.Assignment) {
			if name != lookedUp {
				lookedUp = name
				t, _ = metadata.Topic(name) // A topic that is gone has no partitions to own.
			}
			tp := TopicPartition{name, index}
			if t == nil || index < 0 || index >= t.Partitions || seen[tp] {
				continue
			}
			seen[tp] = true
			owners = append(owners, kafkaOwner{meta.Partition{Topic: t, Index: index}, i})
		}
	}
	return owners
}

// addKafkaMembers completes the description of a group whose members are Kafka clients.
// An assigned partition with no commit counts from its start.
func (d *Group) addKafkaMembers(view classic.View, metadata *meta.Metadata) {
	if view.State == classic.Empty {
		return
	}
	d.Kafka = true
	d.State = "rebalancing"
	if view.State == classic.Stable {
		d.State = "stable"
	}
	// Members that poll can be here only until the first round fails to be stored.
	d.Members = make([]Member, len(view.Members))
	for i, m := range view.Members {
		d.Members[i] = Member{Name: m.ID, LastSeen: view.LastSeen[i]}
	}
	rows := make(map[partitionID]int, len(d.Partitions))
	for i := range d.Partitions {
		rows[d.Partitions[i].id()] = i
	}
	for _, owner := range kafkaOwners(view, metadata) {
		t, m := owner.partition.Topic, &d.Members[owner.member]
		tp := TopicPartition{t.Name, owner.partition.Index}
		m.Assignment = append(m.Assignment, tp)
		if row, listed := rows[partitionID{t.ID, tp.Partition}]; listed {
			d.Partitions[row].Member = m.Name
		} else {
			d.Partitions = append(d.Partitions, Progress{TopicPartition: tp, TopicID: t.ID, Member: m.Name})
		}
	}
	slices.SortFunc(d.Members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(d.Partitions, func(a, b Progress) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
}

// kafkaView is zero for a group with no Kafka members. The caller holds mu.
func (l *leader) kafkaView(name string) classic.View {
	if g := l.live[name]; g != nil {
		return g.View(time.Now())
	}
	return classic.View{}
}

// KafkaListing is a group as Kafka's tools list it.
type KafkaListing struct {
	Name, ProtocolType string
	State              classic.State
}

// KafkaDescription is a group as Kafka's tools describe it. It has one kind of member or the other.
type KafkaDescription struct {
	KafkaListing
	Protocol string
	Members  []classic.Member
	// Polling is the members that are not Kafka clients.
	Polling []Member
}

// kafkaListing reports false if there is no such group. The caller holds mu.
func (l *leader) kafkaListing(name string) (KafkaListing, bool) {
	g, live := l.state.groups[name], l.live[name]
	switch {
	case live != nil && live.State() != classic.Empty:
		return KafkaListing{name, live.ProtocolType(), live.State()}, true
	case g == nil:
		return KafkaListing{}, false
	case g.hasOwnMembers():
		return KafkaListing{name, classic.ConsumerProtocolType, classic.Stable}, true
	}
	return KafkaListing{name, g.generation().ProtocolType, classic.Empty}, true
}

// ListForKafka returns the groups that this node coordinates, by name. Kafka's tools ask every node.
func (c Client) ListForKafka(ctx context.Context) ([]KafkaListing, error) {
	var all []KafkaListing
	var size int64
	for _, l := range c.leaders() {
		err := l.locked(func(s *state) error {
			add := func(name string) {
				if listing, exists := l.kafkaListing(name); exists {
					all = append(all, listing)
					size += int64(rowBytes + len(name) + len(listing.ProtocolType))
				}
			}
			for name := range s.groups {
				add(name)
			}
			for name := range l.live {
				if s.groups[name] == nil {
					add(name)
				}
			}
			return nil
		})
		if err := l.confirm(ctx, err); err != nil {
			return nil, forKafka(err)
		}
	}
	slices.SortFunc(all, func(a, b KafkaListing) int { return cmp.Compare(a.Name, b.Name) })
	return all, c.memory.ReserveAnswer(size)
}

// Describe returns the group's members, or group_not_found.
func (g KafkaGroup) Describe(ctx context.Context) (KafkaDescription, error) {
	l := g.leader
	var d KafkaDescription
	var size int64
	err := l.locked(func(s *state) error {
		listing, exists := l.kafkaListing(g.name)
		if !exists {
			return groupNotFound(g.name)
		}
		view := l.kafkaView(g.name)
		d = KafkaDescription{KafkaListing: listing, Protocol: view.Protocol, Members: view.Members}
		size = int64(view.SizeBytes())
		if stored := s.groups[g.name]; stored.hasOwnMembers() && len(d.Members) == 0 {
			for _, m := range stored.members {
				d.Polling = append(d.Polling, m.describe(time.Now()))
			}
			size = stored.descriptionBytes()
		}
		return nil
	})
	if err := l.confirm(ctx, err); err != nil {
		return KafkaDescription{}, forKafka(err)
	}
	return d, g.client.memory.ReserveAnswer(size)
}
