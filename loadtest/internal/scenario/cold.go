package scenario

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// cold reads single records of a store that is not in the page cache. They are too few to bring much of it back.
func cold(r *run) {
	const label, reads = "Read from the disk for each record", 200
	records := r.size(recordsInGB / 2)
	n := r.brock()
	n.fill("orders", records)
	check(n.Stop(time.Minute))
	for range r.Config.Rounds {
		check(usage.Evict(n.Dir))
		check(n.Start(r.ctx))
		check(n.Ready(r.ctx))
		conn, before := n.dial(), must(usage.ReadBytes(n.PID()))
		for range reads {
			_, _, err := fetch(conn, "orders", rand.IntN(records), "limit=1")
			check(err)
		}
		readBytes := must(usage.ReadBytes(n.PID())) - before
		if readBytes == 0 {
			check(errors.New("nothing was read from the disk, so the store was not cold"))
		}
		r.sample(label, "KB", float64(readBytes)/1000/reads)
		check(n.Stop(time.Minute))
	}
	r.worst(label, report.Under, 128)
}
