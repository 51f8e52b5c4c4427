package server

import (
	"context"
	"sync"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

const (
	// patience is how long a request waits for memory before it is refused.
	patience = time.Second
	// smallHold is the most that a request may hold and still use a budget's last eighth.
	smallHold = 256 << 10
)

// budget bounds the bytes that requests hold for one purpose. Large requests
// cannot take all of it, so small ones are served through a flood of large ones.
type budget struct {
	purpose string
	limit   int64

	mu   sync.Mutex
	used int64
	// freed is closed at the next release. It is nil while nobody waits.
	freed chan struct{}
	// largeWaits says that a large holder is waiting for more. Only one may: if
	// several did, each could be waiting for what the others hold.
	largeWaits bool
}

func newBudget(purpose string, limit int64) *budget { return &budget{purpose: purpose, limit: limit} }

func (b *budget) free() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(0, b.limit-b.used)
}

// hold is one request's part of a budget.
type hold struct {
	budget *budget
	bytes  int64
}

// grow adds n bytes to the hold, or fails as overloaded. A hold counts for at
// most three quarters of the budget, so that any allowed request can be served.
func (h *hold) grow(ctx context.Context, n int64) error {
	b := h.budget
	if n = min(n, b.limit/4*3-h.bytes); n <= 0 {
		return nil
	}
	limit := b.limit
	if h.bytes+n > smallHold {
		limit -= limit / 8
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+n > limit && !b.await(ctx, limit-n, h.bytes > smallHold) {
		return problem.New(problem.Overloaded,
			"this node's %d bytes of memory for %s are in use; try again shortly, or raise --buffer-bytes", b.limit, b.purpose)
	}
	b.used += n
	h.bytes += n
	return nil
}

// takeShare adds up to most bytes to the hold, without waiting, and returns how many. It takes
// an eighth of what large holders have left, more on an idle node, and nothing if that is a trifle.
func (h *hold) takeShare(most int64) int64 {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	share := (b.limit - b.limit/8 - b.used) / 8
	if b.used < b.limit/8 {
		share = b.limit / 2
	}
	if share < leastGrant {
		return 0
	}
	share = min(share, most)
	b.used += share
	h.bytes += share
	return share
}

// await reports whether use fell to most in time. The caller holds b.mu.
func (b *budget) await(ctx context.Context, most int64, large bool) bool {
	if large {
		if b.largeWaits {
			return false
		}
		b.largeWaits = true
		defer func() { b.largeWaits = false }()
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for b.used > most && ctx.Err() == nil {
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		freed := b.freed
		b.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	return b.used <= most
}

// set makes the hold n bytes without asking: for memory that is given back, or already in use.
func (h *hold) set(n int64) {
	if n == h.bytes {
		return
	}
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += n - h.bytes
	if n < h.bytes && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
	h.bytes = n
}

func (h *hold) release() { h.set(0) }
