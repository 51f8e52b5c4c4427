package queues

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

// batch is the work of one round.
type batch struct {
	calls []*call
	// callOps counts the calls' ops, and scanOps holds those that the chunks of this round call for.
	callOps int
	scanOps []rules.Op
	chunks  int
	// starts holds the lanes whose start has risen.
	starts map[int]record.Offset

	ops      []rules.Op
	outcomes []rules.Outcome
	// offers has one for each Lease op. Those ops stand in a row from firstLease.
	offers     []offer
	firstLease int
}

// offer is a job that is being leased to a call.
type offer struct {
	rules.Ready
	to *call
}

// reset empties the batch, and keeps the memory of one that was not unusually large.
func (b *batch) reset() {
	clear(b.ops)
	clear(b.offers)
	*b = batch{ops: b.ops[:0], offers: b.offers[:0]}
	if cap(b.ops) > maxBatchOps {
		*b = batch{}
	}
}

func (b *batch) add(c *call) {
	b.calls = append(b.calls, c)
	b.callOps += len(c.ops)
}

func (b *batch) size() int { return b.callOps + len(b.scanOps) }

// noteStart has a lane's records below start expire, unless that has been done.
func (b *batch) noteStart(s *scanner, start record.Offset) {
	if start <= s.expired {
		return
	}
	if b.starts == nil {
		b.starts = map[int]record.Offset{}
	}
	b.starts[s.lane] = start
	s.expired = start
}

// plan puts the batch's ops in order. Lapses go first, so that none undoes an extension.
// Expiries go last, so that every waiting record below a start is finished afterwards.
func (r *runner) plan(b *batch, now time.Time) {
	b.ops = r.schedule.Lapses(b.ops, now, maxBatchOps)
	b.ops = append(b.ops, b.scanOps...)
	for _, c := range b.calls {
		c.firstOp = len(b.ops)
		b.ops = append(b.ops, c.ops...)
		for i, start := range c.starts {
			b.noteStart(r.scanners[i], start)
		}
		if c.waits() {
			r.enlist(c)
		}
	}
	r.planLeases(b, now)
	r.planTopicChanges(b)
	for lane, start := range b.starts {
		b.ops = append(b.ops, rules.Op{Kind: rules.Expire, Ref: rules.RefOf(lane, 0), N: int64(start)})
	}
}

func (r *runner) enlist(c *call) {
	if len(r.waiters) >= maxWaiters {
		c.err = problem.New(problem.Overloaded, "queue %s has its limit of %d receives waiting; use fewer workers, each with a higher limit", r.name, maxWaiters)
	} else if c.limit > 0 && c.forPusher != (len(r.settings.Push) > 0) {
		c.err = problem.Invalid("queue %s pushes its records, so they cannot be received; set its push to {} first", r.name)
	}
	r.waiters = append(r.waiters, c)
}

// mayServe reports whether a receive should get what is ready now, rather than wait for the records that it knows of to be read.
func (r *runner) mayServe(c *call, now time.Time) bool {
	if c.ends == nil || r.hasRead(c.ends) || r.wantedChunks() == nil || !now.Before(c.deadline) {
		return true
	}
	return r.schedule.CountReady(now.UnixMilli(), c.limit) >= c.limit
}

func (r *runner) planLeases(b *batch, now time.Time) {
	b.firstLease = len(b.ops)
	if !r.handsOut() {
		return
	}
	for _, c := range r.waiters {
		if len(b.offers) >= maxBatchOps || r.schedule.CountReady(now.UnixMilli(), 1) == 0 {
			return
		}
		if c.err != nil || c.abandoned() || !r.mayServe(c, now) {
			continue
		}
		leaseMs := cmp.Or(c.lease, r.settings.Lease).Milliseconds()
		var room int64 = math.MaxInt64 // The first record always fits.
		var used int64
		for range c.limit {
			job, ok := r.schedule.Take(now.UnixMilli(), room)
			if !ok {
				break
			}
			used += job.Size.Bytes()
			room = c.bytes - used
			b.offers = append(b.offers, offer{job, c})
			b.ops = append(b.ops, rules.LeaseOp(job.Job, leaseMs))
		}
	}
}

// planTopicChanges gives added partitions their lanes, and has the records of a deleted topic expire.
func (r *runner) planTopicChanges(b *batch) {
	if r.planned == r.metadata {
		return
	}
	r.planned = r.metadata
	sources := 0
	for _, s := range r.scanners {
		if !s.letters {
			sources++
		}
		if _, exists := r.metadata.TopicByID(s.partition.Topic); !exists {
			b.noteStart(s, r.lastKnownEnd(s))
		}
	}
	if t, exists := r.metadata.TopicByID(r.settings.TopicID); exists && t.Partitions > sources {
		b.ops = append(b.ops, rules.Op{Kind: rules.Grow, N: int64(t.Partitions)})
	}
}

