package workload

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/history"
)

const (
	ledger   = "ledger"   // kept forever; read by both groups
	output   = "output"   // written by the pipeline
	rolling  = "rolling"  // large records and little retention, so that segments roll and are rewritten
	state    = "state"    // compacted
	register = "register" // conditional appends

	// RecoveryLimit is how long the cluster may take to be whole and current once a fault has ended.
	RecoveryLimit = 2 * time.Minute

	// MaxClockOffset keeps any two clocks closer than the topics' dedupe_window.
	MaxClockOffset = 20 * time.Minute
)

var topics = []struct {
	name       string
	partitions int
	policy     history.Policy
	settings   Object
}{
	{ledger, 4, history.Kept, Object{}},
	{output, 3, history.Kept, Object{}},
	{register, 1, history.Kept, Object{}},
	{rolling, 2, history.Trimmed, Object{"retention_bytes": 256 << 10}},
	{state, 2, history.Compacted, Object{"compact": true, "tombstone_retention": "2s"}},
}

// Topics lists the workload's topics.
func Topics() []string {
	var names []string
	for _, t := range topics {
		names = append(names, t.name)
	}
	return names
}

// PolicyOf tells which records one of Partitions may lose.
func PolicyOf(p history.Partition) (policy history.Policy) {
	for _, t := range topics {
		if t.name == p.Topic {
			policy = t.policy
		}
	}
	return policy
}

// Partitions lists the partitions of the workload's topics.
func Partitions() []history.Partition {
	var all []history.Partition
	for _, t := range topics {
		for i := range t.partitions {
			all = append(all, history.Partition{Topic: t.name, Index: i})
		}
	}
	return all
}

// Workload is the running clients.
type Workload struct {
	History *history.History
	// Damaged makes data_corrupt an acceptable answer.
	Damaged atomic.Bool

	nodes   func() Nodes
	began   time.Time
	abort   context.CancelFunc
	writers sync.WaitGroup
	others  sync.WaitGroup // readers and group members
	calm    atomic.Bool    // no new writes, lost answers or stalls

	mu      sync.Mutex
	answers map[string]int
}

// Start creates the topics and starts the clients. nodes lists the cluster's members at any time.
func Start(ctx context.Context, seed uint64, nodes func() Nodes) (*Workload, error) {
	w := &Workload{
		History: &history.History{Policies: map[string]history.Policy{}, Input: ledger, Output: output},
		nodes:   nodes, began: time.Now(), answers: map[string]int{},
	}
	for _, t := range topics {
		w.History.Policies[t.name] = t.policy
		settings := Object{"partitions": t.partitions, "retention_time": "forever", "dedupe_window": "1h"}
		maps.Copy(settings, t.settings)
		if err := nodes().CreateTopic(ctx, t.name, settings); err != nil {
			return nil, err
		}
	}
	if err := nodes().Insist(ctx, markRequest(0), nil); err != nil {
		return nil, err
	}
	ctx, w.abort = context.WithCancel(ctx)
	var count uint64
	launch := func(group *sync.WaitGroup, copies int, name string, role func(*client)) {
		for i := range copies {
			count++
			c := &client{Workload: w, ctx: ctx, group: group, name: fmt.Sprint(name, i), random: rand.New(rand.NewPCG(seed, count))}
			group.Go(func() { role(c) })
		}
	}
	launch(&w.writers, 2, "keyed", func(c *client) { c.produce(ledger, 40, true) })
	launch(&w.writers, 2, "plain", func(c *client) { c.produce(ledger, 40, false) })
	launch(&w.writers, 1, "bulk", func(c *client) { c.produce(rolling, 8000, true) })
	launch(&w.writers, 2, "state", (*client).updateKeys)
	launch(&w.writers, 2, "append", (*client).appendConditionally)
	launch(&w.writers, 2, "mark", (*client).commitMarks)
	launch(&w.others, 3, "reader", (*client).read)
	launch(&w.others, 2, "auditor", func(c *client) { c.consume(auditGroup) })
	launch(&w.others, 3, "worker", func(c *client) { c.consume(pipelineGroup) })
	return w, nil
}

// Now is the time on the history's clock.
func (w *Workload) Now() time.Duration { return time.Since(w.began) }

// Answers counts the attempts so far by what they were told: ok, or an error code.
func (w *Workload) Answers() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.answers)
}

// Abort stops the clients wherever they are.
func (w *Workload) Abort() {
	w.abort()
	w.writers.Wait()
	w.others.Wait()
}

// Finish lets the writers complete their retries and the groups catch up, stops the clients, and
// reads the final logs into the history. The faults must be over.
func (w *Workload) Finish(ctx context.Context) {
	w.calm.Store(true)
	stuck := time.AfterFunc(RecoveryLimit, w.abort)
	w.writers.Wait()
	if !stuck.Stop() {
		w.History.Report("recovery", "a write was still being refused %s after the faults", RecoveryLimit)
	} else if err := Eventually(ctx, RecoveryLimit, func() error { return w.caughtUp(ctx) }); err != nil {
		w.History.Report("recovery", "%v", err)
	} else {
		w.History.CaughtUp = true
	}
	w.ReadFinal(ctx)
}

// ReadFinal stops the clients wherever they are, and reads the final logs into the history.
func (w *Workload) ReadFinal(ctx context.Context) {
	w.Abort()
	// A last cleanup pass can overtake a read.
	err := Eventually(ctx, 10*time.Second, func() (err error) {
		w.History.Final, err = ReadLogs(ctx, w.nodes())
		return err
	})
	if err != nil {
		w.History.Report("recovery", "%v", err)
	}
}

func (w *Workload) caughtUp(ctx context.Context) error {
	states, err := w.nodes().Describe(ctx, ledger)
	if err != nil {
		return err
	}
	for _, group := range []string{auditGroup, pipelineGroup} {
		var page Page
		if err := w.nodes().Insist(ctx, Get("/v1/groups/%s/commits", group), &page); err != nil {
			return err
		}
		for i, s := range states {
			atEnd := func(commit Record) bool { return commit.Partition == i && commit.Offset == s.End }
			if s.End > 0 && !slices.ContainsFunc(page.Offsets, atEnd) {
				return fmt.Errorf("group %s has not reached %s/%d@%d", group, ledger, i, s.End)
			}
		}
	}
	// A transaction's commit can show a moment before its records do.
	outputs, err := w.nodes().Describe(ctx, output)
	if got, want := recordCount(outputs), recordCount(states); err == nil && got < want {
		return fmt.Errorf("the pipeline has committed %d records and put out only %d", want, got)
	}
	return err
}

func recordCount(states []PartitionState) (count int64) {
	for _, s := range states {
		count += s.End
	}
	return count
}

// ReadLogs reads every partition of the workload.
func ReadLogs(ctx context.Context, nodes Nodes) ([]history.Log, error) {
	var logs []history.Log
	for _, p := range Partitions() {
		log, err := nodes.ReadLog(ctx, p)
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	return logs, nil
}
