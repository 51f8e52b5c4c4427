package groups

import (
	"cmp"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

const (
	// maxStateBytes bounds the positions and commit metadata of one log, and so its snapshots.
	maxStateBytes = 16 << 20
	// partitionBytes is what one partition counts towards maxStateBytes.
	partitionBytes = 24
)

// state is what one group log's entries add up to.
type state struct {
	// index and nowMs are those of the newest entry.
	index  uint64
	nowMs  int64
	groups map[string]*group
	ledger ledger

	// The rest is derived, and is not stored.
	members int
	bytes   int
	// disturbed lists the members that the newest entry changed or removed.
	disturbed []*member
}

type group struct {
	name       string
	rebalances int64
	topics     []*topic  // by name, then id
	members    []*member // by name

	// The rest is derived by reindex.
	byID   map[cluster.TopicID]*topic
	moving []*partition
}

type topic struct {
	id   cluster.TopicID
	name string
	// started says that the group has subscribed, so that every partition has a position.
	started    bool
	partitions []*partition
}

// partition is a group's hold on one partition. An owner implies a position, and
// owner != target exactly while movingSince != 0.
type partition struct {
	topic *topic
	index int
	// offset is the commit if there is one, else the group's starting position.
	offset    record.Offset
	committed bool
	metadata  string

	owner, target *member
	// epoch is when the owner got the partition, or when it was last reset.
	epoch uint64
	// stepFrom is where offset stood before the last commit that advanced it.
	stepFrom      record.Offset
	movingSince   uint64
	movingSinceMs int64

	// slot is the partition's place in owner.owned.
	slot  int
	given given
}

type member struct {
	name string
	subscription
	// Each poll without a cursor opens a session. session is the newest whose cursor has
	// been used, or else the member's first; newest is the last one opened.
	session, newest uint64
	// lastPoll identifies the poll of the member's last transaction.
	lastPoll uint64

	// rank, the place in group.members, and owned, in topic order, are derived by reindex.
	rank  int
	owned []*partition
	// changed is when its session, subscription or partitions last changed.
	changed  uint64
	presence presence
}

type subscription struct {
	topics                            []cluster.TopicID // sorted
	sessionTimeout, processingTimeout time.Duration
}

// topicRef is what an entry must say of a topic, since Apply cannot look at metadata.
type topicRef struct {
	ID         cluster.TopicID
	Name       string
	Partitions int
}

func refOf(t *cluster.Topic) topicRef { return topicRef{t.ID, t.Name, t.Partitions} }

func newState() *state {
	return &state{groups: map[string]*group{}, ledger: ledger{receipts: map[[16]byte]*receipt{}}}
}

func (s *state) ensureGroup(name string) *group {
	g := s.groups[name]
	if g == nil {
		g = &group{name: name, byID: map[cluster.TopicID]*topic{}}
		s.groups[name] = g
	}
	return g
}

// ensureTopic gives g the topic, with at least ref's partitions. It reports whether it added any.
func (s *state) ensureTopic(g *group, ref topicRef) (t *topic, grew bool) {
	if t = g.byID[ref.ID]; t == nil {
		t = &topic{id: ref.ID, name: ref.Name}
		at, _ := slices.BinarySearchFunc(g.topics, t, func(a, b *topic) int {
			return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.id, b.id))
		})
		g.topics, g.byID[t.id] = slices.Insert(g.topics, at, t), t
	}
	for len(t.partitions) < ref.Partitions {
		t.partitions = append(t.partitions, &partition{topic: t, index: len(t.partitions)})
		s.bytes += partitionBytes
		grew = true
	}
	return t, grew
}

var errStateFull = problem.New(problem.Overloaded,
	"the positions and commit metadata of the groups that share this group's log have reached %d MiB; delete groups that are no longer used",
	maxStateBytes>>20)

// room refuses a request that would take the state past its bound. g may be nil.
func (s *state) room(g *group, refs []topicRef, metadataBytes int) error {
	need := metadataBytes
	for _, ref := range refs {
		if g.partition(ref.ID, ref.Partitions-1) == nil {
			need += ref.Partitions * partitionBytes
		}
	}
	if need > 0 && s.bytes+need > maxStateBytes {
		return errStateFull
	}
	return nil
}

// checkGrowth refuses to follow topics that have grown, if that would take the state past twice its bound.
// Applying an entry does not check this, so the leader does before it proposes one. g may be nil.
func (s *state) checkGrowth(g *group, refs []topicRef) error {
	if g == nil {
		return nil
	}
	need := 0
	for _, ref := range refs {
		if t := g.byID[ref.ID]; t != nil {
			need += max(ref.Partitions-len(t.partitions), 0) * partitionBytes
		}
	}
	if need > 0 && s.bytes+need > 2*maxStateBytes {
		return errStateFull
	}
	return nil
}

func (s *state) disturb(m *member) {
	if m != nil && m.changed != s.index {
		m.changed = s.index
		s.disturbed = append(s.disturbed, m)
	}
}

func (t *topic) bytes() int {
	n := len(t.partitions) * partitionBytes
	for _, p := range t.partitions {
		n += len(p.metadata)
	}
	return n
}

// partition returns nil if g is nil or does not hold that partition.
func (g *group) partition(id cluster.TopicID, index int) *partition {
	if g == nil {
		return nil
	}
	if t := g.byID[id]; t != nil && index >= 0 && index < len(t.partitions) {
		return t.partitions[index]
	}
	return nil
}

// member returns nil if g is nil or has no such member.
func (g *group) member(name string) *member {
	if g == nil {
		return nil
	}
	if at, found := g.findMember(name); found {
		return g.members[at]
	}
	return nil
}

func (g *group) findMember(name string) (at int, found bool) {
	return slices.BinarySearchFunc(g.members, name, func(m *member, name string) int { return cmp.Compare(m.name, name) })
}

// reindex recomputes what is derived from members and owners.
func (g *group) reindex() {
	for i, m := range g.members {
		m.rank, m.owned = i, m.owned[:0]
	}
	g.moving = nil
	for _, t := range g.topics {
		for _, p := range t.partitions {
			if p.owner != nil {
				p.slot = len(p.owner.owned)
				p.owner.owned = append(p.owner.owned, p)
			}
			if p.movingSince != 0 {
				g.moving = append(g.moving, p)
			}
		}
	}
}

func (m *member) subscribes(id cluster.TopicID) bool {
	if m == nil {
		return false
	}
	_, found := slices.BinarySearch(m.topics, id)
	return found
}

func (a subscription) equal(b subscription) bool {
	return a.sessionTimeout == b.sessionTimeout && a.processingTimeout == b.processingTimeout && slices.Equal(a.topics, b.topics)
}

// TopicPartition names a partition in an answer.
type TopicPartition struct {
	Topic     string
	Partition int
}

func (p *partition) name() TopicPartition { return TopicPartition{p.topic.name, p.index} }

// assignment is the partitions that m is to go on reading.
func (m *member) assignment() []TopicPartition {
	all := make([]TopicPartition, 0, len(m.owned))
	for _, p := range m.owned {
		if p.movingSince == 0 {
			all = append(all, p.name())
		}
	}
	return all
}
