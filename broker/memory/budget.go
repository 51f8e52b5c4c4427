// Package memory bounds and recycles the memory of requests in flight. A Budget is
// a node's limit for one purpose, and a Hold is one request's part of it. Buffers and
// Arenas spare the garbage collector; they count against no Budget by themselves.
package memory

import (
	"sync"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

const (
	// waitTimeout is how long a request waits for memory before it is refused.
	waitTimeout = time.Second
	// smallHoldBytes is the most that a request may hold and still use a budget's last eighth.
	smallHoldBytes = 256 << 10
)

// Budget bounds the bytes that requests hold for one purpose. It is safe for concurrent use.
//
//  1. Large holds leave the last eighth free, so small requests are served through a flood of large ones.
//  2. A hold counts for at most three quarters, so any request that is allowed can be served.
//  3. At most one large hold waits for more. If several did, each could be waiting for what the others have.
type Budget struct {
	purpose string
	limit   int64

	mu   sync.Mutex
	used int64
	// freed is closed at the next release. It is nil while nobody waits.
	freed          chan struct{}
	largeIsWaiting bool
}

// NewBudget returns a budget of limit bytes. Its refusals name the purpose.
func NewBudget(purpose string, limit int64) *Budget { return &Budget{purpose: purpose, limit: limit} }

// Used is the bytes that are held. Hold.Set can take it past the limit.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Free is the bytes that are left.
func (b *Budget) Free() int64 { return max(0, b.limit-b.Used()) }

// Hold returns an empty hold on the budget.
func (b *Budget) Hold() Hold { return Hold{budget: b} }

func (b *Budget) limitForLarge() int64 { return b.limit - b.limit/8 }

// awaitUsed reports whether use fell to most in time. The caller holds b.mu, which is released meanwhile.
func (b *Budget) awaitUsed(most int64, large bool) bool {
	if large {
		if b.largeIsWaiting {
			return false
		}
		b.largeIsWaiting = true
		defer func() { b.largeIsWaiting = false }()
	}
	timeout := time.NewTimer(waitTimeout)
	defer timeout.Stop()
	for late := false; b.used > most && !late; {
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		freed := b.freed
		b.mu.Unlock()
		select {
		case <-freed:
		case <-timeout.C:
			late = true
		}
		b.mu.Lock()
	}
	return b.used <= most
}

// Hold is one request's part of a Budget. One goroutine at a time may use it, and it must not be copied once it has bytes.
type Hold struct {
	budget *Budget
	bytes  int64
}

// Bytes is what the hold counts for.
func (h *Hold) Bytes() int64 { return h.bytes }

// Grow adds n bytes to the hold. It waits briefly for them, and then fails as overloaded.
func (h *Hold) Grow(n int64) error {
	b := h.budget
	n = min(n, b.limit/4*3-h.bytes)
	if n <= 0 {
		return nil
	}
	limit := b.limit
	if h.bytes+n > smallHoldBytes {
		limit = b.limitForLarge()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+n > limit {
		fits := b.awaitUsed(limit-n, h.bytes > smallHoldBytes)
		if !fits {
			return problem.New(problem.Overloaded,
				"this node's %d bytes of memory for %s are in use; try again shortly, or raise --buffer-bytes", b.limit, b.purpose)
		}
	}
	b.used += n
	h.bytes += n
	return nil
}

// GrowTo is Grow to at least n bytes in all.
func (h *Hold) GrowTo(n int64) error { return h.Grow(n - h.bytes) }

// Resize is GrowTo, and also gives back what the hold has above n.
func (h *Hold) Resize(n int64) error {
	if n > h.bytes {
		return h.GrowTo(n)
	}
	h.Set(n)
	return nil
}

// TakeShare adds up to most bytes to the hold without waiting, and returns how many. A share is half of
// a budget that is nearly idle, and otherwise an eighth of what large holds have left. One below least is not taken.
func (h *Hold) TakeShare(least, most int64) int64 {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	share := (b.limitForLarge() - b.used) / 8
	if b.used < b.limit/8 {
		share = b.limit / 2
	}
	if share < least {
		return 0
	}
	share = min(share, most)
	b.used += share
	h.bytes += share
	return share
}

// Set makes the hold n bytes without asking. It is for memory that is given back, or already in use.
func (h *Hold) Set(n int64) {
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

// Release gives back all of the hold, which can then be used again.
func (h *Hold) Release() { h.Set(0) }
