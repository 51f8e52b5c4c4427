package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// job is the value of a record whose wait is measured.
type job struct {
	Kind   string `json:"kind"`
	Number int    `json:"number"`
	SentNs int64  `json:"sent_ns"`
}

const (
	fastJob, slowJob, failingJob = "fast", "slow", "failing"
	slowJobTime                  = 20 * time.Second
)

// crew is workers on the queue jobs, who note how long each fast job waited.
type crew struct {
	n       node
	mu      sync.Mutex
	waits   load.Latencies
	failure error
}

func (n node) hire(count int) *crew {
	c := &crew{n: n}
	for range count {
		conn := n.dial()
		go func() {
			var err error
			for err == nil {
				err = c.workOnce(n.r.ctx, conn)
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.failure = err
		}()
	}
	return c
}

func (c *crew) workOnce(ctx context.Context, conn *load.HTTP) error {
	text, err := conn.Do(load.Request("POST", "/v1/queues/jobs/receive", []byte(`{"wait":"20s"}`)))
	if err != nil {
		return err
	}
	var answer struct {
		Records []struct {
			Value   job
			Receipt string
		}
	}
	if err := json.Unmarshal(text, &answer); err != nil || len(answer.Records) == 0 {
		return err
	}
	got, verb := answer.Records[0], "ack"
	switch got.Value.Kind {
	case fastJob:
		c.mu.Lock()
		c.waits = append(c.waits, time.Since(time.Unix(0, got.Value.SentNs)))
		c.mu.Unlock()
	case slowJob:
		select {
		case <-time.After(slowJobTime):
		case <-ctx.Done():
		}
	case failingJob:
		verb = "nack"
	default:
		return errors.New("a record was handed out that should have been held back")
	}
	_, err = conn.Do(load.Request("POST", "/v1/queues/jobs/"+verb, fmt.Appendf(nil, `{"receipts":[%q]}`, got.Receipt)))
	return err
}

// submit sends count jobs at a rate, and returns the waits of the fast ones, from before each was sent.
func (c *crew) submit(count int, rate float64, kindOf func(number int) string) (waits load.Latencies) {
	conn, sent, fast := c.n.dial(), 0, 0
	must(load.Paced(c.n.r.ctx, count, rate, []func(time.Time) error{func(since time.Time) error {
		j := job{Kind: kindOf(sent), Number: sent, SentNs: since.UnixNano()}
		sent++
		if j.Kind == fastJob {
			fast++
		}
		body, _ := json.Marshal(map[string]any{"key": fmt.Sprint("job", j.Number), "value": j})
		_, err := conn.Do(load.Request("POST", recordsPath("jobs"), body))
		return err
	}}))
	check(c.n.r.await(time.Minute, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		waits = slices.Clone(c.waits)
		return errors.Join(c.failure, sameCount("fast jobs", int64(len(waits)), int64(fast)))
	}))
	return waits
}

// queueJobs has 5% of its jobs take 20 s, and 1% always fail.
func queueJobs(r *run) {
	const label = "A fast job's wait, 90th percentile"
	n, count := r.brock(), r.size(400)
	n.create("jobs", 1)
	n.call("PUT", "/v1/queues/jobs", `{"topic":"jobs","max_attempts":3}`, nil)
	var failing []int
	waits := n.hire(20).submit(count, 10, func(number int) string {
		switch {
		case number%100 == 1:
			failing = append(failing, number)
			return failingJob
		case number%20 == 10:
			return slowJob
		}
		return fastJob
	})
	check(r.await(time.Minute, func() error { return sameCount("dead letters", n.describeQueue("jobs").Dead, int64(len(failing))) }))
	var letters struct{ Records []struct{ Value job } }
	n.call("GET", recordsPath("jobs.dead"), "", &letters)
	var dead []int
	for _, letter := range letters.Records {
		dead = append(dead, letter.Value.Number)
	}
	if !slices.Equal(dead, failing) {
		check(fmt.Errorf("the dead letters are of the jobs %v, not %v", dead, failing))
	}
	r.sample(label, "ms", waits.Millis(90))
	r.worst(label, report.Under, 100)
}

// queueHeld sends jobs past records that cannot be handed out.
func queueHeld(r *run) {
	const later = `"headers":{"brock-deliver-at":"2999-01-01T00:00:00Z"},`
	for _, c := range []struct {
		name, settings string
		records        int
		members        func(int) string
	}{
		{"A million delayed", `"ordered":false`, 1_000_000, func(int) string { return later }},
		{"A million delayed, ordered, each with its own key", `"ordered":true`, 1_000_000, func(i int) string { return keyed(i) + later }},
		{"100,000 of one key behind a failing one", `"ordered":true`, 100_000, func(int) string { return `"key":"stuck",` }},
	} {
		r.scoped(func(r *run) { r.passHeld(c.name, c.settings, r.size(c.records), c.members) })
	}
}

func (r *run) passHeld(name, settings string, held int, members func(int) string) {
	// With the usual setting the collector lets garbage grow to three times what is live, which would hide what the queue holds.
	n, fresh := r.brock("GOGC=20"), sequence()
	n.create("jobs", 1)
	n.call("POST", recordsPath("jobs"), `{"key":"stuck","value":{"kind":"failing"}}`, nil)
	must(load.Times(r.ctx, int64(held/batchRecords), workers(batchProducers, func(int) load.Step {
		return n.producer(load.Request("POST", recordsPath("jobs"), recordsBody(batchRecords, members)), batchRecords, fresh)
	})))
	before := must(usage.AnonymousBytes(n.PID()))
	peak := usage.Peak(r.ctx, 50*time.Millisecond, func() (int64, error) { return usage.AnonymousBytes(n.PID()) })

	n.call("PUT", "/v1/queues/jobs", `{"topic":"jobs","max_attempts":1000,`+settings+`}`, nil)
	allFast := func(int) string { return fastJob }
	workers := n.hire(4)
	r.sample(name+": a new queue reads past them", "ms", workers.submit(1, 1, allFast).Millis(100))
	workers.mu.Lock()
	workers.waits = nil
	workers.mu.Unlock()

	wait, memory := name+": a later job's wait, 90th percentile", name+": growth of the server's anonymous memory, at `GOGC=20`"
	r.sample(wait, "ms", workers.submit(r.size(200), 100, allFast).Millis(90))
	r.sample(memory, "MB", float64(must(peak())-before)/megabyte)
	r.worst(wait, report.Under, 100)
	r.worst(memory, report.Under, 128)
}
