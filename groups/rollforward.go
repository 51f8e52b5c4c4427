package groups

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"golang.org/x/sync/errgroup"
)

// rollTimeout bounds how long a request waits for its transaction to reach the partitions.
const rollTimeout = 10 * time.Second

// lane is one partition. Transactions enter it in log order, and do not wait for those in other lanes.
type lane struct {
	topic cluster.TopicID
	index int
}

// rolls is the unfinished transactions that a leader is writing out.
type rolls struct {
	byIndex map[uint64]*roll
	// last is closed when the newest transaction in a lane has left it.
	last map[lane]chan struct{}
}

type roll struct {
	// stored is complete once written is closed.
	stored  []stored
	written chan struct{}
}

// acceptedHere is an unfinished transaction that this leader is rolling forward.
type acceptedHere struct {
	*accepted
	roll *roll
}

// turn is one share's place in its lane.
type turn struct {
	lane        lane
	share       cluster.Share
	first       *int64
	before, own chan struct{}
}

// roll starts to write t into its partitions, unless that has begun. The caller holds mu, and calls in log order.
func (o *office) roll(t *transaction) *roll {
	if r := o.rolls.byIndex[t.index]; r != nil {
		return r
	}
	r := &roll{stored: make([]stored, len(t.outputs)), written: make(chan struct{})}
	o.rolls.byIndex[t.index] = r
	var turns []turn
	for i, out := range t.outputs {
		r.stored[i] = stored{out.partitions, make([]int64, len(out.shares))}
		for j, share := range out.shares {
			l, own := lane{out.topic, share.Partition}, make(chan struct{})
			turns = append(turns, turn{l, share, &r.stored[i].Firsts[j], o.rolls.last[l], own})
			o.rolls.last[l] = own
		}
	}
	o.work.Go(func() { o.rollForward(t, r, turns) })
	return r
}

// rollForward gives up only when the term ends. The next leader then starts again, and the partitions ignore what they have.
func (o *office) rollForward(t *transaction, r *roll, turns []turn) {
	// A partition remembers the offset of only the last share that it took. If a receipt
	// needs that offset, the next transaction must wait until the receipt is durable.
	holdLanes := t.idempotency != nil
	var work errgroup.Group
	work.SetLimit(fanOut)
	for _, tn := range turns {
		work.Go(func() error {
			err := o.write(t.index, tn)
			if err == nil && !holdLanes {
				close(tn.own)
			}
			return err
		})
	}
	if work.Wait() != nil {
		return
	}
	close(r.written)
	e := &finish{index: t.index}
	if holdLanes {
		e.stored = r.stored
	}
	if o.persist("record the end of a transaction", func() error { _, err := o.propose(o.term, e); return err }) != nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.rolls.byIndex, t.index)
	for _, tn := range turns {
		if holdLanes {
			close(tn.own)
		}
		if o.rolls.last[tn.lane] == tn.own {
			delete(o.rolls.last, tn.lane)
		}
	}
}

func (o *office) write(index uint64, tn turn) error {
	if tn.before != nil {
		select {
		case <-tn.before:
		case <-o.term.Done():
			return o.term.Err()
		}
	}
	return o.persist("write a transaction's share", func() error {
		first, err := o.log.RollForward(o.term, tn.lane.topic, index, tn.share)
		if problem.Is(err, problem.TopicNotFound) {
			// Only current metadata can tell a deleted topic from one that some node has not heard of.
			meta, syncErr := o.node.Sync(o.term)
			if syncErr != nil {
				return syncErr
			}
			if _, exists := meta.TopicByID(tn.lane.topic); !exists {
				first, err = noOffset, nil
			}
		}
		*tn.first = int64(first)
		return err
	})
}

// persist repeats try until it succeeds or the term ends.
func (o *office) persist(what string, try func() error) error {
	const warnEvery = 50
	for failures := 1; o.term.Err() == nil; failures++ {
		err := try()
		if err == nil {
			return nil
		}
		if failures%warnEvery == 2 && o.term.Err() == nil {
			o.all.cfg.Logger.Warn("still trying to "+what, "group_log", o.log.Slot, "error", err)
		}
		pause(o.term, retryPause)
	}
	return o.term.Err()
}

type transactAnswer struct {
	Stored    []stored
	Duplicate bool
}

func (o *office) transact(ctx context.Context, e *transact) (*transactAnswer, error) {
	result, err := o.accept(ctx, e)
	if err != nil {
		return nil, err
	}
	if e.cursor != nil {
		o.settleAfter(ctx, e.cursor.group)
	}
	switch a := result.(type) {
	case acceptedHere:
		limit := time.NewTimer(rollTimeout)
		defer limit.Stop()
		select {
		case <-a.roll.written:
			return &transactAnswer{a.roll.stored, a.duplicate}, nil
		case <-limit.C:
		case <-ctx.Done():
		case <-o.term.Done():
		}
	case *accepted:
		if a.unfinished == nil {
			return &transactAnswer{a.stored, a.duplicate}, nil
		}
	}
	return nil, problem.New(problem.OutcomeUnknown,
		"the transaction was accepted, but not all of its records are stored yet; repeat it with the same commit or Idempotency-Key to learn the result")
}

// accept returns the result of e's entry, but does not write an entry that is bound to change nothing.
func (o *office) accept(ctx context.Context, e *transact) (result any, err error) {
	refusal := o.void(e.cursor)
	var full error
	if len(e.outputs) > 0 {
		full = o.node.Writable()
	}
	err = o.locked(func(s *state) error {
		first, err := s.ledger.repeat(e.idempotency)
		switch {
		case err != nil:
			return err
		case first != nil && first.unfinished != nil:
			result = acceptedHere{first, o.roll(first.unfinished)}
			return nil
		case first != nil:
			result = first
			return nil
		case refusal != nil:
			return refusal
		}
		now := time.Now()
		if e.cursor != nil {
			if _, err := s.groups[e.cursor.group].hear(e.cursor, now); err != nil {
				return err
			}
		}
		if _, _, err := e.check(s, now.UnixMilli()); err != nil {
			return err
		}
		return full
	})
	if err != nil {
		return nil, o.confirm(ctx, err)
	}
	if result != nil {
		return result, nil
	}
	if e.cursor != nil {
		if err := o.align(ctx, e.cursor.group); err != nil {
			return nil, err
		}
	}
	return o.propose(ctx, e)
}
