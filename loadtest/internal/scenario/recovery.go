package scenario

import (
	"os"
	"path/filepath"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// nearlyFullBytes is a journal's size shortly before a segment of the default size rolls.
const nearlyFullBytes = 120 << 20

// recovery kills a node when its next start has the most to do: it must build a whole segment again from its journal.
func recovery(r *run) {
	const ready = "Ready after kill -9 with a full active segment"
	n := r.brock()
	n.create("orders", 1)
	records := 0
	for range min(r.Config.Rounds, 3) {
		producers := n.producers("orders", batchProducers, batchRecords)
		for n.journalBytes() < int64(r.size(nearlyFullBytes)) {
			records += int(must(load.Times(r.ctx, 100, producers)).Records)
		}
		n.Kill()
		r.sample("Journal at the kill", "MB", float64(n.journalBytes())/megabyte)
		n.restart(ready, "orders", records)
	}
	n.verify("orders", int64(records))
	r.worst(ready, report.Under, 2)
}

// journalBytes is the size of the node's largest journal.
func (n node) journalBytes() (largest int64) {
	for _, path := range must(filepath.Glob(filepath.Join(n.Dir, "segments", "*", "journal"))) {
		if info, err := os.Stat(path); err == nil {
			largest = max(largest, info.Size())
		}
	}
	return largest
}
