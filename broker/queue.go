package broker

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/queues"
)

// queueClient returns the way to the queues' leaders, once this node knows of every earlier change of a topic.
func (c *Call) queueClient() (queues.Client, error) {
	_, err := c.metadata()
	return queues.NewClient(c.broker.node), err
}

// Worker is the right to work on one queue's records, until its Call ends.
type Worker struct {
	call   *Call
	client queues.Client
	queue  queues.Target
}

// Worker needs queue on the name, and consume on the queue's topic.
func (c *Call) Worker(name string) (Worker, error) {
	if err := c.Require(name, ActionQueue); err != nil {
		return Worker{}, err
	}
	client, err := c.queueClient()
	if err != nil {
		return Worker{}, err
	}
	w := Worker{c, client, queues.Target{Name: name}}
	if c.may(Everything, ActionConsume) {
		return w, nil
	}
	settings, err := client.Settings(c.ctx(), name)
	if err != nil {
		return Worker{}, err
	}
	// A later queue of this name could have another topic.
	w.queue.ID = settings.ID
	return w, c.Require(settings.Topic, ActionConsume)
}

// Receive acknowledges some receipts, and then leases records: for lease, or if that is zero, for the queue's.
func (w Worker) Receive(ack []string, lease time.Duration, limits Limits) (result Received, err error) {
	request := queues.Receive{Lease: lease, Ack: ack, Final: limits.Wait == 0}
	err = w.call.read(limits, func(ctx context.Context, budget cluster.Budget, wait time.Duration) ([]Slice, bool, error) {
		request.Limit = budget.Records
		request.Bytes = budget.Bytes
		request.Wait = wait
		got, err := w.client.Receive(ctx, w.queue, request)
		if ctx.Err() != nil && err != nil {
			return nil, false, ctx.Err()
		}
		if err != nil {
			return nil, false, err
		}
		request.Ack = nil
		got.Stale = append(result.Stale, got.Stale...)
		result = got
		return got.Slices, len(got.Slices) > 0, nil
	})
	if err != nil {
		return Received{}, err
	}
	w.call.broker.telemetry.Fetched(result.Slices)
	return result, nil
}

// Ack finishes records. Like Nack and Extend, it returns the receipts that are stale.
func (w Worker) Ack(receipts []string) (stale []string, err error) {
	return w.client.Ack(w.call.ctx(), w.queue, receipts)
}

// Nack fails the records' attempts.
func (w Worker) Nack(receipts []string, n Nack) (stale []string, err error) {
	return w.client.Nack(w.call.ctx(), w.queue, receipts, n)
}

// Extend makes leases last at least that much longer, or with zero, as long as the queue's lease.
func (w Worker) Extend(receipts []string, lease time.Duration) (stale []string, err error) {
	return w.client.Extend(w.call.ctx(), w.queue, receipts, lease)
}
