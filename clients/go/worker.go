package brock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/brocklog/brock/internal/timeparse"
)

const (
	maxReceiveLimit = 1000
	receiveWait     = 20 * time.Second
)

// ErrLeaseLost says that a job has gone to another worker, or to the dead letters, while this one had it.
var ErrLeaseLost = errors.New("the lease ended, and the record has gone to another worker or to the dead letters")

// GiveUp wraps an error that no retry can mend. Returned to [Client.Work], it makes the record a dead letter at once.
func GiveUp(err error) error { return givenUp{cmp.Or(err, errors.New("the worker gave up"))} }

type givenUp struct{ error }

func (e givenUp) Unwrap() error { return e.error }

// WorkOptions are those of [Client.Work].
type WorkOptions struct {
	// Concurrency is how many jobs may run at once. The default is 1.
	Concurrency int
	// Lease is how soon a job goes to another worker if this process dies. The default is the queue's.
	Lease time.Duration
	// OnError is told of each job that failed, and of each whose result the queue did not take.
	// The default logs a warning. Several goroutines may call it at once.
	OnError func(Job, error)
}

// Work calls handle for a queue's records, each at least once, and extends a job's lease for as long as it runs.
// A nil result acknowledges the job. After an error it comes again, until its last attempt makes it a dead letter.
//
// Once ctx ends, Work takes no more jobs, waits for those that run, and returns nil. A job's own context ends only
// if its lease is lost. Once a server has answered, Work rides out outages of any length.
func (c *Client) Work(ctx context.Context, queue string, o WorkOptions, handle func(context.Context, Job) error) error {
	described, err := c.Queue(ctx, queue)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	if o.Lease == 0 {
		o.Lease, err = timeparse.Duration(described.Lease)
		if err != nil {
			return fmt.Errorf("the lease of queue %s: %w", queue, err)
		}
	}
	if o.OnError == nil {
		o.OnError = logFailedJob
	}
	w := &worker{WorkOptions: o, client: c, queue: queue, handle: handle, slots: make(chan struct{}, max(o.Concurrency, 1))}
	return w.run(ctx)
}

func logFailedJob(job Job, err error) {
	r := job.Record
	slog.Warn("brock: a job failed", "topic", r.Topic, "partition", r.Partition, "offset", r.Offset, "attempt", job.Attempt, "error", err)
}

// worker leases only as many records as it can start, so none waits behind a slow one.
type worker struct {
	WorkOptions
	client *Client
	queue  string
	handle func(context.Context, Job) error
	// slots has a value for each job that runs. Only run adds to it.
	slots chan struct{}
}

func (w *worker) run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	for w.awaitSlot(ctx) {
		limit := min(cap(w.slots)-len(w.slots), maxReceiveLimit)
		jobs, err := w.client.Receive(ctx, w.queue, ReceiveOptions{Limit: limit, Wait: receiveWait, Lease: w.Lease})
		switch {
		case err == nil, ctx.Err() != nil:
		case retriable(err):
			sleep(ctx, time.Second)
		default:
			return err
		}
		for _, job := range jobs {
			w.slots <- struct{}{}
			running.Go(func() {
				defer func() { <-w.slots }()
				w.do(context.WithoutCancel(ctx), job)
			})
		}
	}
	return nil
}

// awaitSlot reports false if ctx ends before a slot is free. It leaves the slot free.
func (w *worker) awaitSlot(ctx context.Context) bool {
	select {
	case w.slots <- struct{}{}:
		<-w.slots
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (w *worker) do(ctx context.Context, job Job) {
	leased, endLease := context.WithCancelCause(ctx)
	var extending sync.WaitGroup
	extending.Go(func() { endLease(w.keepLease(leased, job)) })
	failure := w.handle(leased, job)
	endLease(nil)
	extending.Wait()

	var stale []string
	var err error
	if failure == nil {
		stale, err = w.client.Ack(ctx, w.queue, job.Receipt)
	} else {
		_, dead := errors.AsType[givenUp](failure)
		stale, err = w.client.Nack(ctx, w.queue, NackOptions{Error: failure.Error(), Dead: dead}, job.Receipt)
		w.OnError(job, failure)
	}
	switch {
	case err != nil:
		w.OnError(job, fmt.Errorf("the job's result was not stored, so it may come again: %w", err))
	case len(stale) > 0:
		w.OnError(job, ErrLeaseLost)
	}
}

// keepLease returns nil when ctx ends, or ErrLeaseLost. It outlasts an extension that fails, since the lease may too.
func (w *worker) keepLease(ctx context.Context, job Job) error {
	for {
		sleep(ctx, w.Lease/3)
		if ctx.Err() != nil {
			return nil
		}
		stale, _ := w.client.Extend(ctx, w.queue, w.Lease, job.Receipt)
		if len(stale) > 0 {
			return ErrLeaseLost
		}
	}
}
