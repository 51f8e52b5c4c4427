package groups

import (
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/txn"
)

// This file is the entries of the log that coordinates a transactional id. Their rules are package txn.

// kafkaTransactions is the part of a state that Kafka's transactions use.
type kafkaTransactions struct {
	// ids is the transactional ids that this log coordinates.
	ids *txn.State
	// staged holds the open transactions that commit to this log's groups, by producer ID. stagedBytes is the sum of their sizes.
	staged      map[int64]*stagedOffsets
	stagedBytes int
	taken       takenSteps
}

// takenSteps is the last step that this log's groups took from each log.
type takenSteps struct {
	// cluster is the one in which the indexes count. A recovery may set logs back, so they start again in a new one.
	cluster uint64
	bySlot  [meta.GroupLogs]uint64
}

func (s *state) entryIn(cluster uint64) txn.Entry {
	return txn.Entry{Index: s.index, AtMs: s.nowMs, Cluster: cluster}
}

// stepped is the result of an entry about a transactional id.
type stepped struct {
	id       string
	producer txn.Producer
	// step is nil if the entry has nothing to tell participants.
	step *txn.Step
	// writes is the id's steps that are under way, if the replica that gave this result leads.
	writes []*stepWrite
}

// asHolder is the start of an entry that only the holder of a transactional id may make.
type asHolder struct {
	cluster  uint64
	id       string
	producer txn.Producer
}

type initProducer struct {
	cluster uint64
	txn.Init
}

func (e *initProducer) apply(s *state) (any, error) {
	producer, step, err := s.txns.ids.Init(s.entryIn(e.cluster), e.Init)
	return &stepped{id: e.ID, producer: producer, step: step}, err
}

type addParticipants struct {
	asHolder
	participants []txn.Participant
}

func (e *addParticipants) apply(s *state) (any, error) {
	step, err := s.txns.ids.Add(s.entryIn(e.cluster), e.id, e.producer, e.participants)
	return &stepped{id: e.id, step: step}, err
}

// endTransaction is the decision.
type endTransaction struct {
	asHolder
	began uint64
	verb  txn.Verb
}

func (e *endTransaction) apply(s *state) (any, error) {
	step, err := s.txns.ids.End(s.entryIn(e.cluster), e.id, e.producer, e.began, e.verb)
	return &stepped{id: e.id, step: step}, err
}

// fenceProducer aborts a transaction that is overdue, or at an operator's wish.
type fenceProducer struct {
	id    string
	began uint64
}

func (e *fenceProducer) apply(s *state) (any, error) {
	return &stepped{id: e.id, step: s.txns.ids.Fence(s.entryIn(0), e.id, e.began)}, nil
}

// finishEnding says that every participant has the decision at index.
type finishEnding struct{ index uint64 }

func (e *finishEnding) apply(s *state) (any, error) {
	s.txns.ids.Finish(e.index)
	return nil, nil
}
