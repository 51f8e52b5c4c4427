package groups

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/groups/txn"
	"github.com/brocklog/brock/internal/record"
)

var payer = txn.Producer{ID: 40}

func stepOf(verb txn.Verb, began, index uint64, group string) *takeStep {
	t := txn.Transaction{ID: "pay", Producer: payer, Began: began, BeganMs: 50_000}
	return &takeStep{7, txn.Step{Transaction: t, Index: index, Verb: verb, Participants: []txn.Participant{{Group: group}}}}
}

func stageOf(group string, generation int64, offset record.Offset) *stageOffsets {
	return &stageOffsets{"pay", payer, group, generation, []position{{kafkaOrders, 0, offset, "staged"}}}
}

// withTransactions adds every kind of entry about Kafka's transactions, and leaves one of them in each state.
func withTransactions(entries [][]byte) [][]byte {
	add := func(cmd command) (index uint64) {
		entries = append(entries, encodeEntry(cmd, 50_000))
		return uint64(len(entries))
	}
	holder := asHolder{7, "pay", payer}
	participants := []txn.Participant{{Topic: "T1", Partition: 2}, {Group: "relay"}}
	add(&initProducer{7, txn.Init{ID: "pay", Timeout: time.Minute, Current: txn.NoProducer, UnusedID: payer.ID}})
	began := add(&addParticipants{holder, participants})
	add(stepOf(txn.Open, began, began, "relay"))
	add(stageOf("relay", -1, 3))
	decided := add(&endTransaction{holder, began, txn.Commit})
	add(stepOf(txn.Commit, began, decided, "relay"))
	add(&finishEnding{decided})

	began = add(&addParticipants{holder, participants})
	add(stepOf(txn.Open, began, began, "relay"))
	add(stageOf("relay", -1, 4))

	add(&initProducer{7, txn.Init{ID: "slow", Timeout: time.Hour, Current: txn.NoProducer, UnusedID: 41}})
	began = add(&addParticipants{asHolder{7, "slow", txn.Producer{ID: 41}}, participants[:1]})
	add(&fenceProducer{"slow", began})
	add(&dropStray{txn.Transaction{ID: "gone", Producer: txn.Producer{ID: 42}, Began: 1}})
	return entries
}

func TestTransactionsSurviveASnapshot(t *testing.T) {
	s := readFormatSample(t, kafkaFormat, kafkaSampleLog())
	steps := s.txns.ids.Steps()
	if len(steps) != 2 || steps[0].Verb != txn.Open || steps[1].Verb != txn.AbortAndFence || s.txns.ids.Holder("slow").Producer.Epoch != 1 {
		t.Errorf("the steps are %+v", steps)
	}
	if s.groups["relay"].partition("T1", 0).offset != 3 || !s.unstable("relay")[TopicPartition{"orders", 0}] {
		t.Error("the first offset is not committed, or the second is not staged")
	}
	if replayed := replay(t, kafkaSampleLog()).txns; replayed.stagedBytes != s.txns.stagedBytes || replayed.ids.StepBytes() != s.txns.ids.StepBytes() {
		t.Error("the sizes after a replay differ from those after a restore")
	}
}

func TestStagedOffsetsCountOnlyAtTheirCommit(t *testing.T) {
	s := newState()
	zombie := stageOf("g", -1, 9)
	zombie.producer.Epoch--
	for i, step := range []struct {
		cmd       command
		refusal   error
		committed record.Offset
		unstable  bool
	}{
		{&kafkaCommit{"g", -1, []position{{kafkaOrders, 0, 1, ""}}, nil}, nil, 1, false},
		{stageOf("g", -1, 9), txn.StaleEpoch, 1, false},
		{stepOf(txn.Open, 10, 10, "g"), nil, 1, false},
		{stageOf("other", -1, 9), txn.InvalidState, 1, false},
		{zombie, txn.StaleEpoch, 1, false},
		{stageOf("g", -1, 2), nil, 1, true},
		{stepOf(txn.Abort, 10, 11, "g"), nil, 1, false},
		// A late open begins nothing, and a late decision does not end the next transaction.
		{stepOf(txn.Open, 10, 10, "g"), nil, 1, false},
		{stageOf("g", -1, 9), txn.StaleEpoch, 1, false},
		{stepOf(txn.Open, 12, 12, "g"), nil, 1, false},
		{&saveGeneration{"g", generationOf(4, "m")}, nil, 1, false},
		{stageOf("g", 3, 9), classic.IllegalGeneration, 1, false},
		{stageOf("g", 4, 3), nil, 1, true},
		{stepOf(txn.Abort, 10, 11, "g"), nil, 1, true},
		{stageOf("g", 4, 4), nil, 1, true},
		{stepOf(txn.Commit, 12, 13, "g"), nil, 4, false},
	} {
		before := s.snapshot()
		err := s.apply(s.index, s.nowMs, step.cmd).err
		committed, unstable := s.groups["g"].partition("T1", 0).offset, len(s.unstable("g")) > 0
		if !errors.Is(err, step.refusal) || committed != step.committed || unstable != step.unstable {
			t.Fatalf("step %d gave %v, the commit %d, unstable %t", i, err, committed, unstable)
		}
		if err != nil && !bytes.Equal(before, s.snapshot()) {
			t.Fatalf("step %d was refused, and changed the state", i)
		}
	}
	if s.txns.stagedBytes != 0 {
		t.Errorf("%d staged bytes are left", s.txns.stagedBytes)
	}
}
