package chaos

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brocklog/brock/internal/overlay"
	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// Plan describes a run. It goes on until it has reached Duration, Kills and PowerLosses.
type Plan struct {
	Nodes              int
	Duration           time.Duration
	Kills, PowerLosses int
	Faults             []string // empty: all that suit the number of nodes

	mutant *mutant
}

// Violations is the error of a run in which promises were broken.
type Violations []history.Violation

func (v Violations) Error() string {
	var text strings.Builder
	text.WriteString("promises were broken:")
	for _, violation := range v {
		text.WriteString("\n  " + violation.String())
	}
	return text.String()
}

type run struct {
	*bed
	harness *Harness
	load    *workload.Load
	journal *os.File
	mutant  bool

	rounds             map[string]int
	kills, powerLosses int
}

// Run injects faults under load and checks the history.
func (h *Harness) Run(ctx context.Context, plan Plan) error {
	deck, err := plan.deck()
	if err != nil {
		return err
	}
	name, build, patches := fmt.Sprint("run-", plan.Nodes), "brock", []overlay.Patch(nil)
	if m := plan.mutant; m != nil {
		name, build, patches = "mutant-"+m.name, "brock-without-"+m.name, m.patches
	} else if slices.ContainsFunc(deck, func(f fault) bool { return f.name == clockFault }) {
		build, patches = "brock-movable-clock", rig.MovableClock
	}
	binary, err := h.binary(ctx, build, patches...)
	if err != nil {
		return err
	}
	return h.withCluster(ctx, name, rig.Config{Binary: binary, Flags: smallSegments}, plan.Nodes, func(b *bed) (err error) {
		r := &run{bed: b, harness: h, mutant: plan.mutant != nil, rounds: map[string]int{}}
		if r.journal, err = os.Create(filepath.Join(b.Dir, "faults.log")); err != nil {
			return err
		}
		defer r.journal.Close()
		clients := workload.Config{Seed: h.Seed, Workloads: workload.All(), Nodes: func() workload.Nodes { return b.api() }}
		if r.load, err = workload.Start(ctx, clients); err != nil {
			return err
		}
		defer r.load.Abort()
		b.OnCrash = func(crash error) {
			r.note("CRASH %v", crash)
			r.load.History.Report("crash", "at %s: %v", r.load.Now(), crash)
		}
		if r.mutant { // a clean stop saves the topics, without which there would be nothing to judge
			if err := errors.Join(r.victim().Stop(), r.StartAll(ctx)); err != nil {
				return err
			}
		}
		return r.judge(r.inject(plan, deck))
	})
}

// note writes to the journal, with both the history's clock and that of the nodes' logs.
func (r *run) note(format string, args ...any) {
	fmt.Fprintf(r.journal, "%s %9.3fs %s\n", time.Now().Format("15:04:05.000"), r.load.Now().Seconds(), fmt.Sprintf(format, args...))
}

