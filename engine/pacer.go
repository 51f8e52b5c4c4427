package engine

import (
	"context"
	"time"

	"github.com/brocklog/brock/internal/pause"
)

const (
	// pacedSliceBytes is how much is read between rests: too little for a producer to notice.
	pacedSliceBytes = 256 << 10
	// restPerWork keeps the work to a twentieth of the time, whatever the deadline.
	restPerWork = 19
	// maxRest keeps one stall of the machine from being paid for twenty times over.
	maxRest = 5 * time.Second
	// minBytesPerSecond keeps a small store from being spread over hours.
	minBytesPerSecond = 4 << 20
)

// pacer spreads the scrub's reading over time. One goroutine uses it.
type pacer struct {
	bytesPerSecond float64
	// resumedAt is the end of the last rest, and bytes counts since then.
	resumedAt time.Time
	bytes     int64
}

// finishBy sets the rate at which that many bytes are read by the deadline.
func (p *pacer) finishBy(deadline time.Time, bytes int64) {
	left := max(time.Until(deadline), time.Millisecond)
	p.bytesPerSecond = max(minBytesPerSecond, float64(bytes)/left.Seconds())
}

// resume says that work begins now.
func (p *pacer) resume() {
	p.resumedAt = time.Now()
	p.bytes = 0
}

// count adds bytes that were read.
func (p *pacer) count(bytes int64) { p.bytes += bytes }

func (p *pacer) restIsDue() bool { return p.bytes >= pacedSliceBytes }

// restAfter returns how long to rest once reading the counted bytes has taken that long.
func (p *pacer) restAfter(worked time.Duration) time.Duration {
	allotted := time.Duration(float64(p.bytes) / p.bytesPerSecond * float64(time.Second))
	return max(allotted-worked, min(restPerWork*worked, maxRest))
}

func (p *pacer) rest(ctx context.Context) error {
	err := sleep(ctx, p.restAfter(time.Since(p.resumedAt)))
	p.resume()
	return err
}

// sleep returns ctx's error if that ends first.
func sleep(ctx context.Context, d time.Duration) error {
	pause.For(ctx, d)
	return ctx.Err()
}
