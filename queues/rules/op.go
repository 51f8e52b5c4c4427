package rules

import "github.com/brocklog/brock/cluster/meta"

// Kind says what an op does. The numbers are stored.
type Kind uint8

// The kinds of op on one record. All but Lease and Reject speak for a delivery, and are stale once there has been another.
const (
	// Lease hands the record out for N ms, if its last delivery is still the op's.
	Lease Kind = iota + 1
	Ack
	// Nack fails the attempt because of Text. The record waits N ms, or the backoff if N is negative.
	Nack
	// GiveUp is Nack as if the attempt were the last.
	GiveUp
	// Extend makes the lease last at least N ms from now.
	Extend
	// Release takes the attempt back. The record waits N ms.
	Release
	// Lapse fails the attempt because its lease has ended.
	Lapse
	// Missing says that the record is no longer in its partition.
	Missing
	// Reject makes a dead letter of a record that was never handed out, because of Text.
	Reject
	// Bury decides that a dying record's letter goes to partition N of the topic whose id is Text, as part of this entry.
	Bury
	// Buried says that the letter is stored: at offset N, or at an unknown one if N is negative.
	Buried
	// Unbury undoes Bury, because that topic was deleted.
	Unbury
)

// The kinds of op on a lane, which is the Ref's, or on the queue.
const (
	// Pass finishes the records that have no Try from the Ref's offset up to offset N.
	Pass Kind = iota + 32
	// Expire says that the partition now starts at offset N.
	Expire
	// Rewind says that the partition has lost its end, and will give out the offsets from N on again.
	Rewind
	// Grow says that the queue's topic has N partitions.
	Grow
	// Redrive opens the letters that the queue has written.
	Redrive
)

func (k Kind) known() bool { return (Lease <= k && k <= Unbury) || (Pass <= k && k <= Redrive) }

// Op is one step of a Batch. Its Kind says what N and Text mean.
type Op struct {
	Kind     Kind
	Delivery Delivery
	// Size and Key are set for Lease alone.
	Size Size
	Key  Key
	Ref  Ref
	N    int64
	Text string
}

// LeaseOp returns the op that hands out a job.
func LeaseOp(j Job, ms int64) Op {
	return Op{Kind: Lease, Ref: j.Ref, Delivery: j.Delivery, Key: j.Key, Size: j.Size, N: ms}
}

// BuryOp returns the op that sends a dying record's letter to a partition.
func BuryOp(ref Ref, delivery Delivery, to PartitionID) Op {
	return Op{Kind: Bury, Ref: ref, Delivery: delivery, N: int64(to.Index), Text: string(to.Topic)}
}

func (op *Op) partition() PartitionID { return PartitionID{meta.TopicID(op.Text), int(op.N)} }

// Effect sums up an Outcome.
type Effect uint8

// The effects.
const (
	// Unchanged is the effect of a repeat.
	Unchanged Effect = iota
	// Stale means that the op came too late, and changed nothing.
	Stale
	// Changed means that the record has the outcome's Try, or that an op on a lane or the queue took effect.
	Changed
	// Finished means that the record is no longer open. The outcome has its last Try.
	Finished
	// Busy means that a Bury has to wait for an earlier one to the same partition.
	Busy
)

// Outcome is what became of an op.
type Outcome struct {
	Effect Effect
	Try    Try
	// N is the entry's index after Bury, and a count of records after Expire and Redrive.
	N int64
}

// change is a queue while one batch is applied to it.
type change struct {
	*Queue
	state *State
	index uint64
	atMs  int64
}

func (c change) apply(op *Op) Outcome {
	if op.Ref.Lane() >= len(c.Lanes) {
		return Outcome{Effect: Stale}
	}
	lane := c.Lanes[op.Ref.Lane()]
	if op.Kind >= Pass {
		return c.applyToLane(lane, op)
	}
	t, open := lane.lookUp(op.Ref.Offset())
	switch {
	case !open:
		return c.afterTheEnd(op)
	case op.Delivery != t.Delivery:
		return Outcome{Effect: Stale}
	case t.Phase == Dying:
		return c.applyToDying(op, t)
	case op.Kind == Lease:
		return c.lease(op, t)
	case op.Kind == Reject && t.Phase == 0:
		return c.giveUp(op.Ref, t, op.Text)
	case t.Phase == 0:
		return Outcome{Effect: Stale}
	}
	return c.settle(op, t)
}

