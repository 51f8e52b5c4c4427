package cluster

import (
	"context"
	"time"

	"github.com/brocklog/brock/internal/pause"
)

// patience is how long a request waits for a leader or a majority.
const patience = 3 * time.Second

// backoff paces the tries of one request. Its patience counts from the first failure.
type backoff struct {
	tries    int
	deadline time.Time
}

// wait waits before the next try, or reports false if there is none. node ends when the node closes.
func (b *backoff) wait(ctx, node context.Context) bool {
	if b.tries == 0 {
		b.deadline = time.Now().Add(patience)
	}
	delay := time.Millisecond << min(b.tries, 5)
	b.tries++
	if node.Err() != nil || !time.Now().Before(b.deadline) {
		return false
	}
	return pause.For(ctx, delay)
}

// pastElectionTime holds once in a request, when it has waited for longer than an election should take.
func (b *backoff) pastElectionTime() bool { return b.tries == 12 }
