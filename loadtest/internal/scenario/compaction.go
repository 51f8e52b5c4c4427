package scenario

import (
	"fmt"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

func compaction(r *run) {
	const (
		disk      = "Disk after 5 million writes over 100,000 keys"
		memory    = "Peak anonymous memory with 10 million keys"
		smallWork = "CPU to take and compact 1 million updates, among 100,000 keys"
		largeWork = "CPU to take and compact 1 million updates, among 10 million keys"
	)
	hotKeys, updates := r.size(100_000), r.size(1_000_000)
	update := func(n node, label string) {
		before := must(usage.CPU(n.PID()))
		n.writeKeys(updates, hotKeys)
		r.sample(label, "s", (must(usage.CPU(n.PID())) - before).Seconds())
	}
	r.scoped(func(r *run) {
		n := r.brock(eagerCleanup)
		n.create("state", 1, `"compact":true`)
		n.writeKeys(r.size(5_000_000), hotKeys)
		liveMB := float64(hotKeys*(len("k"+load.Slot)+load.ValueBytes)) / megabyte
		r.sample("Live: the newest record of each key", "MB", liveMB)
		r.Expect("Disk, against 2 times live plus two segments", r.sample(disk, "MB", n.diskMB()).Max(), report.AtMost, 2*liveMB+2*segmentMB, "MB")
		update(n, smallWork)
	})
	r.scoped(func(r *run) {
		n := r.brock(eagerCleanup)
		n.create("state", 1, `"compact":true`)
		recordMemory := r.watchMemory(memory, n.PID())
		n.writeKeys(r.size(10_000_000), r.size(10_000_000))
		update(n, largeWork)
		recordMemory()
	})
	r.worst(memory, report.Under, 512)
	r.compare("The same updates in a topic with 100 times the keys, CPU", largeWork, report.AtMost, 3, smallWork)
}

// writeKeys writes records over the first so many keys in turn, waits for the compactor to finish, and checks that a
// sample of the keys can still be looked up.
func (n node) writeKeys(records, keys int) {
	before, turn := n.written("state"), sequence()
	steps := workers(batchProducers, func(int) load.Step {
		request := load.Request("POST", recordsPath("state"), recordsBody(batchRecords, keyed))
		return n.producer(request, batchRecords, func() int64 { return turn() % int64(keys) })
	})
	defer n.r.profile(fmt.Sprintf("%d writes over %d keys", records, keys))()
	must(load.Times(n.r.ctx, int64(records/batchRecords), steps))
	n.verify("state", before+int64(records))
	n.settle()
	for key := 0; key < keys; key += keys / 20 {
		n.call("GET", fmt.Sprintf("/v1/topics/state/latest?key=k%0*d", len(load.Slot), key), "", nil)
	}
}

// settle waits until a node with eagerCleanup has been all but idle for two passes.
func (n node) settle() {
	const window = 2 * time.Second
	check(n.r.await(2*time.Minute, func() error {
		cpu, written := must(usage.CPU(n.PID())), must(usage.WrittenBytes(n.PID()))
		n.r.sleep(window)
		if must(usage.CPU(n.PID()))-cpu > window/20 || must(usage.WrittenBytes(n.PID()))-written > megabyte {
			return fmt.Errorf("the compactor is still at work, with %.0f MB on disk", n.diskMB())
		}
		return nil
	}))
}
