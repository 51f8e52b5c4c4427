package rules

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// bench plays the leader of one queue, on a clock of its own. Every entry goes through its stored form.
type bench struct {
	*testing.T
	state    *State
	schedule *Schedule
	index    uint64
	now      time.Time
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, state: NewState(), now: time.UnixMilli(1_000_000)}
	b.create("q")
	b.schedule = NewSchedule(b.queue(), b.now)
	return b
}

func (b *bench) create(name string) {
	s := DefaultSettings(name)
	s.ID, s.Revision, s.MaxAttempts = name, "1", 3
	b.apply(&Put{Settings: s, Starts: []record.Offset{0}})
}

func (b *bench) queue() *Queue { return b.state.Queues["q"] }

func (b *bench) apply(e Entry) Result {
	decoded, err := Decode(Encode(e))
	if err != nil {
		b.Fatal(err)
	}
	b.index++
	return b.state.Apply(b.index, decoded)
}

func (b *bench) batch(name string, ops ...Op) []Outcome {
	return b.apply(&Batch{Name: name, ID: name, Sequence: b.state.Queues[name].Sequence + 1, AtMs: b.now.UnixMilli(), Ops: ops}).Outcomes
}

func (b *bench) do(ops ...Op) []Outcome {
	outcomes := b.batch("q", ops...)
	for i := range ops {
		b.schedule.Observe(&ops[i], &outcomes[i], 0, b.now)
	}
	return outcomes
}

func (b *bench) admit(offset int, key Key, dueMs int64) {
	b.schedule.Admit(Ready{Job: Job{Ref: RefOf(0, record.Offset(offset)), Key: key, DueMs: dueMs, Timed: true}}, b.now.UnixMilli())
}

// lease hands out the next record for a second, and returns an op that speaks for the delivery.
func (b *bench) lease() (receipt Op, ok bool) {
	for {
		r, ok := b.schedule.Take(b.now.UnixMilli(), math.MaxInt64)
		if !ok {
			return Op{}, false
		}
		if out := b.do(LeaseOp(r.Job, 1000))[0]; out.Effect == Changed {
			return Op{Ref: r.Ref, Delivery: out.Try.Delivery}, true
		}
	}
}

// modelled is what a trivial queue knows of a record.
type modelled struct {
	key             Key
	dueMs           int64
	notBefore       time.Time
	delivery        Delivery
	finished, dying bool
}

func TestRandomRunsKeepThePromises(t *testing.T) {
	for seed := range uint64(20) {
		b, random := newBench(t), rand.New(rand.NewPCG(seed, 0))
		var records []*modelled
		var receipts []Op
		receive := func() {
			receipt, ok := b.lease()
			if !ok {
				return
			}
			m := records[receipt.Ref.Offset()]
			if m.finished || m.dying || b.now.Before(m.notBefore) {
				t.Fatalf("seed %d: at %v, offset %d was given: %+v", seed, b.now, receipt.Ref.Offset(), m)
			}
			for _, earlier := range records[:receipt.Ref.Offset()] {
				if m.key != NoKey && earlier.key == m.key && !earlier.finished {
					t.Fatalf("seed %d: offset %d overtook its key", seed, receipt.Ref.Offset())
				}
			}
			m.notBefore, m.delivery = b.now.Add(time.Second), receipt.Delivery
			receipts = append(receipts, receipt)
		}
		settle := func(op Op) {
			m, out := records[op.Ref.Offset()], b.do(op)[0]
			switch {
			case op.Delivery != m.delivery && out.Effect != Stale:
				t.Fatalf("seed %d: an old receipt was heeded: %+v, %+v", seed, op, out)
			case out.Effect == Finished:
				m.finished = true
			case out.Effect != Changed:
			case out.Try.Phase == Dying:
				m.dying = true
			case op.Kind != Lapse:
				m.notBefore = b.now.Add(time.Duration(op.N) * time.Millisecond)
			}
		}
		tick := func(d time.Duration) {
			b.now = b.now.Add(d)
			for _, lapse := range b.schedule.Lapses(nil, b.now, math.MaxInt) {
				settle(lapse)
			}
			for ref, letter := range b.queue().Dying {
				b.do(BuryOp(ref, letter.Delivery, PartitionID{"dead", 0}))
				settle(Op{Kind: Buried, Ref: ref, Delivery: letter.Delivery, N: int64(b.index)})
			}
		}
		for range 3000 {
			switch luck := random.IntN(100); {
			case luck < 20:
				m := &modelled{key: Key(random.IntN(8)), dueMs: b.now.UnixMilli() + random.Int64N(4000) - 3000}
				m.notBefore = time.UnixMilli(m.dueMs)
				b.admit(len(records), m.key, m.dueMs)
				records = append(records, m)
			case luck < 50:
				receive()
			case luck < 85 && len(receipts) > 0:
				op := receipts[max(0, len(receipts)-1-random.IntN(6))]
				op.Kind = []Kind{Ack, Ack, Nack, Release, Extend, GiveUp}[random.IntN(6)]
				op.N = random.Int64N(3) * 500
				if op.Kind == Extend {
					op.N += 1000
				}
				settle(op)
			case luck < 99:
				tick(time.Duration(random.IntN(400)) * time.Millisecond)
			default:
				b.failOver(records)
			}
		}
		for range 2 * len(records) {
			tick(time.Second)
			receive()
			last := receipts[len(receipts)-1]
			last.Kind = Ack
			settle(last)
		}
		for offset, m := range records {
			if !m.finished {
				t.Fatalf("seed %d: offset %d is stuck: %+v", seed, offset, m)
			}
		}
		if left := b.schedule.MemoryBytes() + b.queue().Open() + int64(len(b.state.burials)+len(b.schedule.cancelled)); left != 0 {
			t.Fatalf("seed %d: an empty queue still holds %+v", seed, b.schedule)
		}
	}
}

