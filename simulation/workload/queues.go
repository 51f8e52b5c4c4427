package workload

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const (
	jobs     = "jobs"
	deadJobs = "jobs.dead"
	// A worker takes one of these leases. The long one outlasts a failover.
	shortLease, longLease = time.Second, 8 * time.Second
)

// The names share a queue log, so the two queues contend for the partitions of their one dead-letter topic.
var jobQueues = []history.Queue{{Name: "unordered", Topic: jobs}, {Name: "sequencer", Topic: jobs, Ordered: true}}

const deadPartitions = 2

// Queues has workers on two queues, who stall, extend, fail and lose answers. Some jobs always fail.
var Queues = Workload{
	Topics:  []Topic{{jobs, 2, history.Kept, nil}},
	prepare: createQueues,
	writers: []role{{"job", 1, (*client).submitJobs}},
	followers: []role{
		{"hand", 3, func(c *client) { c.work(jobQueues[0].Name) }},
		{"orderly", 3, func(c *client) { c.work(jobQueues[1].Name) }},
	},
	caughtUp: queuesEmpty,
	conclude: readLetters,
}

func createQueues(ctx context.Context, nodes Nodes) error {
	if err := nodes.CreateTopic(ctx, deadJobs, Object{"partitions": deadPartitions}); err != nil {
		return err
	}
	for _, q := range jobQueues {
		// A backoff goes by the wall clock, which a fault may set back by minutes.
		settings := Object{"topic": q.Topic, "ordered": q.Ordered, "max_attempts": 3, "backoff": "0", "dead_letter_topic": deadJobs}
		if err := nodes.Insist(ctx, Request{Method: http.MethodPut, Path: "/v1/queues/" + q.Name, Body: settings}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) submitJobs() {
	for c.writing(200 * time.Millisecond) {
		records := make([]Record, 1+c.random.IntN(4))
		for i := range records {
			records[i] = c.newRecord(c.someKey(), 40)
		}
		c.write(jobs, records, true)
	}
}

type leasedRecord struct {
	Record
	Receipt string `json:"receipt"`
	Attempt int    `json:"attempt"`
}

func (c *client) work(queue string) {
	for c.pace(10 * time.Millisecond) {
		length := longLease
		if c.oneIn(2) {
			length = shortLease
		}
		var answer struct{ Records []leasedRecord }
		body := Object{"limit": 1 + c.random.IntN(4), "wait": "1s", "lease": length.String()}
		a, span := c.attempt(Post("/v1/queues/"+queue+"/receive", body), &answer)
		if !a.OK() {
			continue
		}
		for _, r := range answer.Records {
			lease := history.Lease{
				Span: span, Queue: queue, Attempt: r.Attempt, SafeUntil: span.Call + length,
				Record: history.Record{At: r.position(), Content: r.content()},
			}
			c.handle(&lease, r.Receipt)
			history.Add(c.History, &c.History.Leases, lease)
		}
	}
}

// handle does one job, and notes in l what it told the queue.
func (c *client) handle(l *history.Lease, receipt string) {
	calm := c.calm.Load()
	if c.oneIn(8) {
		asked := c.Now()
		if c.tell(l.Queue, "extend", receipt, Object{"lease": "3s"}) == history.Done {
			l.SafeUntil = max(l.SafeUntil, asked+3*time.Second)
		}
	}
	if !calm && c.oneIn(15) {
		Sleep(c.ctx, c.upTo(2*shortLease))
	}
	alwaysFails := l.Record.Digest%10 == 0
	switch {
	case !calm && c.oneIn(15): // The worker has died.
	case alwaysFails || c.oneIn(8):
		l.SafeUntil = min(l.SafeUntil, c.Now())
		c.tell(l.Queue, "nack", receipt, Object{"error": "it failed"})
	default:
		l.AckedAt = c.Now()
		l.Ack = c.tell(l.Queue, "ack", receipt, Object{})
	}
}

// tell sends a receipt once. A stale one counts as Failed.
func (c *client) tell(queue, verb, receipt string, body Object) history.Outcome {
	var answer struct{ Stale []string }
	body["receipts"] = []string{receipt}
	a, _ := c.attempt(Post("/v1/queues/"+queue+"/"+verb, body), &answer)
	if a.OK() && slices.Contains(answer.Stale, receipt) {
		return history.Failed
	}
	return a.Outcome
}

func queuesEmpty(ctx context.Context, nodes Nodes) error {
	for _, q := range jobQueues {
		var state struct {
			Waiting, Leased, Delayed int
			LastError                string `json:"last_error"`
		}
		if err := nodes.Insist(ctx, Get("/v1/queues/%s", q.Name), &state); err != nil {
			return err
		}
		if state.Waiting+state.Leased+state.Delayed > 0 {
			return fmt.Errorf("queue %s is not empty: %+v", q.Name, state)
		}
	}
	return nil
}

func readLetters(ctx context.Context, nodes Nodes, h *history.History) error {
	h.Queues = jobQueues
	h.Letters = nil
	for index := range deadPartitions {
		var page Page
		for more := true; more; more = page.Next < page.End {
			next := Get("%s?offset=%d", RecordsPath(history.Partition{Topic: deadJobs, Index: index}), page.Next)
			page = Page{}
			if err := nodes.Insist(ctx, next, &page); err != nil {
				return err
			}
			for _, r := range page.Records {
				h.Letters = append(h.Letters, history.Letter{Queue: r.Headers["brock-queue"], Content: r.content()})
			}
		}
	}
	return nil
}
