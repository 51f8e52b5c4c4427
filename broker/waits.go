package broker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

// waits bounds the calls that may stay open for as long as their clients like.
type waits struct {
	limit int64
	open  atomic.Int64
	// stopped ends at stop, and every wait with it.
	stopped context.Context
	stop    context.CancelFunc
}

func newWaits(limit int) *waits {
	w := &waits{limit: int64(limit)}
	w.stopped, w.stop = context.WithCancel(context.Background())
	return w
}

// wait takes one of the node's waits until End. The context ends when the client leaves or the broker stops.
func (c *Call) wait() (context.Context, error) {
	if c.endWait != nil {
		c.endWait()
		c.endWait = nil
	}
	w := c.broker.waits
	open := w.open.Add(1)
	if open > w.limit {
		w.open.Add(-1)
		return nil, problem.New(problem.Overloaded,
			"this node has its limit of %d long polls and streams open; try again shortly, or raise --max-waits", w.limit)
	}
	ctx, cancel := context.WithCancel(c.client)
	forget := context.AfterFunc(w.stopped, cancel)
	c.endWait = func() {
		forget()
		cancel()
		w.open.Add(-1)
	}
	return ctx, nil
}

// untilRevoked runs long work, and ends its context if the principal's token is revoked.
// The revocation is then the error, whatever work returned.
func (c *Call) untilRevoked(ctx context.Context, work func(context.Context) error) error {
	// The goroutine may outlive the call, so it must not use c.
	principal, node := c.principal, c.broker.node
	if !principal.revocable() {
		return work(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for {
			m := node.Metadata()
			if principal.checkNotRevoked(m) != nil {
				return
			}
			select {
			case <-m.Withdrawn():
			case <-ctx.Done():
				return
			}
		}
	}()
	err := work(ctx)
	if revoked := principal.checkNotRevoked(node.Metadata()); revoked != nil {
		return revoked
	}
	return err
}

// slotTimeout is how long heavy work waits for a slot.
const slotTimeout = 2 * time.Second

// slots bounds how many of one kind of heavy work run at once.
type slots chan struct{}

// acquire reports whether it got a slot in time. If it did, call release.
func (s slots) acquire() bool {
	select {
	case s <- struct{}{}:
		return true
	case <-time.After(slotTimeout):
		return false
	}
}

func (s slots) release() { <-s }