// failOver starts again from a snapshot, as a new leader on another node would.
func (b *bench) failOver(records []*modelled) {
	snapshot := b.state.Freeze().Snapshot()
	var err error
	if b.state, err = Restore(snapshot); err != nil || !bytes.Equal(b.state.Snapshot(), snapshot) {
		b.Fatalf("the snapshot does not come back: %v", err)
	}
	b.schedule = NewSchedule(b.queue(), b.now)
	backlog := b.queue().Lanes[0].Backlog()
	for offset := backlog.Seek(0); int(offset) < len(records); offset = backlog.Seek(offset + 1) {
		b.admit(int(offset), records[offset].key, records[offset].dueMs)
	}
}

func TestAFrozenStateDoesNotChange(t *testing.T) {
	b := newBench(t)
	b.admit(0, NoKey, 0)
	b.admit(1, NoKey, 0)
	first, _ := b.lease()
	frozen, before := b.state.Freeze(), b.state.Snapshot()
	b.lease()
	first.Kind = GiveUp
	b.do(first)
	if !bytes.Equal(frozen.Snapshot(), before) || bytes.Equal(b.state.Snapshot(), before) {
		t.Error("the frozen copy followed the state, or the state stood still")
	}
}

func TestARepeatedBatchTakesEffectOnce(t *testing.T) {
	b := newBench(t)
	batch := &Batch{Name: "q", ID: "q", Sequence: 1, Ops: []Op{LeaseOp(Job{}, 1000)}}
	if first, again := b.apply(batch), b.apply(batch); first.Outcomes[0] != again.Outcomes[0] || again.Outcomes[0].Try.Attempts != 1 {
		t.Errorf("got %+v, then %+v", first, again)
	}
}

func TestAPartitionHasOneBurialAtATime(t *testing.T) {
	b := newBench(t)
	b.create("other")
	reject, bury := Op{Kind: Reject}, BuryOp(0, 0, PartitionID{"dead", 0})
	b.batch("q", reject, bury)
	b.failOver(nil)
	if out := b.batch("other", reject, bury)[1]; out.Effect != Busy {
		t.Fatalf("a second burial could overtake the first: %+v", out)
	}
	b.apply(&Delete{Name: "q", ID: "q"})
	if out := b.batch("other", bury)[0]; out.Effect != Changed {
		t.Fatalf("a deleted queue still holds the partition: %+v", out)
	}
}

func TestARewoundPartitionsOffsetsAreNewAgain(t *testing.T) {
	b := newBench(t)
	b.do(Op{Kind: Pass, N: 10}, LeaseOp(Job{Ref: RefOf(0, 12)}, 1000), Op{Kind: Rewind, N: 5})
	if next := b.queue().Lanes[0].Backlog().Seek(0); next != 5 || b.queue().Open() != 0 {
		t.Errorf("the queue would read on from %d, with %d records open", next, b.queue().Open())
	}
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	s := DefaultSettings("q")
	for attempt, full := range map[int]int64{1: 1000, 2: 2000, 5: 16_000, 11: 600_000, MaxAttempts: 600_000} {
		seen := map[int64]bool{}
		for seed := range uint64(50) {
			wait := s.backoffMs(attempt, seed)
			seen[wait] = true
			if wait > full || wait < full*3/4 {
				t.Fatalf("attempt %d waits %d ms", attempt, wait)
			}
		}
		if len(seen) < 10 {
			t.Errorf("attempt %d has only the waits %v", attempt, seen)
		}
	}
}

func TestCutOrNewerBytesAreRefused(t *testing.T) {
	b := newBench(t)
	b.do(LeaseOp(Job{Key: 7}, 1000), Op{Kind: GiveUp, Delivery: 1, Text: "why"})
	entry, snapshot := Encode(&Batch{Name: "q", Ops: []Op{{Kind: Nack, Text: "why"}}}), b.state.Snapshot()
	for cut := range len(entry) {
		if _, err := Decode(entry[:cut]); err == nil {
			t.Errorf("%d bytes of an entry were taken", cut)
		}
	}
	for cut := 1; cut < len(snapshot); cut++ {
		if _, err := Restore(snapshot[:cut]); err == nil {
			t.Errorf("%d bytes of a snapshot were taken", cut)
		}
	}
	if _, err := Decode(Encode(&Batch{Ops: []Op{{Kind: Redrive + 1}}})); !errors.Is(err, problem.ErrNewerFormat) {
		t.Errorf("an unknown op gave %v", err)
	}
}

func heapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// This is the costliest million: each record has a key of its own, and a Try.
func TestAMillionRecordsInBackoffFitTheirEstimate(t *testing.T) {
	const million = 1_000_000
	before, b := heapBytes(), newBench(t)
	var ops []Op
	for offset := range million {
		b.admit(offset, Key(offset+1), 0)
		r, _ := b.schedule.Take(b.now.UnixMilli(), math.MaxInt64)
		ops = append(ops, LeaseOp(r.Job, 1000), Op{Kind: Nack, Ref: r.Ref, Delivery: 1, N: 3_600_000})
		if len(ops) == 2000 {
			b.do(ops...)
			ops = ops[:0]
		}
	}
	used, estimate := heapBytes()-before, b.schedule.MemoryBytes()+b.queue().MemoryBytes()
	t.Logf("%d bytes are used, and %d estimated", used, estimate)
	if used > estimate || estimate > 104<<20 {
		t.Error("the estimate is too low, or over a queue's default bound")
	}
	b.admit(million, million+1, 0)
	if receipt, _ := b.lease(); receipt.Ref.Offset() != million {
		t.Errorf("offset %d came next", receipt.Ref.Offset())
	}
}
