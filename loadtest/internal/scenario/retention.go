package scenario

import (
	"fmt"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// The steady load is 40 MB/s, beside a slow topic.
const (
	steadyBatchesPerSecond = 2000
	slowRecordsPerSecond   = 100
)

func retention(r *run) {
	const (
		without, with = "Produce p99 without cleanup", "Produce p99 from when the cap is reached"
		disk, live    = "Peak disk", "Live: the cap and the slow topic"
	)
	capBytes := r.size(500 * megabyte)
	batchesToCap := capBytes / load.ValueBytes / batchRecords
	for range r.Config.Rounds {
		r.scoped(func(r *run) {
			n := r.brock("BROCK_CLEANUP_INTERVAL=1h")
			n.create("orders", 1)
			r.sample(without, "ms", n.steadyLoad(batchesToCap).Millis(99))
		})
		r.scoped(func(r *run) {
			n := r.brock()
			n.create("orders", 1, fmt.Sprintf(`"retention_bytes":%d`, capBytes))
			peak := usage.Peak(r.ctx, 200*time.Millisecond, func() (int64, error) { return usage.AllocatedBytes(n.Dir) })
			r.sample(with, "ms", n.steadyLoad(3 * batchesToCap)[batchesToCap:].Millis(99))
			r.sample(disk, "MB", float64(must(peak()))/megabyte)
			// Records past the cap that await the next cleanup do not count as live.
			r.sample(live, "MB", float64(int64(capBytes)+n.describe("slow").SizeBytes)/megabyte)
		})
	}
	r.Expect("Peak disk, against 1.5 times live plus two segments", r.Figure(disk).Max(), report.AtMost, 1.5*r.Figure(live).Median()+2*segmentMB, "MB")
	r.compare("Produce p99 against no cleanup", with, report.AtMost, 2, without)
}

// steadyLoad writes batches to orders at a fixed rate, and returns their latencies in order. Meanwhile one reader
// follows them, a slow topic is written, and another reader keeps fetching from that topic's start.
func (n node) steadyLoad(batches int) load.Latencies {
	n.create("slow", 1, `"retention_time":"forever"`)
	slowRecords := batches * slowRecordsPerSecond / steadyBatchesPerSecond
	writeSlow, slowReader, follower := n.producers("slow", 1, 1)[0], n.dial(), n.dial()
	waitSlow := background(func() error {
		_, err := load.Paced(n.r.ctx, slowRecords, slowRecordsPerSecond, []func(time.Time) error{func(time.Time) error {
			_, err := writeSlow()
			if err == nil {
				_, _, err = fetch(slowReader, "slow", 0, "limit=10")
			}
			return err
		}})
		return err
	})
	waitFollower := background(func() (err error) {
		for read, got := 0, 0; read < batches*batchRecords && err == nil; read += got {
			_, got, err = fetch(follower, "orders", read, "limit=10000&wait=30s")
		}
		return err
	})
	defer n.r.profile("steady")()
	took := must(load.Paced(n.r.ctx, batches, steadyBatchesPerSecond, paced(n.producers("orders", batchProducers, batchRecords))))
	waitSlow()
	waitFollower()
	n.verify("orders", int64(batches*batchRecords))
	n.verify("slow", int64(slowRecords))
	return took
}

// paced makes senders for load.Paced out of steps.
func paced(steps []load.Step) []func(time.Time) error {
	return workers(len(steps), func(i int) func(time.Time) error {
		return func(time.Time) error {
			_, err := steps[i]()
			return err
		}
	})
}
