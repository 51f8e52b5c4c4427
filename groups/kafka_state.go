package groups

import (
	"slices"
	"time"

	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/internal/problem"
)

// This file is what Kafka's clients store in a group. Its commits are the same as for any other member.

// How long a group that only Kafka's clients have used may stand empty.
const (
	kafkaGroupLifetime       = 7 * 24 * time.Hour
	kafkaGroupLifetimeUnused = time.Minute
)

// kafkaPart is the part of a group that exists once a Kafka client has used it.
//
//  1. One kind of member: if the generation has members, the group has none of its own.
type kafkaPart struct {
	generation classic.Generation
	// expires says that only Kafka's clients have used the group.
	expires bool
	// lastUsedMs is the time of the last generation or commit.
	lastUsedMs int64
}

// useByKafka returns the group, which it makes if need be, and notes the use.
func (s *state) useByKafka(name string) *group {
	isNew := s.groups[name] == nil
	g := s.ensureGroup(name)
	if g.kafka == nil {
		g.kafka = &kafkaPart{expires: isNew}
	}
	g.kafka.lastUsedMs = s.nowMs
	return g
}

// keepForGood notes a use that is not by a Kafka client.
func (g *group) keepForGood() {
	if g.kafka != nil {
		g.kafka.expires = false
	}
}

// generation is zero if no Kafka member has finished a round. g may be nil.
func (g *group) generation() classic.Generation {
	if g == nil || g.kafka == nil {
		return classic.Generation{}
	}
	return g.kafka.generation
}

// kafkaBytes is what the generation counts towards maxStateBytes. g may be nil.
func (g *group) kafkaBytes() int {
	stored := g.generation()
	return stored.SizeBytes()
}

// checkNoKafkaMembers is the rule of one kind of member, for what is not a Kafka client. g may be nil.
func (g *group) checkNoKafkaMembers() error {
	if len(g.generation().Members) > 0 {
		return errKafkaMembers(g.name)
	}
	return nil
}

func errKafkaMembers(group string) error {
	return problem.New(problem.GroupActive, "group %q has members that are Kafka clients; stop them first, or use another group", group)
}

// hasOwnMembers reports whether the group has members that poll. g may be nil.
func (g *group) hasOwnMembers() bool { return g != nil && len(g.members) > 0 }

// saveGeneration stores a finished round, or that the group has no Kafka members left.
type saveGeneration struct {
	group      string
	generation classic.Generation
}

func (e *saveGeneration) apply(s *state) (any, error) {
	g := s.groups[e.group]
	stored := g.generation()
	hasMembers := len(e.generation.Members) > 0
	switch {
	case e.generation.Number < stored.Number:
		// The leader gave up waiting for this entry, and has stored a later one.
		return nil, classic.IllegalGeneration
	case !hasMembers && (g == nil || g.kafka == nil):
		return nil, nil
	case hasMembers && g.hasOwnMembers():
		// One kind of member.
		return nil, classic.InconsistentProtocol
	}
	growth := e.generation.SizeBytes() - stored.SizeBytes()
	if hasMembers {
		if err := s.checkRoom(g, nil, growth); err != nil {
			return nil, err
		}
	}
	g = s.useByKafka(e.group)
	g.kafka.generation = e.generation
	s.bytes += growth
	if e.generation.Number > stored.Number {
		g.rebalances++
	}
	return nil, nil
}

// kafkaCommit sets commits to any offset, and removes others. The leader has checked who sent it.
type kafkaCommit struct {
	group string
	// generation is the sender's, or negative if it is no member.
	generation int64
	positions  []position
	removals   []partitionID
}

func (e *kafkaCommit) apply(s *state) (any, error) {
	g := s.groups[e.group]
	stored := g.generation()
	switch {
	case g.hasOwnMembers(), e.generation < 0 && len(stored.Members) > 0:
		return nil, classic.UnknownMember
	case e.generation >= 0 && e.generation < int64(stored.Number):
		// One owner: a round has finished since the leader's check, and the new owners may have read the commits.
		return nil, classic.IllegalGeneration
	}
	if err := s.checkRoomFor(g, e.positions); err != nil {
		return nil, err
	}
	g = s.useByKafka(e.group)
	for _, want := range e.positions {
		t, _ := s.ensureTopic(g, want.Topic)
		s.applySteps([]commitStep{{t.partitions[want.Index], want.Offset, want.Metadata}})
	}
	s.removeCommits(g, e.removals)
	return nil, nil
}

// removeCommits also drops a topic that is left with none. No member that polls may be reading those topics.
func (s *state) removeCommits(g *group, removals []partitionID) {
	touched := map[*topic]bool{}
	for _, id := range removals {
		p := g.partition(id.topic, id.index)
		if p == nil || !p.committed {
			continue
		}
		s.bytes -= len(p.metadata)
		p.offset = 0
		p.committed = false
		p.metadata = ""
		touched[p.topic] = true
	}
	// The order of removal does not show in the state.
	for t := range touched {
		if !slices.ContainsFunc(t.partitions, func(p *partition) bool { return p.committed }) {
			s.removeTopic(g, t)
		}
	}
}

// kafkaExpiry returns when the group goes by itself, if it ever does as it stands.
func (g *group) kafkaExpiry() (at time.Time, expires bool) {
	if g.kafka == nil || !g.kafka.expires || len(g.kafka.generation.Members) > 0 {
		return time.Time{}, false
	}
	lifetime := kafkaGroupLifetime
	if len(g.topics) == 0 {
		lifetime = kafkaGroupLifetimeUnused
	}
	return time.UnixMilli(g.kafka.lastUsedMs).Add(lifetime), true
}

// expireGroup forgets a group that the leader found past its expiry, unless it has been used since.
type expireGroup struct {
	group      string
	lastUsedMs int64
}

func (e *expireGroup) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if g == nil {
		return nil, nil
	}
	if _, expires := g.kafkaExpiry(); expires && g.kafka.lastUsedMs == e.lastUsedMs {
		s.removeGroup(g)
	}
	return nil, nil
}

// removeCommits is an operator's removal of commits in topics that no member reads.
type removeCommits struct {
	group    string
	removals []partitionID
}

func (e *removeCommits) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if g == nil {
		return nil, groupNotFound(e.group)
	}
	for _, id := range e.removals {
		if g.anyReader(id.topic, id.index) != nil {
			return nil, classic.SubscribedToTopic
		}
	}
	s.removeCommits(g, e.removals)
	return nil, nil
}
