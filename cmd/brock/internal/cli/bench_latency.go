package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	brock "github.com/brocklog/brock/clients/go"
)

const (
	// latencySenders bounds the requests under way. Records beyond that wait their turn, on the clock.
	latencySenders = 256
	// timerSlack is how late a sleep may end through no fault of the server.
	timerSlack = 2 * time.Millisecond
	// deliveryTimeout is how long an acknowledged record may take to reach the consumer.
	deliveryTimeout = 30 * time.Second
)

type percentiles struct {
	Records int     `json:"records"`
	P50Ms   float64 `json:"p50_ms"`
	P90Ms   float64 `json:"p90_ms"`
	P99Ms   float64 `json:"p99_ms"`
	P999Ms  float64 `json:"p999_ms"`
	MaxMs   float64 `json:"max_ms"`
}

// percentilesOf sorts samples, of which there must be some, and takes the nearest ranks.
func percentilesOf(samples []time.Duration) percentiles {
	slices.Sort(samples)
	at := func(perMille int) float64 {
		return float64(samples[(len(samples)*perMille+999)/1000-1].Microseconds()) / 1000
	}
	return percentiles{len(samples), at(500), at(900), at(990), at(999), at(1000)}
}

// latency sends single records on a fixed schedule, whether or not earlier ones are answered.
// Each carries the time at which it was due.
func (b *bench) latency() (acknowledged, delivered percentiles, err error) {
	end, err := b.run.client.FetchTopic(b.run.ctx, b.topic, brock.FetchOptions{From: "latest"})
	if err != nil {
		return acknowledged, delivered, err
	}
	count := int(math.Ceil(float64(b.rate) * b.duration.value.Seconds()))
	acks, deliveries := make([]time.Duration, count), make([]time.Duration, 0, count)
	m := b.startMeter("latency")

	group, ctx := errgroup.WithContext(b.run.ctx)
	received := make(chan struct{})
	group.Go(func() (err error) {
		defer close(received)
		deliveries, err = b.receive(ctx, end.Cursor, m.began, deliveries)
		return err
	})
	group.Go(func() error {
		if err := b.sendOnSchedule(ctx, m, acks); err != nil {
			return err
		}
		select {
		case <-received:
			return nil
		case <-time.After(deliveryTimeout):
			return fmt.Errorf("some acknowledged records had not reached the consumer after %v", deliveryTimeout)
		}
	})
	if err := group.Wait(); err != nil {
		return acknowledged, delivered, err
	}
	return percentilesOf(acks), percentilesOf(deliveries), nil
}

func (b *bench) sendOnSchedule(ctx context.Context, m *meter, acks []time.Duration) error {
	senders, sendCtx := errgroup.WithContext(ctx)
	senders.SetLimit(latencySenders)
	for i := 0; i < len(acks) && sendCtx.Err() == nil; i++ {
		due := time.Duration(i) * time.Second / time.Duration(b.rate)
		if early := due - time.Since(m.began); early > 0 && sleep(sendCtx, early) == nil {
			due = min(time.Since(m.began), due+timerSlack)
		}
		senders.Go(func() error {
			_, err := b.run.client.Produce(sendCtx, b.topic, brock.RecordInput{Value: b.value(int64(due))})
			acks[i] = time.Since(m.began) - due
			m.add(1)
			return err
		})
	}
	if err := senders.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// receive fills delays to its capacity.
func (b *bench) receive(ctx context.Context, cursor string, began time.Time, delays []time.Duration) ([]time.Duration, error) {
	for count := cap(delays); len(delays) < count; {
		page, err := b.run.client.FetchTopic(ctx, b.topic, brock.FetchOptions{Cursor: cursor, Wait: followWait})
		if err != nil {
			return nil, err
		}
		now := time.Since(began)
		for _, r := range page.Records {
			var value struct{ N time.Duration }
			if err := json.Unmarshal(r.Value, &value); err != nil {
				return nil, fmt.Errorf("offset %d of partition %d is not what was sent: %w", r.Offset, r.Partition, err)
			}
			delays = append(delays, now-value.N)
		}
		cursor = page.Cursor
	}
	return delays, nil
}
