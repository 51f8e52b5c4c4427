package groups

import (
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

func sized(bytes int) []output {
	return []output{{"T", 1, []cluster.Share{{Run: record.Run{Data: make([]byte, bytes)}}}}}
}

func TestUnfinishedTransactionsAreBounded(t *testing.T) {
	s := newState()
	if err := s.apply(1, 0, &transact{outputs: sized(2 * maxUnfinishedBytes)}).err; err != nil {
		t.Fatalf("a large transaction alone: %v", err)
	}
	if err := s.apply(2, 0, &transact{outputs: sized(1)}).err; !problem.Is(err, problem.Overloaded) {
		t.Fatalf("one more behind it: %v", err)
	}
	s.apply(3, 0, &finish{index: 1})
	if err := s.apply(4, 0, &transact{outputs: sized(1)}).err; err != nil {
		t.Fatalf("after it finished: %v", err)
	}
}

func TestReceiptLastsTenMinutesFromTheFinish(t *testing.T) {
	s, e := newState(), &transact{idempotency: &cluster.Idempotency{Key: [16]byte{1}}, outputs: sized(1)}
	repeats := func(at time.Duration) bool {
		return s.apply(s.index+1, at.Milliseconds(), e).value.(*accepted).duplicate
	}
	if repeats(0) || !repeats(time.Hour) {
		t.Fatal("an unfinished transaction must keep its key for good")
	}
	s.apply(s.index+1, time.Hour.Milliseconds(), &finish{index: 1})
	if !repeats(time.Hour + 10*time.Minute) {
		t.Error("the key was forgotten within 10 minutes")
	}
	if repeats(2*time.Hour) || s.ledger.receiptBytes != 0 {
		t.Error("the key is never forgotten")
	}
}

func TestGrowthOfTopicsIsBounded(t *testing.T) {
	s := newState()
	s.apply(1, 0, &reset{"g", []position{{Topic: topicRef{"T", "t", 1}}}})
	s.bytes = 2*maxStateBytes - partitionBytes
	if err := s.checkGrowth(s.groups["g"], []topicRef{{"T", "t", 2}}); err != nil {
		t.Errorf("just inside the bound: %v", err)
	}
	if err := s.checkGrowth(s.groups["g"], []topicRef{{"T", "t", 3}}); !problem.Is(err, problem.Overloaded) {
		t.Errorf("just past it: %v", err)
	}
}

func TestCommitMetadataIsBounded(t *testing.T) {
	s, ref := newState(), topicRef{"T", "t", meta.MaxPartitions}
	var positions []position
	for i := range ref.Partitions {
		positions = append(positions, position{ref, i, 1, strings.Repeat("x", MaxMetadataBytes)})
	}
	store := func(group string) error {
		return s.apply(s.index+1, 0, &commit{group: group, positions: positions}).err
	}
	for _, group := range []string{"a", "b", "c", "c"} {
		if err := store(group); err != nil {
			t.Fatal(err)
		}
	}
	if err := store("d"); !problem.Is(err, problem.Overloaded) || s.groups["d"] != nil {
		t.Fatalf("past the bound: %v", err)
	}
	s.apply(s.index+1, 0, &deleteGroup{"a"})
	if err := store("d"); err != nil {
		t.Fatalf("after making room: %v", err)
	}
}

func TestOffsetNoteLastsUntilTheFinish(t *testing.T) {
	s, id := readFormatSample(t, kafkaFormat, kafkaSampleLog()), partitionID{"T2", 0}
	if got := s.notedOffset(15, id); got != 41 {
		t.Fatalf("the snapshot has the offset %d", got)
	}
	s.apply(s.index+1, s.nowMs, &finish{index: 15})
	s.apply(s.index+1, s.nowMs, &noteOffsets{[]offsetNote{{15, id, 41}}})
	if len(s.ledger.notes) != 0 {
		t.Errorf("the notes %v are left", s.ledger.notes)
	}
}
