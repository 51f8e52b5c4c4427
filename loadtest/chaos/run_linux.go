package chaos

import (
	"context"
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
	return h.withCluster(ctx, name, rig.Config{Binary: binary, Flags: smallSegments}, plan.Nodes, func(b *bed) error {
		return h.underLoad(b, workload.All(), func(r *run) error {
			r.mutant = plan.mutant != nil
			if r.mutant { // a clean stop saves the topics, without which there would be nothing to judge
				if err := errors.Join(r.victim().Stop(), r.StartAll(ctx)); err != nil {
					return err
				}
			}
			return r.inject(plan, deck)
		})
	})
}

// underLoad runs the workloads for as long as disturb takes, and then judges their history.
func (h *Harness) underLoad(b *bed, workloads []workload.Workload, disturb func(*run) error) (err error) {
	r := &run{bed: b, harness: h, rounds: map[string]int{}}
	if r.journal, err = os.Create(filepath.Join(b.Dir, "faults.log")); err != nil {
		return err
	}
	defer r.journal.Close()
	clients := workload.Config{Seed: h.Seed, Workloads: workloads, Nodes: func() workload.Nodes { return b.api() }}
	if r.load, err = workload.Start(b.ctx, clients); err != nil {
		return err
	}
	defer r.load.Abort()
	b.OnCrash = func(crash error) {
		r.note("CRASH %v", crash)
		r.load.History.Report("crash", "at %s: %v", r.load.Now(), crash)
	}
	return r.judge(disturb(r))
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