// lastKnownEnd returns an offset past all that the queue has of a lane.
func (r *runner) lastKnownEnd(s *scanner) record.Offset {
	if s.letters {
		return math.MaxInt64
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(s.admitted, s.state.Next)
}

// commit has the batch applied, and brings the schedule in line. It fails only if the term has ended or the queue is gone.
func (r *runner) commit(b *batch) error {
	if len(b.ops) == 0 {
		return nil
	}
	entry := rules.Encode(&rules.Batch{Name: r.name, ID: r.id, Sequence: r.sequence + 1, AtMs: time.Now().UnixMilli(), Ops: b.ops})
	var result rules.Result
	err := r.troubles.retry(r.term, "write to the queue's log", func() (err error) {
		result, err = r.propose(r.term, entry)
		return err
	})
	if problem.Is(result.Err, problem.Internal) {
		r.troubles.set("a refused batch", result.Err.Error())
		r.restart()
	}
	if err := cmp.Or(err, result.Err); err != nil {
		return err
	}
	b.outcomes = result.Outcomes
	r.observe(b, time.Now())
	r.refresh()
	return nil
}

func (r *runner) observe(b *batch, now time.Time) {
	expired := false
	for i := range b.ops {
		op, out := &b.ops[i], &b.outcomes[i]
		var dueMs int64
		switch op.Kind {
		case rules.Lease:
			offered := &b.offers[i-b.firstLease]
			dueMs = offered.DueMs
			r.grant(offered, out)
		case rules.Expire:
			expired = expired || out.N > 0
		case rules.Redrive:
			for _, s := range r.scanners {
				s.redriven.raise()
			}
		}
		r.schedule.Observe(op, out, dueMs, now)
		if out.Effect == rules.Changed && out.Try.Phase == rules.Dying {
			r.died.raise()
		}
	}
	if expired {
		r.schedule.DropExpired(b.starts, now.UnixMilli())
	}
}

func (r *runner) grant(o *offer, out *rules.Outcome) {
	if out.Effect != rules.Changed {
		return
	}
	if o.to.leases == nil {
		o.to.leases = make([]Lease, 0, min(o.to.limit, 128))
	}
	o.to.leases = append(o.to.leases, Lease{
		Partition: r.scanners[o.Ref.Lane()].partition,
		Offset:    o.Ref.Offset(),
		Attempt:   int(out.Try.Attempts),
		Data:      o.Data,
		Erasure:   r.scanners[o.Ref.Lane()].kept.erasureOf(o.Ref.Offset()),
		ref:       o.Ref,
		delivery:  out.Try.Delivery,
	})
}

// answer finishes the calls that have what they came for, or have waited long enough.
func (r *runner) answer(b *batch, now time.Time) {
	ready := r.schedule.CountReady(now.UnixMilli(), MaxRecords)
	r.ready.Store(int64(ready))
	for _, c := range b.calls {
		c.outcomes = b.outcomes[c.firstOp : c.firstOp+len(c.ops)]
		if c.inspect != nil {
			c.inspect(now)
		}
		if !c.waits() {
			c.finish()
		}
	}
	r.waiters = slices.DeleteFunc(r.waiters, func(c *call) bool {
		over := r.waitIsOver(c, ready > 0, now)
		if over {
			r.dismiss(c)
		}
		return over
	})
}

func (r *runner) waitIsOver(c *call, anyReady bool, now time.Time) bool {
	switch {
	case len(c.leases) > 0 || c.err != nil || r.refusal != nil || c.abandoned():
		return true
	case c.limit == 0:
		return r.hasRead(c.ends)
	case anyReady && r.handsOut():
		return false // The next round serves it.
	}
	return !now.Before(c.deadline) || (c.ends != nil && r.mayServe(c, now))
}

// dismiss answers a waiter. If it has left, its records are given back, or else their leases lapse.
func (r *runner) dismiss(c *call) {
	if len(c.leases) == 0 {
		c.err = cmp.Or(c.err, r.refusal)
	}
	leases := c.leases
	heard := c.finish()
	if heard || len(leases) == 0 {
		return
	}
	back := new(call)
	for _, l := range leases {
		back.ops = append(back.ops, rules.Op{Kind: rules.Release, Ref: l.ref, Delivery: l.delivery})
	}
	_ = r.post(back)
}
