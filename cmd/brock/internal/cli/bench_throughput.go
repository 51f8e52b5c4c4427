package cli

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	brock "github.com/brocklog/brock/clients/go"
)

type throughput struct {
	Records          int64   `json:"records"`
	Seconds          float64 `json:"seconds"`
	RecordsPerSecond float64 `json:"records_per_second"`
	BytesPerSecond   float64 `json:"bytes_per_second"`
}

// meter counts the records of one step, and shows its progress.
type meter struct {
	bench   *bench
	name    string
	began   time.Time
	records atomic.Int64
}

func (b *bench) startMeter(name string) *meter {
	b.run.status.showBar(int64(b.duration.value), false)
	return &meter{bench: b, name: name, began: time.Now()}
}

// add counts records, and reports whether the step has time left.
func (m *meter) add(n int) bool {
	total, elapsed := m.records.Add(int64(n)), time.Since(m.began)
	m.bench.run.status.progress(int64(elapsed), "%s: %s records/s", m.name, perSecond(float64(total)/elapsed.Seconds()))
	return elapsed < m.bench.duration.value
}

// perSecond is formatted only if the bar is drawn.
type perSecond float64

func (r perSecond) String() string { return humanize.Comma(int64(r)) }

// measure runs workers to their end. The time includes their last requests.
func (m *meter) measure(workers int, work func(context.Context) error) (throughput, error) {
	group, ctx := errgroup.WithContext(m.bench.run.ctx)
	for range workers {
		group.Go(func() error { return work(ctx) })
	}
	err := group.Wait()
	records, seconds := m.records.Load(), time.Since(m.began).Seconds()
	rate := float64(records) / seconds
	return throughput{records, seconds, rate, rate * float64(m.bench.valueBytes)}, err
}

func (b *bench) produce() (throughput, error) {
	records := make([]brock.RecordInput, b.batch)
	for i := range records {
		records[i].Value = b.value(int64(i))
	}
	m := b.startMeter("produce")
	return m.measure(b.producers, func(ctx context.Context) error {
		for {
			if _, err := b.run.client.Produce(ctx, b.topic, records...); err != nil {
				return err
			}
			if !m.add(len(records)) || m.records.Load()*int64(b.valueBytes) >= *b.maxBytes {
				return nil
			}
		}
	})
}

// consume replays the topic. A reader that reaches the end must have seen just what was acknowledged.
func (b *bench) consume(acknowledged int64) (throughput, error) {
	m := b.startMeter("consume")
	return m.measure(b.consumers, func(ctx context.Context) error {
		fetch := brock.FetchOptions{Limit: 1000}
		for seen := int64(0); ; {
			page, err := b.run.client.FetchTopic(ctx, b.topic, fetch)
			if err != nil {
				return err
			}
			seen += int64(len(page.Records))
			if page.CaughtUp && seen != acknowledged {
				return fmt.Errorf("the server acknowledged %d records, and gave back %d", acknowledged, seen)
			}
			fetch.Cursor = page.Cursor
			goesOn := m.add(len(page.Records))
			if !goesOn || page.CaughtUp {
				return nil
			}
		}
	})
}
