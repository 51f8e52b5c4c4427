package scenario

import (
	"bytes"
	"fmt"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// console times the requests behind the console's pages, while one of many topics takes a steady flood.
func console(r *run) {
	const batchesPerSecond, viewsPerSecond, lastRecords = 1000, 5, 50
	topics := r.size(1000)
	n := r.brock()
	for i := range topics - 1 {
		n.call("PUT", fmt.Sprint("/v1/topics/quiet", i), "{}", nil)
	}
	n.create("orders", 6)
	keys := sequence()
	writers := workers(batchProducers, func(int) load.Step {
		return n.producer(load.Request("POST", recordsPath("orders"), recordsBody(batchRecords, keyed)), batchRecords, keys)
	})
	// The skew report's sample is full from the first view.
	records := must(load.Times(r.ctx, 200, writers)).Records

	// An answer must hold mark count times.
	views := []struct {
		label, target, mark string
		count               int
	}{
		{"The list of topics", "/v1/topics", `"name":`, topics},
		{"The busy topic", "/v1/topics/orders", `"log_end_offset":`, 6},
		{"Its skew report", "/v1/topics/orders/skew", `"depth":`, 6},
		{"Its newest records", fmt.Sprint(partitionPath("orders", 0), "?last=", lastRecords), offsetLabel, lastRecords},
	}
	seconds := r.Config.Seconds * float64(r.Config.Rounds)
	defer r.profile("console")()
	took := make([]load.Latencies, len(views))
	waits := workers(len(views), func(i int) func() {
		view, conn := views[i], n.dial()
		look := func(time.Time) error {
			answer, err := conn.Do(load.Request("GET", view.target, nil))
			if got := bytes.Count(answer, []byte(view.mark)); err == nil && got != view.count {
				err = fmt.Errorf("GET %s has %s %d times, not %d", view.target, view.mark, got, view.count)
			}
			return err
		}
		return background(func() (err error) {
			took[i], err = load.Paced(r.ctx, 1+int(seconds*viewsPerSecond), viewsPerSecond, []func(time.Time) error{look})
			return err
		})
	})
	batches := int(seconds * batchesPerSecond)
	produced := must(load.Paced(r.ctx, batches, batchesPerSecond, paced(writers)))
	for i, view := range views {
		waits[i]()
		label := view.label + ", slowest answer"
		r.sample(label, "ms", took[i].Millis(100))
		r.worst(label, report.Under, 200)
	}
	r.sample("Produce meanwhile, p99", "ms", produced.Millis(99))
	n.verify("orders", records+int64(batches*batchRecords))
}
