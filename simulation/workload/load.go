package workload

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const (
	// RecoveryLimit is how long a cluster on a busy machine may take to be whole and current once a fault has ended.
	RecoveryLimit = 2 * time.Minute

	// MaxClockOffset keeps any two clocks closer than the topics' dedupe_window.
	MaxClockOffset = 20 * time.Minute
)

// Config describes a Load.
type Config struct {
	Seed      uint64
	Workloads []Workload
	// Nodes lists the cluster's members at any time.
	Nodes func() Nodes
	// Slowdown, if above 1, multiplies the clients' pauses until the faults are over.
	Slowdown int
	// Trace, if set, is told of each attempt and each write as it ends.
	Trace func(format string, args ...any)
}

// Load is the running clients.
type Load struct {
	History *history.History
	// Damaged makes data_corrupt an acceptable answer.
	Damaged atomic.Bool

	cfg       Config
	topics    []Topic
	began     time.Time
	abort     context.CancelFunc
	writers   sync.WaitGroup
	followers sync.WaitGroup
	calm      atomic.Bool // no new writes, lost answers or stalls

	wireCommits highestCommits

	mu      sync.Mutex
	answers map[string]int
}

// Start creates the topics and starts the clients.
func Start(ctx context.Context, cfg Config) (*Load, error) {
	if cfg.Trace == nil {
		cfg.Trace = func(string, ...any) {}
	}
	l := &Load{
		History: &history.History{Policies: map[string]history.Policy{}, Input: ledger, Output: output},
		cfg:     cfg, began: time.Now(), answers: map[string]int{},
	}
	for _, w := range cfg.Workloads {
		if err := l.prepare(ctx, w); err != nil {
			return nil, err
		}
	}
	ctx, l.abort = context.WithCancel(ctx)
	seeds := rand.New(rand.NewPCG(cfg.Seed, 1))
	for _, w := range cfg.Workloads {
		l.launch(ctx, &l.writers, w.writers, seeds)
		l.launch(ctx, &l.followers, w.followers, seeds)
	}
	return l, nil
}

func (l *Load) prepare(ctx context.Context, w Workload) error {
	for _, t := range w.Topics {
		l.topics = append(l.topics, t)
		l.History.Policies[t.Name] = t.Policy
		settings := Object{"partitions": t.Partitions, "retention_time": "forever", "dedupe_window": "1h"}
		maps.Copy(settings, t.Settings)
		if err := l.cfg.Nodes().CreateTopic(ctx, t.Name, settings); err != nil {
			return err
		}
	}
	if w.prepare == nil {
		return nil
	}
	return w.prepare(ctx, l.cfg.Nodes())
}

func (l *Load) launch(ctx context.Context, group *sync.WaitGroup, roles []role, seeds *rand.Rand) {
	for _, r := range roles {
		for i := range r.copies {
			random := rand.New(rand.NewPCG(seeds.Uint64(), 0))
			c := &client{Load: l, ctx: ctx, group: group, name: fmt.Sprint(r.name, i), random: random}
			group.Go(func() { r.play(c) })
		}
	}
}

// Topics lists the names of the workloads' topics.
func (l *Load) Topics() []string {
	var names []string
	for _, t := range l.topics {
		names = append(names, t.Name)
	}
	return names
}

// Partitions lists the partitions of the workloads' topics.
func (l *Load) Partitions() []history.Partition {
	var all []history.Partition
	for _, t := range l.topics {
		for i := range t.Partitions {
			all = append(all, history.Partition{Topic: t.Name, Index: i})
		}
	}
	return all
}

// Now is the time on the history's clock.
func (l *Load) Now() time.Duration { return time.Since(l.began) }

// Answers counts the attempts so far by what they were told: ok, or an error code.
func (l *Load) Answers() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.answers)
}

// Abort stops the clients wherever they are.
func (l *Load) Abort() {
	l.abort()
	l.writers.Wait()
	l.followers.Wait()
}

// Finish gives the writers up to limit to complete their retries, and the followers as long to catch up. It then stops
// the clients, and reads the final logs into the history. The faults must be over.
func (l *Load) Finish(ctx context.Context, limit time.Duration) {
	l.calm.Store(true)
	stuck := time.AfterFunc(limit, l.abort)
	l.writers.Wait()
	err := fmt.Errorf("a write was still being refused %s after the faults", limit)
	if stuck.Stop() {
		waiting, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		err = Eventually(waiting, limit, func() error { return l.caughtUp(waiting) })
	}
	if err != nil {
		l.History.Report("recovery", "%v", err)
	}
	l.History.CaughtUp = err == nil
	l.ReadFinal(ctx)
}

func (l *Load) caughtUp(ctx context.Context) error {
	for _, w := range l.cfg.Workloads {
		if w.caughtUp == nil {
			continue
		}
		if err := w.caughtUp(ctx, l.cfg.Nodes()); err != nil {
			return err
		}
	}
	return nil
}

// ReadFinal stops the clients wherever they are, and reads the final logs into the history.
func (l *Load) ReadFinal(ctx context.Context) {
	l.Abort()
	// A last cleanup pass can overtake a read.
	err := Eventually(ctx, 10*time.Second, func() (err error) {
		l.History.Final, err = l.cfg.Nodes().ReadLogs(ctx, l.Partitions())
		for _, w := range l.cfg.Workloads {
			if err == nil && w.conclude != nil {
				err = w.conclude(ctx, l.cfg.Nodes(), l.History)
			}
		}
		return err
	})
	if err != nil {
		l.History.Report("recovery", "%v", err)
	}
}
