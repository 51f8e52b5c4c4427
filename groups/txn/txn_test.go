package txn

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

// log gives each change the next index.
type log struct {
	*testing.T
	*State
	last Entry
}

func newLog(t *testing.T) *log { return &log{T: t, State: New(nil, nil)} }

func (l *log) next() Entry {
	l.last.Index++
	return l.last
}

func (l *log) init(id string, current Producer, want error) (Producer, *Step) {
	l.Helper()
	e := l.next()
	p, step, err := l.Init(e, Init{id, time.Minute, current, int64(e.Index)})
	l.expect(err, want)
	return p, step
}

func (l *log) add(p Producer, partition int, want error) *Step {
	l.Helper()
	step, err := l.Add(l.next(), "a", p, []Participant{{Topic: "T", Partition: partition}})
	l.expect(err, want)
	return step
}

func (l *log) end(p Producer, began uint64, verb Verb, want error) *Step {
	l.Helper()
	step, err := l.End(l.next(), "a", p, began, verb)
	l.expect(err, want)
	return step
}

func (l *log) expect(got, want error) {
	l.Helper()
	if !errors.Is(got, want) {
		l.Fatalf("got %v, want %v", got, want)
	}
}

func TestDecisionStandsAndMayBeRepeated(t *testing.T) {
	l := newLog(t)
	p, _ := l.init("a", NoProducer, nil)
	l.end(p, 0, Commit, InvalidState)
	first := l.add(p, 0, nil)
	if l.add(p, 0, nil) != nil || l.add(p, 1, nil).Began != first.Began {
		t.Error("a repeated partition made a step, or a second one began another transaction")
	}
	decision := l.end(p, first.Began, Commit, nil)
	if len(decision.Participants) != 2 || l.end(p, 0, Commit, nil) != nil {
		t.Errorf("the decision is %+v, or its repeat made a step", decision)
	}
	l.end(p, 0, Abort, InvalidState)

	second := l.add(p, 0, nil)
	l.end(p, first.Began, Commit, Busy)
	if l.Fence(l.next(), "a", first.Began) != nil {
		t.Error("a late abort hit the next transaction")
	}
	if steps := l.Steps(); len(steps) != 2 || steps[0] != decision || steps[1] != second {
		t.Errorf("a new leader would send %+v", steps)
	}
	l.Finish(decision.Index)
	l.Finish(l.end(p, second.Began, Abort, nil).Index)
	if l.StepBytes() != 0 || len(l.Steps()) != 0 {
		t.Errorf("%d bytes are left", l.StepBytes())
	}
}

func TestSuccessorFencesTheHolder(t *testing.T) {
	l := newLog(t)
	zombie, _ := l.init("a", NoProducer, nil)
	open := l.add(zombie, 0, nil)
	successor, abort := l.init("a", NoProducer, nil)
	if zombie.Epoch != 0 || successor != (Producer{zombie.ID, 1}) || abort.Verb != AbortAndFence || abort.Transaction != open.Transaction {
		t.Errorf("%v was succeeded by %v, with %+v", zombie, successor, abort)
	}
	l.add(zombie, 0, Fenced)
	l.end(zombie, l.add(successor, 0, nil).Began, Commit, Fenced)
	l.init("a", zombie, Fenced)
	l.add(Producer{99, 1}, 0, UnknownProducer)
}

func TestProducerGoesOnAfterATimeoutOrALostAnswer(t *testing.T) {
	l := newLog(t)
	p, _ := l.init("a", NoProducer, nil)
	began := l.add(p, 0, nil).Began
	if h := l.Holder("a"); h.Overdue(time.Minute-1, 0) || !h.Overdue(time.Minute, 0) {
		t.Error("the transaction is not overdue exactly at its timeout")
	}
	l.Fence(l.next(), "a", began)
	l.end(p, began, Commit, Fenced)
	second, _ := l.init("a", p, nil)
	third, _ := l.init("a", second, nil)
	if again, _ := l.init("a", second, nil); second.Epoch != 1 || third.Epoch != 2 || again != third {
		t.Errorf("got %v, %v and %v", second, third, again)
	}
}

func TestEpochsNeverWrap(t *testing.T) {
	for _, timesOut := range []bool{false, true} {
		l := newLog(t)
		first, _ := l.init("a", NoProducer, nil)
		p := first
		for p.Epoch < lastEpoch-1 {
			p, _ = l.init("a", p, nil)
		}
		if began := l.add(p, 0, nil).Began; timesOut {
			l.Fence(l.next(), "a", began)
			l.add(Producer{p.ID, lastEpoch}, 0, Fenced)
		}
		next, _ := l.init("a", p, nil)
		if again, _ := l.init("a", p, nil); next.ID == first.ID || next.Epoch != 0 || again != next {
			t.Errorf("after %v come %v and %v", p, next, again)
		}
	}
}

func TestRestoreFencesEveryProducer(t *testing.T) {
	l := newLog(t)
	p, _ := l.init("a", NoProducer, nil)
	began := l.add(p, 0, nil).Began
	l.last.Cluster = 7
	l.end(p, began, Commit, Fenced)
	if !l.Holder("a").Overdue(0, 7) {
		t.Error("the open transaction is not overdue")
	}
	if next, abort := l.init("a", p, nil); next.ID == p.ID || abort == nil {
		t.Errorf("got %v and %+v", next, abort)
	}
}

func TestIdleIDsAreBoundedAndExpire(t *testing.T) {
	l := newLog(t)
	p, _ := l.init("a", NoProducer, nil)
	l.add(p, 0, nil)
	for i := range 100_000 {
		l.init(fmt.Sprint("checkpoint-", i), NoProducer, nil)
	}
	if l.idleBytes > MaxIdleBytes || l.Len() != l.idle.Len()+1 || l.Holder("checkpoint-0") != nil || l.Holder("checkpoint-90000") == nil {
		t.Errorf("%d ids take %d bytes, or the wrong ones were kept", l.Len(), l.idleBytes)
	}
	l.last.AtMs += IDLifetime.Milliseconds()
	l.init("b", NoProducer, nil)
	if l.Len() != 2 || l.Holder("a") == nil {
		t.Errorf("%d ids are left, want the open one and the new one", l.Len())
	}
}

func TestOpenTransactionsAreBounded(t *testing.T) {
	l := newLog(t)
	p, _ := l.init("a", NoProducer, nil)
	began := l.add(p, 0, nil).Began
	for partition := 1; l.StepBytes()+300 < maxStepBytes; partition++ {
		l.add(p, partition, nil)
	}
	_, err := l.Add(l.next(), "a", p, []Participant{{Group: "g"}, {Group: "h"}})
	l.expect(err, Full)
	l.end(p, began, Commit, nil)
}
