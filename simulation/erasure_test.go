package simulation

import (
	"testing"
	"time"

	"github.com/brocklog/brock/simulation/workload"
)

func TestErasureThroughCrashesAndCopies(t *testing.T) {
	// The other topic is one whose replicas can be waited for.
	workloads := []workload.Workload{workload.Erasure, {Topics: []workload.Topic{probes}}}
	h := simulate(t, 3, workload.Config{Seed: 1, Workloads: workloads}, func(w *world) {
		for _, m := range w.others() {
			time.Sleep(2 * time.Second)
			w.crash(m)
			time.Sleep(2 * time.Second)
			w.startAll()
		}
		time.Sleep(2 * time.Second)
		w.crash(w.others()...)
		w.startAll()
		w.awaitWhole()
		w.wipe(w.others()[0])
		w.startAll()
		time.Sleep(3 * time.Second)
	})
	t.Logf("%d keys were erased", len(h.Erased))
	if len(h.Erased) == 0 {
		t.Error("too little happened for the run to show anything")
	}
}
