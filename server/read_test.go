package server

import (
	"context"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
)

// A fleet that restarts has thousands of polls inside their reads at once, each waiting to join its group.
func TestCrowdOfEmptyReadsIsNotRefused(t *testing.T) {
	answers := newBudget("answers", DefaultBufferBytes/2)
	var read func(inside int) error
	read = func(inside int) error {
		h := hold{budget: answers}
		defer h.release()
		_, err := h.readNow(t.Context(), cluster.Budget{Records: 1, Bytes: defaultMaxBytes},
			func(_ context.Context, b cluster.Budget, _ time.Duration) ([]cluster.Slice, bool, error) {
				if b.Bytes < leastGrant || inside == 0 && b.Bytes != defaultMaxBytes || answers.free() < answers.limit/8 {
					t.Fatalf("read %d may take %d bytes, with %d free", inside, b.Bytes, answers.free())
				}
				if inside == DefaultMaxConnections {
					return nil, false, nil
				}
				return nil, false, read(inside + 1)
			})
		return err
	}
	if err := read(0); err != nil {
		t.Fatal(err)
	}
	expect(t, "free afterwards", answers.free(), answers.limit)

	unread := hold{budget: answers}
	unread.set(answers.limit)
	if err := read(0); !problem.Is(err, problem.Overloaded) {
		t.Fatalf("with all the memory in unread answers, a read got %v", err)
	}
}
