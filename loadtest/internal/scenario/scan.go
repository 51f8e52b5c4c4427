package scenario

import (
	"bytes"
	"context"
	"fmt"
	"net/url"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// wantedRecords is how many records of a topic each filter finds.
const wantedRecords = 10

// scan sets one reader that looks for a few records against one that downloads them all.
func scan(r *run) {
	const (
		download               = "Brock, replay"
		byKey, byText, byMatch = "Brock, `key`", "Brock, `contains`", "Brock, `match`"
		calm, scanned          = "Produce p99 with no scan", "Produce p99 while 4 readers scan"
	)
	n := r.brock()
	total := n.fillWithWanted("events", r.size(500_000))
	const forKey, forText = "key=k999999999999", "contains=wanted@example.com"
	forMatch := "match=" + url.QueryEscape(`{"customer":"wanted@example.com"}`)

	readers := []struct {
		label string
		step  load.Step
	}{
		{download, n.fetchReader("events").step(total)},
		{byKey, n.finder("events", forKey, total)},
		{byText, n.finder("events", forText, total)},
		{byMatch, n.finder("events", forMatch, total)},
	}
	for range r.Config.Rounds {
		for _, reader := range readers {
			stopProfile := r.profile(reader.label)
			r.sample(reader.label, report.RecordsPerSecond, must(load.For(r.ctx, r.window()/4, []load.Step{reader.step})).Rate())
			stopProfile()
		}
	}
	r.compare("A scan by `key` against a replay", byKey, report.AtLeast, 2, download)
	r.compare("A scan by `contains` against a replay", byText, report.AtLeast, 2, download)

	n.create("orders", 1)
	producers := paced(n.producers("orders", batchProducers, batchRecords))
	p99 := func() float64 {
		return must(load.Paced(r.ctx, r.size(2*steadyBatchesPerSecond), steadyBatchesPerSecond, producers)).Millis(99)
	}
	finders := workers(4, func(int) load.Step { return n.finder("events", forText, total) })
	for range r.Config.Rounds {
		r.sample(calm, "ms", p99())
		stop := repeatInBackground(r.ctx, finders)
		r.sample(scanned, "ms", p99())
		stop()
	}
	r.compare("Produce p99 against no scan", scanned, report.Under, 2, calm)
}

// repeatInBackground runs each step again and again, until stop.
func repeatInBackground(ctx context.Context, steps []load.Step) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	waits := workers(len(steps), func(i int) func() {
		return background(func() (err error) {
			for err == nil && ctx.Err() == nil {
				_, err = steps[i]()
			}
			return err
		})
	})
	return func() {
		cancel()
		for _, wait := range waits {
			wait()
		}
	}
}

// fillWithWanted stores about so many records with keys of their own, among which it spreads the wanted ones. It returns the total.
func (n node) fillWithWanted(topic string, records int) (total int) {
	n.create(topic, 1)
	fresh := sequence()
	steps := workers(batchProducers, func(int) load.Step {
		return n.producer(load.Request("POST", recordsPath(topic), recordsBody(batchRecords, keyed)), batchRecords, fresh)
	})
	for range wantedRecords {
		total += int(must(load.Times(n.r.ctx, int64(max(records/batchRecords/wantedRecords, 1)), steps)).Records)
		n.call("POST", recordsPath(topic), `{"key":"k999999999999","value":{"customer":"wanted@example.com"}}`, nil)
		total++
	}
	n.verify(topic, int64(total))
	return total
}

// finder returns a step that scans a whole topic of one partition, and fails unless it looked at every record and found the wanted ones.
func (n node) finder(topic, filter string, total int) load.Step {
	conn := n.dial()
	return func() (int, error) {
		var next, scanned, found int64
		for next < int64(total) {
			answer, err := conn.Do(load.Request("GET", fmt.Sprintf("%s?offset=%d&%s", partitionPath(topic, 0), next, filter), nil))
			if err != nil {
				return 0, err
			}
			looked, _ := load.NumberAfter(answer, `"scanned":`)
			if looked == 0 {
				return 0, fmt.Errorf("a scan made no progress: %.200s", answer)
			}
			next, _ = load.NumberAfter(answer, `"next_offset":`)
			scanned += looked
			found += int64(bytes.Count(answer, []byte("wanted@")))
		}
		if err := sameCount("a scan's finds", found, wantedRecords); err != nil {
			return 0, err
		}
		return total, sameCount("a scan", scanned, int64(total))
	}
}
