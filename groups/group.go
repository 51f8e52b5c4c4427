package groups

import (
	"cmp"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// group is one consumer group. It is part of a state, and so are the types below. Between two entries:
//
//  1. topics is sorted by name and then id, and byID holds the same topics.
//  2. members is sorted by name.
//  3. Each partition of a topic that a member subscribes to has an owner.
//  4. moving lists the partitions whose owner is not their target.
type group struct {
	name       string
	rebalances int64
	topics     []*topic
	members    []*member
	// kafka is nil unless a Kafka client has used the group.
	kafka *kafkaPart

	// The rest is derived, and is not stored.
	byID   map[meta.TopicID]*topic
	moving []*partition
}

// topic is a group's positions in one topic. It has at least one partition.
type topic struct {
	id   meta.TopicID
	name string
	// started says that the group has subscribed, so that every partition has a position.
	started    bool
	partitions []*partition
}

// partition is a group's place in one partition, and who reads it.
//
//  1. If it has an owner, it has a position.
//  2. owner != target exactly while movingSince != 0.
//  3. While it has an owner, only a reset moves its commit back, and that starts a new epoch.
type partition struct {
	topic *topic
	index int
	// offset is the commit if there is one, else the group's starting position.
	offset    record.Offset
	committed bool
	metadata  string
	// previousOffset is where offset stood before the last commit of this epoch that advanced it.
	previousOffset record.Offset

	// owner reads the partition now, and target is to read it in the end.
	owner, target *member
	// epoch is when the owner got the partition, or when it was last reset.
	epoch         uint64
	movingSince   uint64
	movingSinceMs int64

	// ownedIndex is the partition's place in owner.owned. It is derived.
	ownedIndex int
	// delivered is known only to the leader.
	delivered deliveredBound
}

// member is one named consumer. Each poll without a cursor opens a session, whose id is that entry's index.
//
//  1. session <= newestSession. Only cursors of the sessions from the one to the other speak for the member.
//  2. owned is in the order of the group's topics, and then of their partitions.
//  3. If changed is at most a poll's index, owned is as that poll saw it.
type member struct {
	name string
	subscription
	// session is the newest whose cursor has been used, or else the member's first.
	session uint64
	// newestSession is the last one opened.
	newestSession uint64
	// lastPoll is the pollID of the member's last transaction.
	lastPoll uint64

	// rank, the place in group.members, and owned are derived by reindex.
	rank  int
	owned []*partition
	// changed is when its session, subscription or partitions last changed. It is not stored.
	changed uint64
	// liveness is known only to the leader.
	liveness liveness
}

type subscription struct {
	// topics is sorted.
	topics            []meta.TopicID
	sessionTimeout    time.Duration
	processingTimeout time.Duration
}

// TopicPartition names a partition in an answer.
type TopicPartition struct {
	Topic     string
	Partition int
}

// partition returns nil if g is nil or does not hold that partition.
func (g *group) partition(id meta.TopicID, index int) *partition {
	if g == nil {
		return nil
	}
	t := g.byID[id]
	if t == nil || index < 0 || index >= len(t.partitions) {
		return nil
	}
	return t.partitions[index]
}

// started reports whether the group has ever subscribed to the topic. g may be nil.
func (g *group) started(id meta.TopicID) bool {
	return g != nil && g.byID[id] != nil && g.byID[id].started
}

// member returns nil if g is nil or has no such member.
func (g *group) member(name string) *member {
	if g == nil {
		return nil
	}
	at, found := g.findMember(name)
	if !found {
		return nil
	}
	return g.members[at]
}

func (g *group) findMember(name string) (at int, found bool) {
	return slices.BinarySearchFunc(g.members, name, func(m *member, name string) int {
		return cmp.Compare(m.name, name)
	})
}

// reindex recomputes what is derived from members and owners. An entry that changes either calls it.
func (g *group) reindex() {
	for i, m := range g.members {
		m.rank = i
		m.owned = m.owned[:0]
	}
	g.moving = nil
	for _, t := range g.topics {
		for _, p := range t.partitions {
			if p.owner != nil {
				p.ownedIndex = len(p.owner.owned)
				p.owner.owned = append(p.owner.owned, p)
			}
			if p.isMoving() {
				g.moving = append(g.moving, p)
			}
		}
	}
}

// bytes is what the topic counts towards maxStateBytes.
func (t *topic) bytes() int {
	n := len(t.partitions) * partitionBytes
	for _, p := range t.partitions {
		n += len(p.metadata)
	}
	return n
}

func (p *partition) name() TopicPartition { return TopicPartition{p.topic.name, p.index} }

func (p *partition) isMoving() bool { return p.movingSince != 0 }

// hasPosition reports whether the group has a place in p: it has subscribed to the topic, or has committed here.
func (p *partition) hasPosition() bool { return p.topic.started || p.committed }

// subscribes is false if m is nil.
func (m *member) subscribes(id meta.TopicID) bool {
	if m == nil {
		return false
	}
	_, found := slices.BinarySearch(m.topics, id)
	return found
}

// assignment is the partitions that m is to go on reading.
func (m *member) assignment() []TopicPartition {
	all := make([]TopicPartition, 0, len(m.owned))
	for _, p := range m.owned {
		if !p.isMoving() {
			all = append(all, p.name())
		}
	}
	return all
}

func (a subscription) equal(b subscription) bool {
	return a.sessionTimeout == b.sessionTimeout &&
		a.processingTimeout == b.processingTimeout &&
		slices.Equal(a.topics, b.topics)
}

// partitionID names a partition for good, whatever becomes of its topic's name.
type partitionID struct {
	topic meta.TopicID
	index int
}

// in returns the partition, if metadata has it.
func (id partitionID) in(metadata *meta.Metadata) (meta.Partition, bool) {
	t, exists := metadata.TopicByID(id.topic)
	if !exists || id.index < 0 || id.index >= t.Partitions {
		return meta.Partition{}, false
	}
	return meta.Partition{Topic: t, Index: id.index}, true
}
