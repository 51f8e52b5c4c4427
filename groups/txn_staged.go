package groups

import (
	"slices"

	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/groups/txn"
)

// This file is the entries of a log whose groups take part in a transaction. Another log may coordinate that.

// maxStagedBytes bounds the offsets that wait in one log for their transactions to end.
const maxStagedBytes = 16 << 20

// stagedOffsets is what an open transaction will commit to this log's groups.
type stagedOffsets struct {
	txn.Transaction
	groups []*stagedGroup
	// connection is the newest that has staged offsets. It is known only to the leader.
	connection Connection
}

// stagedGroup has at most one position for each partition.
type stagedGroup struct {
	name      string
	positions []position
}

// group returns nil if the group is not part of the transaction.
func (o *stagedOffsets) group(name string) *stagedGroup {
	at := slices.IndexFunc(o.groups, func(g *stagedGroup) bool { return g.name == name })
	if at < 0 {
		return nil
	}
	return o.groups[at]
}

func (o *stagedOffsets) bytes() (n int) {
	for _, g := range o.groups {
		n += positionsBytes(g.positions)
	}
	return n
}

func positionsBytes(positions []position) (n int) {
	for _, at := range positions {
		n += 128 + len(at.Topic.Name) + len(at.Metadata)
	}
	return n
}

func (at *position) id() partitionID { return partitionID{at.Topic.ID, at.Index} }

// takeStep is a step as this log's groups get it. Its result is its own index.
type takeStep struct {
	cluster uint64
	step    txn.Step
}

func (e *takeStep) apply(s *state) (any, error) {
	taken := &s.txns.taken
	if taken.cluster != e.cluster {
		*taken = takenSteps{cluster: e.cluster}
	}
	source := slotOf(e.step.ID)
	// A step that comes again, or late, must not touch a later transaction.
	if e.step.Index <= taken.bySlot[source] {
		return s.index, nil
	}
	taken.bySlot[source] = e.step.Index

	staged := s.txns.staged[e.step.Producer.ID]
	isKnown := staged != nil && staged.Began == e.step.Began
	switch {
	case e.step.Verb == txn.Open:
		if !isKnown {
			s.dropStaged(staged)
			staged = &stagedOffsets{Transaction: e.step.Transaction}
			s.txns.staged[staged.Producer.ID] = staged
		}
		for _, p := range e.step.Participants {
			if staged.group(p.Group) == nil {
				staged.groups = append(staged.groups, &stagedGroup{name: p.Group})
			}
		}
	case !isKnown:
	case e.step.Verb == txn.Commit:
		s.commitStaged(staged)
		s.dropStaged(staged)
	default:
		s.dropStaged(staged)
	}
	return s.index, nil
}

// dropStray forgets a transaction that its coordinator does not know.
type dropStray struct{ txn.Transaction }

func (e *dropStray) apply(s *state) (any, error) {
	if staged := s.txns.staged[e.Producer.ID]; staged != nil && staged.Transaction == e.Transaction {
		s.dropStaged(staged)
	}
	return nil, nil
}

// dropStaged does nothing for nil.
func (s *state) dropStaged(staged *stagedOffsets) {
	if staged != nil {
		s.txns.stagedBytes -= staged.bytes()
		delete(s.txns.staged, staged.Producer.ID)
	}
}

// commitStaged cannot refuse, since the transaction is decided. Its room was checked when it was staged.
func (s *state) commitStaged(staged *stagedOffsets) {
	for _, want := range staged.groups {
		for _, at := range want.positions {
			t, _ := s.ensureTopic(s.useByKafka(want.name), at.Topic)
			p := t.partitions[at.Index]
			// Members that poll may have joined meanwhile, and only a reset moves their commits back.
			if p.owner == nil || p.advancedBy(at.Offset) {
				s.applySteps([]commitStep{{p, at.Offset, at.Metadata}})
			}
		}
	}
}

// stageOffsets adds commits to an open transaction. The leader has checked which member sent it. Its result is its own index.
type stageOffsets struct {
	id       string
	producer txn.Producer
	group    string
	// generation is the sender's, or negative if it did not say.
	generation int64
	positions  []position
}

func (e *stageOffsets) apply(s *state) (any, error) {
	g := s.groups[e.group]
	staged := s.txns.staged[e.producer.ID]
	switch {
	case staged == nil, staged.Producer != e.producer:
		return nil, txn.StaleEpoch
	case staged.ID != e.id:
		return nil, txn.UnknownProducer
	case staged.group(e.group) == nil:
		return nil, txn.InvalidState
	case g.hasOwnMembers():
		return nil, classic.UnknownMember
	case e.generation >= 0 && e.generation < int64(g.generation().Number):
		// One owner: a round has finished since the leader's check, and the new owners may have read the commits.
		return nil, classic.IllegalGeneration
	case s.txns.stagedBytes+positionsBytes(e.positions) > maxStagedBytes:
		return nil, txn.Full
	}
	if err := s.checkRoomFor(g, e.positions); err != nil {
		return nil, err
	}
	replaced := map[partitionID]bool{}
	for _, at := range e.positions {
		replaced[at.id()] = true
	}
	into := staged.group(e.group)
	s.txns.stagedBytes -= positionsBytes(into.positions)
	into.positions = slices.DeleteFunc(into.positions, func(at position) bool { return replaced[at.id()] })
	into.positions = append(into.positions, e.positions...)
	s.txns.stagedBytes += positionsBytes(into.positions)
	return s.index, nil
}

// unstable returns the partitions for which an open transaction may yet change the group's commit.
func (s *state) unstable(group string) map[TopicPartition]bool {
	partitions := map[TopicPartition]bool{}
	for _, staged := range s.txns.staged {
		if g := staged.group(group); g != nil {
			for _, at := range g.positions {
				partitions[TopicPartition{at.Topic.Name, at.Index}] = true
			}
		}
	}
	return partitions
}
