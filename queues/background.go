package queues

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/internal/pause"
	"github.com/brocklog/brock/queues/rules"
)

const (
	// retryPause follows a first failure of work that must succeed. It doubles up to maxRetryPause.
	retryPause    = 50 * time.Millisecond
	maxRetryPause = time.Second
	// warnInterval is the shortest time between two warnings about one queue.
	warnInterval = time.Minute
)

// signal wakes one goroutine, however often it is raised meanwhile.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// troubles holds what keeps parts of a queue from working, by the name of the part. It is safe for concurrent use.
type troubles struct {
	log *slog.Logger

	mu       sync.Mutex
	byPart   map[string]string
	warnedAt time.Time
}

// set notes a part's trouble, or with "" that it has none.
func (t *troubles) set(part, trouble string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if trouble == "" {
		delete(t.byPart, part)
		return
	}
	trouble = rules.Shorten(trouble, rules.MaxReasonBytes)
	if t.byPart[part] != trouble && time.Since(t.warnedAt) >= warnInterval {
		t.warnedAt = time.Now()
		t.log.Warn("a queue is held up", "reason", trouble)
	}
	t.byPart[part] = trouble
}

// first returns one of the troubles, and the same one for as long as they last.
func (t *troubles) first() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byPart) == 0 {
		return ""
	}
	return t.byPart[slices.Min(slices.Collect(maps.Keys(t.byPart)))]
}

// retry repeats try until it succeeds or ctx ends. From the second failure on, it is a trouble.
func (t *troubles) retry(ctx context.Context, what string, try func() error) error {
	delay := retryPause
	for failures := 0; ctx.Err() == nil; failures++ {
		err := try()
		if err == nil {
			if failures > 1 {
				t.set(what, "")
			}
			return nil
		}
		if failures > 0 && ctx.Err() == nil {
			t.set(what, "cannot "+what+": "+err.Error())
		}
		pause.For(ctx, delay)
		delay = min(2*delay, maxRetryPause)
	}
	return ctx.Err()
}
