package broker

import (
	"context"
	"testing"
	"time"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
)

// A fleet that restarts has thousands of polls inside their reads at once, each waiting to join its group.
func TestCrowdOfEmptyReadsIsNotRefused(t *testing.T) {
	const limit, asked, crowd = DefaultBufferBytes / 2, 4 << 20, 8192
	answers := memory.NewBudget("answers", limit)
	var read func(inside int) error
	read = func(inside int) error {
		h := answers.Hold()
		defer h.Release()
		_, err := readNow(t.Context(), &h, cluster.Budget{Records: 1, Bytes: asked},
			func(_ context.Context, b cluster.Budget, _ time.Duration) ([]cluster.Slice, bool, error) {
				if b.Bytes < minReadBytes || inside == 0 && b.Bytes != asked || answers.Free() < limit/8 {
					t.Fatalf("read %d may take %d bytes, with %d free", inside, b.Bytes, answers.Free())
				}
				if inside == crowd {
					return nil, false, nil
				}
				return nil, false, read(inside + 1)
			})
		return err
	}
	if err := read(0); err != nil {
		t.Fatal(err)
	}
	if answers.Used() != 0 {
		t.Fatalf("%d bytes are held afterwards", answers.Used())
	}

	unread := answers.Hold()
	unread.Set(limit)
	if err := read(0); !problem.Is(err, problem.Overloaded) {
		t.Fatalf("with all the memory in unread answers, a read got %v", err)
	}
}
