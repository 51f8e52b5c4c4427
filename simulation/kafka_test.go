package simulation

import (
	"testing"
	"time"

	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// Each node crashes in turn with batches in flight, so each new leader must know where their producers stand.
func TestKafkaThroughFailovers(t *testing.T) {
	h := simulate(t, 3, workload.Config{Seed: 1, Workloads: []workload.Workload{workload.Kafka}}, func(w *world) {
		for _, m := range w.others() {
			time.Sleep(time.Second)
			w.crash(m)
			time.Sleep(time.Second)
			w.startAll()
		}
	})
	if h.Tally().Writes[history.Done] == 0 || len(h.Deliveries) == 0 {
		t.Error("too little happened for the run to show anything")
	}
}
