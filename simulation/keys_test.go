package simulation

import (
	"testing"
	"time"

	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// Clients race for the same keys while each node crashes in turn.
func TestKeyConditionsThroughFailovers(t *testing.T) {
	h := simulate(t, 3, workload.Config{Seed: 1, Workloads: []workload.Workload{workload.KeyConditions}}, func(w *world) {
		for _, m := range w.others() {
			time.Sleep(2 * time.Second)
			w.crash(m)
			time.Sleep(2 * time.Second)
			w.startAll()
		}
	})
	outcomes := map[history.Outcome]int{}
	for _, a := range h.KeyAppends {
		if a.ID != "" {
			outcomes[a.Outcome]++
		}
	}
	t.Log(outcomes)
	if outcomes[history.Done] == 0 || outcomes[history.Failed] == 0 {
		t.Error("too little happened for the run to show anything")
	}
}
