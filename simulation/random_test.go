package simulation

import (
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

var (
	runs      = flag.Uint64("runs", defaultRuns(), "number of random runs")
	firstSeed = flag.Uint64("seed", 1, "seed of the first random run; the others count on from it")
	rounds    = flag.Int("faults", 12, "faults in a random run")
)

// defaultRuns allows for the race detector, under which a run costs several times as much.
func defaultRuns() uint64 {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 1
	}
	return 4
}

// probes has a partition for each node to lead, so that a failover can be timed.
var probes = workload.Topic{Name: "probes", Partitions: 5, Policy: history.Kept}

// Each run deals faults from a shuffled deck. Every third has five nodes.
func TestRandomFaults(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		nodes := 3
		if seed%3 == 0 {
			nodes = 5
		}
		t.Run(fmt.Sprintf("seed=%d,nodes=%d", seed, nodes), func(t *testing.T) {
			workloads := append(workload.All(), workload.Workload{Topics: []workload.Topic{probes}})
			h := simulate(t, nodes, workload.Config{Seed: seed, Workloads: workloads, Slowdown: 5}, (*world).injectFaults)
			tally := h.Tally()
			t.Logf("%+v", tally)
			if tally.Empty() {
				t.Error("too little succeeded for the run to show anything")
			}
		})
	}
}

func (w *world) injectFaults() {
	deck := w.random.Perm(len(faults))
	for round := range *rounds {
		f := faults[deck[round%len(deck)]]
		w.rest(200*time.Millisecond, time.Second)
		if f.needsWhole {
			w.awaitWhole()
		} else if w.random.IntN(4) == 0 {
			w.cutNetwork()
		}
		w.note("fault %d: %s", round, f.name)
		f.inject(w)
		w.mend()
	}
}
