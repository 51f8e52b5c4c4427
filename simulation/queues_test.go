package simulation

import (
	"testing"
	"time"

	"github.com/brocklog/brock/simulation/workload"
)

// Every node crashes several times while leases are out and keys have records waiting, so each new leader must take both over.
func TestQueuesThroughCrashes(t *testing.T) {
	h := simulate(t, 3, workload.Config{Seed: 1, Workloads: []workload.Workload{workload.Queues}}, func(w *world) {
		for range 6 {
			time.Sleep(5 * time.Second)
			w.crash(w.machines...)
			w.startAll()
		}
	})
	t.Logf("%d leases, %d dead letters", len(h.Leases), len(h.Letters))
	if len(h.Leases) == 0 || len(h.Letters) == 0 {
		t.Error("too little happened for the run to show anything")
	}
}