// inject deals the faults from a shuffled deck, so that even a short run meets most of them.
func (r *run) inject(plan Plan, deck []fault) error {
	lastReport := time.Now()
	for round := 0; r.load.Now() < plan.Duration || r.kills < plan.Kills || r.powerLosses < plan.PowerLosses; round++ {
		if round%len(deck) == 0 {
			r.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		f := deck[round%len(deck)]
		r.rest(300*time.Millisecond, 1500*time.Millisecond)
		r.note("round %d: %s", round, f.name)
		r.rounds[f.name]++
		if err := r.round(f); err != nil {
			return fmt.Errorf("round %d (%s): %w", round, f.name, errors.Join(err, r.ctx.Err()))
		}
		if time.Since(lastReport) > time.Minute {
			lastReport = time.Now()
			r.harness.printf("  %s: %d faults, %d kills, %d power losses, %d answers",
				r.load.Now().Round(time.Second), round+1, r.kills, r.powerLosses, r.load.Answers()["ok"])
		}
	}
	return r.ctx.Err()
}

// round injects one fault, sometimes in a broken network, and waits for the cluster to recover.
// Copies are destroyed only while all the others are whole, which is all that Brock promises to survive.
func (r *run) round(f fault) error {
	if f.traits&destructive != 0 {
		if err := r.awaitWhole(r.load.Topics()...); err != nil {
			return err
		}
	} else if f.traits&overlaps != 0 && len(r.Nodes()) > 1 && r.random.IntN(4) == 0 {
		if err := r.cutNetwork(); err != nil {
			return err
		}
	}
	if err := errors.Join(f.inject(r), r.Network.Heal()); err != nil {
		return err
	}
	for _, n := range r.Nodes() {
		if n.Exited() != nil {
			rig.Kill(n)
		}
	}
	if f.traits&destructive != 0 || r.random.IntN(2) == 0 {
		return r.awaitWhole(r.load.Topics()...)
	}
	return r.StartAll(r.ctx)
}

// rest sleeps for a random time between two bounds.
func (r *run) rest(least, most time.Duration) {
	workload.Sleep(r.ctx, least+time.Duration(r.random.Int64N(int64(most-least))))
}

func (r *run) judge(interrupted error) error {
	h, faultTime := r.load.History, r.load.Now()
	r.note("the faults are over")
	if interrupted == nil {
		interrupted = r.awaitWhole(r.load.Topics()...)
	}
	if interrupted != nil {
		h.Report("recovery", "%v", interrupted)
		r.load.ReadFinal(r.ctx) // what can still be read may tell the cause
	} else {
		r.load.Finish(r.ctx, workload.RecoveryLimit)
	}
	if interrupted == nil && len(r.Nodes()) > 1 && h.Final != nil {
		if err := r.readReplicas(); err != nil {
			h.Report("replicas", "%v", err)
		}
	}
	if len(h.Seen) > 0 {
		rig.Autopsy(r.Nodes()...)
	}
	rig.Kill(r.Nodes()...)
	r.summarise(faultTime)
	if violations := h.Check(); len(violations) > 0 {
		return errors.Join(Violations(violations), r.saveHistory())
	}
	return nil
}

// readReplicas stops the cluster and serves each node's directory alone, since a read through the
// cluster shows only the leader's copy.
func (r *run) readReplicas() error {
	workload.Sleep(r.ctx, 3*time.Second) // a copy counts as in sync while it is up to 2 s behind
	if err := r.awaitWhole(r.load.Topics()...); err != nil {
		return err
	}
	rig.Kill(r.Nodes()...)
	h := r.load.History
	h.Replicas = map[string][]history.Log{}
	for _, n := range r.Nodes() {
		r.note("reading the copies of %s", n)
		if err := r.startSurvivor(n); err != nil {
			return err
		}
		err := workload.Eventually(r.ctx, 10*time.Second, func() (err error) {
			h.Replicas[n.String()], err = r.load.ReadLogs(r.ctx, only(n))
			return err
		})
		if rig.Kill(n); err != nil {
			return fmt.Errorf("%s alone: %w", n, err)
		}
	}
	return nil
}

func (r *run) summarise(faultTime time.Duration) {
	h := r.load.History
	tally := h.Tally()
	if tally.Empty() {
		h.Report("recovery", "too little succeeded for the run to show anything")
	}
	counts := func(m any) string { return strings.Trim(strings.TrimPrefix(fmt.Sprint(m), "map"), "[]") }
	r.harness.printf(`  %s of faults: %d kills, %d power losses
  faults:  %s
  writes:  %s (%d records and %d transactions acknowledged)
  checked: %d reads, %d polls, %d commits, %d replicas; %d appends and %d commits for linearizability
  answers: %s`,
		faultTime.Round(time.Second), r.kills, r.powerLosses, counts(r.rounds), counts(tally.Writes), tally.Records, tally.Transactions,
		len(h.Reads), len(h.Deliveries), len(h.Commits), len(h.Replicas), len(h.Appends), len(h.Marks), counts(r.load.Answers()))
}

func (r *run) saveHistory() error {
	f, err := os.Create(filepath.Join(r.Dir, "history.json.gz"))
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(f)
	return errors.Join(json.NewEncoder(compressed).Encode(r.load.History), compressed.Close(), f.Close())
}
