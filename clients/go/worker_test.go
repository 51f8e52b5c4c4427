package brock_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

func TestWorkSettlesEachJobByItsResult(t *testing.T) {
	t.Parallel()
	client, _ := withOrders(t, 4)
	_, created, err := client.CreateQueue(t.Context(), "jobs", brock.QueueSettings{
		Topic: new("orders"), Lease: new("3s"), MaxAttempts: new(2), Backoff: new("10ms"),
	})
	is(t, err, nil)
	equal(t, created, true)

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var mu sync.Mutex
	var attempts []string
	var others sync.WaitGroup
	others.Add(5)
	options := brock.WorkOptions{Concurrency: 2, OnError: func(brock.Job, error) {}}
	is(t, client.Work(ctx, "jobs", options, func(leased context.Context, job brock.Job) error {
		mu.Lock()
		attempts = append(attempts, fmt.Sprintf("%s.%d", job.Record.Value, job.Attempt))
		mu.Unlock()
		if job.Record.Offset == 0 { // It outlasts the other jobs, its lease and the stop.
			others.Wait()
			time.Sleep(4 * time.Second)
			stop()
			time.Sleep(100 * time.Millisecond)
			return leased.Err()
		}
		defer others.Done()
		switch {
		case job.Record.Offset == 1:
			return brock.GiveUp(errors.New("hopeless \xff"))
		case job.Record.Offset == 2 || job.Attempt == 1:
			return errors.New("try again")
		}
		return nil
	}), nil)

	slices.Sort(attempts)
	equal(t, attempts, []string{"0.1", "1.1", "2.1", "2.2", "3.1", "3.2"})
	q := must(client.Queues(t.Context()))[0]
	equal(t, []int64{q.Waiting, q.Leased, q.Delayed, q.Dead}, []int64{0, 0, 0, 2})
	equal(t, must(client.Redrive(t.Context(), "jobs")), 2)
	is(t, client.DeleteQueue(t.Context(), "jobs"), nil)
	is(t, client.Work(t.Context(), "jobs", options, nil), brock.ErrQueueNotFound)
}

func TestAJobLearnsThatItsLeaseIsLostAndWorkOutlastsARestart(t *testing.T) {
	t.Parallel()
	direct, server := withOrders(t, 1)
	_, _, err := direct.CreateQueue(t.Context(), "jobs", brock.QueueSettings{Topic: new("orders"), Lease: new("3s")})
	is(t, err, nil)
	client := must(brock.New(brock.Config{URLs: []string{server.Proxy(func(*http.Response) bool { return false })}, RetryFor: -1}))

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var cause error
	var offsets []int64
	is(t, client.Work(ctx, "jobs", brock.WorkOptions{OnError: func(brock.Job, error) {}}, func(leased context.Context, job brock.Job) error {
		offsets = append(offsets, job.Record.Offset)
		if job.Record.Offset == 1 {
			stop()
			return nil
		}
		must(client.Nack(ctx, "jobs", brock.NackOptions{Dead: true}, job.Receipt))
		select {
		case <-leased.Done():
		case <-ctx.Done():
		}
		cause = context.Cause(leased)
		go func() {
			server.Restart()
			must(client.Produce(ctx, "orders", brock.RecordInput{Value: []byte("1")}))
		}()
		return nil
	}), nil)
	is(t, cause, brock.ErrLeaseLost)
	equal(t, offsets, []int64{0, 1})
}
