package scenario

import (
	"errors"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// scrub measures the scrub at its fastest: with so short an interval, one pass follows another.
func scrub(r *run) {
	const (
		without, with = "Produce p99 without the scrub", "Produce p99 while it reads at its fastest"
		speed         = "Read by the scrub"
	)
	stored := r.size(500*megabyte) / load.ValueBytes / batchRecords * batchRecords
	batches := r.size(5 * steadyBatchesPerSecond)
	prepare := func(r *run, interval string) node {
		n := r.brock("BROCK_SCRUB_INTERVAL=" + interval)
		n.fill("archive", stored)
		n.create("orders", 1)
		// Both sides rest alike, or the one that starts sooner meets the fill's writeback.
		syscall.Sync()
		if !r.Quick {
			time.Sleep(3 * time.Second)
		}
		return n
	}
	for range r.Config.Rounds {
		r.scoped(func(r *run) {
			r.sample(without, "ms", prepare(r, "off").steadyLoad(batches).Millis(99))
		})
		r.scoped(func(r *run) {
			n := prepare(r, "1s")
			check(r.await(time.Minute, func() error { return n.scrubbedMoreThan(0) }))
			began, before := time.Now(), n.scrubbedBytes()
			r.sample(with, "ms", n.steadyLoad(batches).Millis(99))
			r.sample(speed, "MB/s", (n.scrubbedBytes()-before)/megabyte/time.Since(began).Seconds())
			if !r.Quick {
				check(n.scrubbedMoreThan(before))
			}
		})
	}
	r.compare("Produce p99 against no scrub", with, report.Under, 1.1, without)
}

var scrubbedBytesLine = regexp.MustCompile(`(?m)^brock_scrub_read_bytes_total\S* (\S+)$`)

func (n node) scrubbedBytes() float64 {
	conn := n.dial()
	defer conn.Close()
	match := scrubbedBytesLine.FindSubmatch(must(conn.Do(load.Request("GET", "/metrics", nil))))
	if match == nil {
		check(errors.New("/metrics does not say what the scrub has read"))
	}
	return must(strconv.ParseFloat(string(match[1]), 64))
}

func (n node) scrubbedMoreThan(bytes float64) error {
	if n.scrubbedBytes() <= bytes {
		return errors.New("the scrub read nothing")
	}
	return nil
}
