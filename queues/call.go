package queues

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

// answerTimeout is how long a call waits for its batch, beyond any wait for records.
const answerTimeout = 5 * time.Second

var errOutcomeUnknown = problem.New(problem.OutcomeUnknown,
	"the queue did not confirm the request in time, and may or may not have served it; it is safe to repeat")

// call is a request to a runner. The runner owns it from post until finish.
type call struct {
	ops []rules.Op
	// starts tells where the lanes' partitions start.
	starts []record.Offset
	// inspect runs on the runner's goroutine once the ops are applied.
	inspect func(now time.Time)

	// limit asks for up to that many records of about that many bytes, for a lease, which is the queue's if zero.
	limit     int
	bytes     int64
	lease     time.Duration
	forPusher bool
	// ends asks that each lane be read that far first. Without it, a call with a limit waits for a record until its deadline.
	ends     []record.Offset
	deadline time.Time

	outcomes []rules.Outcome
	leases   []Lease
	err      error

	firstOp int
	done    chan struct{}
	// over is set by whichever comes first: the runner's answer, or the caller's leaving.
	over atomic.Bool
}

func (c *call) waits() bool { return c.limit > 0 || c.ends != nil }

// abandoned reports, of a call that has not been answered, whether its caller has left.
func (c *call) abandoned() bool { return c.over.Load() }

// finish reports whether the caller will see the answer.
func (c *call) finish() (heard bool) {
	heard = c.over.CompareAndSwap(false, true)
	close(c.done)
	return heard
}

// post hands the runner a call, and does not wait.
func (r *runner) post(c *call) error {
	c.done = make(chan struct{})
	select {
	case r.calls <- c:
		return nil
	default:
		return problem.New(problem.Overloaded, "queue %s has more requests waiting than it can take; slow down and try again", r.name)
	}
}

// do has the runner serve a call. After cluster.ErrNotLeader the ops may have been applied, so they must be safe to repeat.
func (r *runner) do(ctx context.Context, c *call) error {
	patience := time.NewTimer(max(0, time.Until(c.deadline)) + answerTimeout)
	defer patience.Stop()
	if err := r.post(c); err != nil {
		return err
	}
	var err error
	select {
	case <-c.done:
		return c.err
	case <-r.stopped:
		err = cluster.ErrNotLeader
	case <-patience.C:
		err = errOutcomeUnknown
	case <-ctx.Done():
		err = ctx.Err()
	}
	left := c.over.CompareAndSwap(false, true)
	if left {
		return err
	}
	return c.err
}

// apply has ops applied for the runner's own background work, and gives up only when the runner stops.
func (r *runner) apply(ops []rules.Op) ([]rules.Outcome, error) {
	c := &call{ops: ops, done: make(chan struct{})}
	select {
	case r.calls <- c:
	case <-r.stopped:
	}
	select {
	case <-c.done:
		return c.outcomes, nil
	case <-r.stopped:
		return nil, cluster.ErrNotLeader
	}
}