// afterTheEnd answers an op on a record that is finished.
func (c change) afterTheEnd(op *Op) Outcome {
	if op.Kind == Lease {
		return Outcome{Effect: Finished, Try: Try{Key: op.Key}}
	}
	last, contested := c.endings.byRef[op.Ref]
	if contested && (last.delivery != op.Delivery || (last.buried && !op.fails())) {
		return Outcome{Effect: Stale}
	}
	return Outcome{}
}

func (op *Op) fails() bool { return op.Kind == Nack || op.Kind == GiveUp }

func (c change) lease(op *Op, t Try) Outcome {
	if t.Phase == Leased {
		return Outcome{Effect: Stale}
	}
	t.Key = op.Key
	t.Size = op.Size
	t.Delivery++
	t.Attempts++
	return c.enter(op.Ref, t, Leased, op.N)
}

// settle applies an op that speaks for the record's last delivery. Its lease may have ended, so long as no other has begun.
func (c change) settle(op *Op, t Try) Outcome {
	switch {
	case op.Kind == Ack:
		c.Totals.Acknowledged++
		if t.Delivery != 1 {
			c.endings.add(ending{ref: op.Ref, delivery: t.Delivery})
		}
		return c.finish(op.Ref, t)
	case op.Kind == Missing:
		c.Totals.Expired++
		return c.finish(op.Ref, t)
	case op.Kind == Extend && t.Phase == Leased:
		return c.enter(op.Ref, t, Leased, max(t.Ms, op.N))
	case op.Kind == Extend && t.Phase == Returned:
		return c.enter(op.Ref, t, Leased, op.N)
	case op.Kind == Extend:
		return Outcome{Effect: Stale}
	case op.Kind == GiveUp && t.Phase == Returned:
		return c.giveUp(op.Ref, t, op.Text)
	case t.Phase != Leased:
		return Outcome{} // The attempt has already failed.
	case op.Kind == Release:
		t.Attempts--
		return c.retry(op.Ref, t, op.N)
	case op.Kind == Lapse, op.fails():
		return c.fail(op, t)
	}
	return Outcome{Effect: Stale}
}

func (c change) fail(op *Op, t Try) Outcome {
	c.Totals.Failed++
	last := op.Kind == GiveUp || int(t.Attempts) >= c.Settings.MaxAttempts
	switch {
	case last && op.Kind == Lapse:
		return c.giveUp(op.Ref, t, "the lease lapsed")
	case last:
		return c.giveUp(op.Ref, t, op.Text)
	case op.Kind == Lapse:
		return c.retry(op.Ref, t, 0)
	case op.N >= 0:
		return c.delay(op.Ref, t, op.N)
	}
	seed := uint64(op.Ref.Offset()) + uint64(op.Ref.Lane()) + uint64(c.atMs)
	return c.delay(op.Ref, t, c.Settings.backoffMs(int(t.Attempts), seed))
}

func (c change) delay(ref Ref, t Try, waitMs int64) Outcome {
	if waitMs == 0 {
		return c.enter(ref, t, Delayed, 0)
	}
	return c.enter(ref, t, Delayed, c.atMs+waitMs)
}

func (c change) retry(ref Ref, t Try, waitMs int64) Outcome {
	if waitMs > 0 {
		return c.delay(ref, t, waitMs)
	}
	return c.enter(ref, t, Returned, c.atMs)
}

func (c change) enter(ref Ref, t Try, phase Phase, ms int64) Outcome {
	t.Phase = phase
	t.Ms = ms
	c.Lanes[ref.Lane()].put(ref.Offset(), t)
	return Outcome{Effect: Changed, Try: t}
}

func (c change) finish(ref Ref, t Try) Outcome {
	c.Lanes[ref.Lane()].finish(ref.Offset())
	return Outcome{Effect: Finished, Try: t}
}
