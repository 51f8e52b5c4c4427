package groups

import (
	"cmp"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/txn"
	"github.com/brocklog/brock/internal/problem"
)

const (
	// maxStateBytes bounds the positions, commit metadata and Kafka members of one log, and so its snapshots.
	maxStateBytes = 16 << 20
	// partitionBytes is what one partition counts towards maxStateBytes.
	partitionBytes = 24
)

// state is what one group log's entries add up to. The coordinator's mu guards it, and all that it points to.
//
//  1. Only apply changes what a snapshot holds.
//  2. members is the number of members of all groups, and bytes is the sum of all their topics' and generations' bytes.
type state struct {
	// index and nowMs are those of the newest entry.
	index  uint64
	nowMs  int64
	groups map[string]*group
	ledger ledger
	txns   kafkaTransactions

	// The rest is derived, and is not stored.
	members int
	bytes   int
	// changedMembers lists the members that the newest entry changed or removed.
	changedMembers []*member
}

func newState() *state {
	return &state{
		groups: map[string]*group{},
		ledger: ledger{receipts: map[[16]byte]*receipt{}, notes: map[uint64][]offsetNote{}},
		txns:   kafkaTransactions{ids: txn.New(nil, nil), staged: map[int64]*stagedOffsets{}},
	}
}

// outcome is what applying an entry gave.
type outcome struct {
	value any
	err   error
}

// apply takes the log's next entry. atMs is the time at which its leader proposed it.
func (s *state) apply(index uint64, atMs int64, cmd command) outcome {
	s.index = index
	s.nowMs = atMs
	s.changedMembers = nil
	s.ledger.dropExpiredReceipts(atMs)
	value, err := cmd.apply(s)
	return outcome{value, err}
}

// markChanged notes that this entry changes m, so that its polls look again. m may be nil.
func (s *state) markChanged(m *member) {
	if m == nil || m.changed == s.index {
		return
	}
	m.changed = s.index
	s.changedMembers = append(s.changedMembers, m)
}

// topicRef is what an entry must say of a topic, since apply cannot look at metadata.
type topicRef struct {
	ID         meta.TopicID
	Name       string
	Partitions int
}

func refOf(t *meta.Topic) topicRef { return topicRef{t.ID, t.Name, t.Partitions} }

func (s *state) removeGroup(g *group) {
	for _, t := range g.topics {
		s.bytes -= t.bytes()
	}
	s.bytes -= g.kafkaBytes()
	delete(s.groups, g.name)
}

func (s *state) ensureGroup(name string) *group {
	g := s.groups[name]
	if g == nil {
		g = &group{name: name, byID: map[meta.TopicID]*topic{}}
		s.groups[name] = g
	}
	return g
}

// ensureTopic gives g the topic, with at least ref's partitions. It reports whether it added any.
func (s *state) ensureTopic(g *group, ref topicRef) (t *topic, grew bool) {
	t = g.byID[ref.ID]
	if t == nil {
		t = &topic{id: ref.ID, name: ref.Name}
		at, _ := slices.BinarySearchFunc(g.topics, t, compareTopics)
		g.topics = slices.Insert(g.topics, at, t)
		g.byID[t.id] = t
	}
	for len(t.partitions) < ref.Partitions {
		t.partitions = append(t.partitions, &partition{topic: t, index: len(t.partitions)})
		s.bytes += partitionBytes
		grew = true
	}
	return t, grew
}

func compareTopics(a, b *topic) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.id, b.id))
}

var errStateFull = problem.New(problem.Overloaded,
	"the positions and commit metadata of the groups that share this group's log have reached %d MiB; delete groups that are no longer used",
	maxStateBytes>>20)

// checkRoom refuses an entry that would take the state past its bound. g may be nil.
func (s *state) checkRoom(g *group, refs []topicRef, metadataBytes int) error {
	need := metadataBytes
	for _, ref := range refs {
		hasAllPartitions := g.partition(ref.ID, ref.Partitions-1) != nil
		if !hasAllPartitions {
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
