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

// Each node crashes in turn with transactions open, while rivals for one transactional id fence each other.
func TestKafkaTransactionsThroughFailovers(t *testing.T) {
	h := simulate(t, 3, workload.Config{Seed: 1, Workloads: []workload.Workload{workload.KafkaTransactions}}, func(w *world) {
		for _, m := range w.others() {
			time.Sleep(4 * time.Second)
			w.crash(m)
			time.Sleep(time.Second)
			w.startAll()
		}
	})
	t.Logf("%d outputs were acknowledged as committed", len(h.Relayed))
	if len(h.Relayed) == 0 {
		t.Error("too little happened for the run to show anything")
	}
}
