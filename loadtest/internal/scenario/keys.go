package scenario

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// recordsPerKey is the length of each key's history.
const recordsPerKey = 10

func keys(r *run) {
	const (
		memory    = "Peak anonymous memory with 10 million records of a million keys"
		smallRead = "One key's 10 records, among 1 million, median"
		largeRead = "One key's 10 records, among 10 million, median"
		indexed   = "Brock, produce with index_keys"
		plain     = "Brock, produce without"
	)
	r.scoped(func(r *run) {
		n := r.brock()
		n.fillHistories(smallRead, r.size(100_000))
	})
	r.scoped(func(r *run) {
		n := r.brock()
		recordMemory := r.watchMemory(memory, n.PID())
		n.fillHistories(largeRead, r.size(1_000_000))
		recordMemory()
	})
	r.worst(largeRead, report.Under, 2)
	r.compare("The same read in a topic of 10 times the size", largeRead, report.AtMost, 2, smallRead)
	r.worst(memory, report.Under, 512)

	// The index is sorted when a segment is sealed, so each turn writes more than one holds.
	turns := []struct{ label, setting string }{{plain, "false"}, {indexed, "true"}, {indexed, "true"}, {plain, "false"}}
	for _, turn := range turns {
		r.scoped(func(r *run) {
			n := r.brock()
			n.create("events", 1, `"index_keys":`+turn.setting)
			defer r.profile(turn.label)()
			r.sample(turn.label, report.RecordsPerSecond, n.writeEvents(r.size(1_250_000), r.size(1_000_000)).Rate())
		})
	}
	r.compare("Produce with index_keys against without", indexed, report.AtLeast, 0.7, plain)
}

// writeEvents writes records over the first so many keys in turn.
func (n node) writeEvents(records, keys int) load.Outcome {
	turn := sequence()
	steps := workers(batchProducers, func(int) load.Step {
		request := load.Request("POST", recordsPath("events"), recordsBody(batchRecords, keyed))
		return n.producer(request, batchRecords, func() int64 { return turn() % int64(keys) })
	})
	outcome := must(load.Times(n.r.ctx, int64(records/batchRecords), steps))
	n.verify("events", int64(records))
	return outcome
}

// fillHistories spreads each key's records over the whole of a new topic, and times warm reads of random keys.
func (n node) fillHistories(label string, keys int) {
	n.create("events", 1, `"index_keys":true`)
	n.writeEvents(keys*recordsPerKey, keys)
	conn := n.dial()
	requests := workers(n.r.size(1000), func(int) []byte {
		return load.Request("GET", fmt.Sprintf("%s?key=k%0*d", recordsPath("events"), len(load.Slot), rand.IntN(keys)), nil)
	})
	readAll := func() (took load.Latencies) {
		for _, request := range requests {
			began := time.Now()
			answer := must(conn.Do(request))
			took = append(took, time.Since(began))
			check(sameCount("a read by key", int64(load.CountValues(answer)), recordsPerKey))
		}
		return took
	}
	readAll()
	n.r.sample(label, "ms", readAll().Millis(50))
}
