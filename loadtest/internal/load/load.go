// Package load is the benchmark's load generator.
//
// It shares the machine with the server under test, so it must cost little, and the same for every system. Each
// protocol (HTTP, Redis, NATS) therefore gets the same treatment: one keep-alive TCP connection a worker, requests
// built ahead of time, one write a request, and only as much parsing as it takes to notice an error and count records.
// The package knows protocols and pacing. It starts no process and knows no scenario.
package load

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Step makes one round trip and returns the number of records that it moved. One goroutine calls it at a time.
type Step func() (records int, err error)

// Outcome is the work of a closed loop. Elapsed runs until the last answer, so it covers every counted record.
type Outcome struct {
	Records int64
	Elapsed time.Duration
}

// Rate is in records a second.
func (o Outcome) Rate() float64 { return float64(o.Records) / o.Elapsed.Seconds() }

// For repeats each step, on a goroutine of its own, for d.
func For(ctx context.Context, d time.Duration, steps []Step) (Outcome, error) {
	var over atomic.Bool
	defer time.AfterFunc(d, func() { over.Store(true) }).Stop()
	return loop(ctx, steps, func() bool { return !over.Load() })
}

// Times calls the steps n times in all, concurrently.
func Times(ctx context.Context, n int64, steps []Step) (Outcome, error) {
	var begun atomic.Int64
	return loop(ctx, steps, func() bool { return begun.Add(1) <= n })
}

func loop(ctx context.Context, steps []Step, more func() bool) (Outcome, error) {
	var records atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for _, step := range steps {
		group.Go(func() error {
			for ctx.Err() == nil && more() {
				n, err := step()
				if err != nil {
					return err
				}
				records.Add(int64(n))
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return Outcome{Records: records.Load(), Elapsed: time.Since(began)}, err
}

// Paced makes n calls in all at a fixed rate a second, taking the senders in turn, and returns how long each took.
//
// A call is timed from the moment passed to it. When its sender is behind schedule, that is the moment the call was
// due, so a stall counts against every request that it held up. Otherwise it is the moment the sender woke, so the
// timer's own lateness is charged to no system.
func Paced(ctx context.Context, n int, rate float64, senders []func(since time.Time) error) (Latencies, error) {
	took := make(Latencies, n)
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for first, send := range senders {
		group.Go(func() error {
			for i := first; i < n && ctx.Err() == nil; i += len(senders) {
				since := began.Add(time.Duration(float64(i) / rate * float64(time.Second)))
				if early := time.Until(since); early > 0 {
					time.Sleep(early)
					since = time.Now()
				}
				if err := send(since); err != nil {
					return err
				}
				took[i] = time.Since(since)
			}
			return ctx.Err()
		})
	}
	return took, group.Wait()
}

// Latencies holds every sample, so its percentiles are exact.
type Latencies []time.Duration

// Millis returns the nearest-rank percentile in milliseconds. It sorts l, which must not be empty.
func (l Latencies) Millis(percentile float64) float64 {
	slices.Sort(l)
	rank := int(math.Ceil(percentile * float64(len(l)) / 100))
	return float64(l[max(rank, 1)-1]) / float64(time.Millisecond)
}
