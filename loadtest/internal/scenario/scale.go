package scenario

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// recordsInGB is the number of records whose values make 1 GB.
const recordsInGB = gigabyte / load.ValueBytes

// The figures that scale takes of each store, after the store's name.
const (
	scaleReady   = ", ready"
	scaleSeek    = ", fetch of one record at a random offset"
	scaleMissed  = ", read from the disk for each of those fetches"
	scaleProduce = ", produce"
	scaleMemory  = ", peak anonymous memory"
)

func scale(r *run) {
	const small, large, filling = "1 GB", "10 GB", "Peak anonymous memory while writing 10 GB"
	big, records := r.brock(), r.size(10*recordsInGB)
	recordMemory := r.watchMemory(filling, big.PID())
	big.fill("orders", records)
	recordMemory()
	check(big.Stop(10 * time.Second))

	for range r.Config.Rounds {
		// A round's own writes would soon double the small store, so it is made anew each time.
		r.scoped(func(r *run) {
			n := r.brock()
			n.fill("orders", r.size(recordsInGB))
			check(n.Stop(10 * time.Second))
			n.exercise(small, r.size(recordsInGB))
		})
		records = big.exercise(large, records)
	}
	r.compare("Produce, 10 GB against 1 GB", large+scaleProduce, report.AtLeast, 0.9, small+scaleProduce)
	r.compare("Seek, 10 GB against 1 GB", large+scaleSeek, report.AtLeast, 0.9, small+scaleSeek)
	r.compare("Memory, 10 GB against 1 GB", large+scaleMemory, report.AtMost, 1.1, small+scaleMemory)
	r.worst(large+scaleMissed, report.Under, 128)
	r.worst(large+scaleReady, report.Under, 2)
	r.worst(filling, report.Under, 512)
}

// exercise starts a stopped node, measures it, stops it again, and returns how many records it then holds.
func (n node) exercise(name string, records int) int {
	n.restart(name+scaleReady, "orders", records)
	recordMemory := n.r.watchMemory(name+scaleMemory, n.PID())
	var seeks atomic.Int64
	readBefore := must(usage.ReadBytes(n.PID()))
	n.r.rate(name+scaleSeek, rig{steps: workers(readers, func(int) load.Step {
		conn := n.dial()
		return func() (int, error) {
			seeks.Add(1)
			_, fetched, err := fetch(conn, "orders", rand.IntN(records), "limit=1")
			return fetched, err
		}
	})})
	n.r.sample(name+scaleMissed, "KB", float64(must(usage.ReadBytes(n.PID()))-readBefore)/1000/float64(seeks.Load()))
	n.r.rate(name+scaleProduce, rig{n.producers("orders", batchProducers, batchRecords), func(added int64) {
		records += int(added)
		n.verify("orders", int64(records))
	}})
	recordMemory()
	check(n.Stop(10 * time.Second))
	return records
}
