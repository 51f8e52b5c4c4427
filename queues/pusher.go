package queues

import (
	"context"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// Pusher is the worker of the queues that push. Package push has the one that sends webhooks.
type Pusher interface {
	// Push works on one queue's records until ctx ends, and returns once it has stopped calling feed.
	// The queue's leader calls it, and ends ctx when it stops leading, or the queue is paused, changed or deleted.
	Push(ctx context.Context, job PushJob, feed Feed)
}

// PushJob is what a Pusher needs to know of a queue.
type PushJob struct {
	Queue string
	// Settings are the Pusher's own, secrets included. The queue stores them and never looks inside.
	Settings []byte
	// Backoff and MaxBackoff are the queue's, by which a Pusher probes an endpoint that is down.
	Backoff, MaxBackoff time.Duration
}

// Feed is a queue as its Pusher sees it. It is safe for concurrent use. Each call is one write to the
// queue's log, and calls that overlap share a sync. After an error, a lease that was not settled lapses.
type Feed interface {
	// Receive waits for at least one record, and leases up to limit of them.
	Receive(ctx context.Context, limit int, lease time.Duration) ([]Delivery, error)
	// Ack says that the records are done.
	Ack(ctx context.Context, receipts []string) error
	// Fail counts a failed attempt: the record comes again after the backoff, or becomes a dead letter.
	Fail(ctx context.Context, receipts []string, reason string) error
	// Release gives records back with no attempt spent. They are ready again at once.
	Release(ctx context.Context, receipts []string) error
	// Pause pauses the queue, which then shows reason as its last error.
	Pause(ctx context.Context, reason string) error
	// Report sets what the queue shows as its last error, or with "" clears it. It writes nothing.
	Report(lastError string)
}

// Delivery is a leased record. Its bytes are shared, and must not be changed.
type Delivery struct {
	Topic     string
	Partition int
	Record    record.Record
	Receipt   string
	// Attempt counts from 1.
	Attempt int
	// ID is set by Feed.Receive alone. It is the same at every attempt, and no other record ever has it.
	ID string
}
