package push

import (
	"context"
	"log/slog"
	"time"

	"github.com/brocklog/brock/queues"
)

const (
	// maxUnsettled bounds the results that wait for the queue's log. At the bound, no more requests are sent.
	maxUnsettled  = 1000
	settleTimeout = 5 * time.Second
)

type settlement struct {
	receipt string
	outcome outcome
	reason  string
}

// settler tells the queue how requests ended. All that ended during one write to its log go into the next.
type settler struct {
	feed    queues.Feed
	log     *slog.Logger
	pending chan settlement
	// lastError is what the queue shows. Only run uses it.
	lastError string
}

// run returns once pending is closed and empty.
func (s *settler) run(ctx context.Context) {
	for first := range s.pending {
		batch := []settlement{first}
		for range min(len(s.pending), maxUnsettled-1) {
			batch = append(batch, <-s.pending)
		}
		s.report(batch)
		s.settle(ctx, batch)
	}
}

// report shows the newest failure, until a later request succeeds.
func (s *settler) report(batch []settlement) {
	shown := s.lastError
	for _, item := range batch {
		if item.outcome != abandoned {
			shown = item.reason
		}
	}
	if shown != s.lastError {
		s.lastError = shown
		s.feed.Report(shown)
	}
}

func (s *settler) settle(ctx context.Context, batch []settlement) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	alike := map[result][]string{}
	for _, item := range batch {
		r := result{outcome: item.outcome, reason: item.reason}
		alike[r] = append(alike[r], item.receipt)
	}
	pauseReason := ""
	for r, receipts := range alike {
		s.warnOf(s.write(ctx, r, receipts))
		if r.outcome == gone {
			pauseReason = r.reason
		}
	}
	// If this fails, the next probe meets the 410 again.
	if pauseReason != "" {
		s.log.Warn("a queue is paused, since its endpoint answered 410")
		s.warnOf(s.feed.Pause(ctx, pauseReason))
	}
}

func (s *settler) write(ctx context.Context, r result, receipts []string) error {
	switch r.outcome {
	case delivered:
		return s.feed.Ack(ctx, receipts)
	case failed:
		return s.feed.Fail(ctx, receipts, r.reason)
	}
	return s.feed.Release(ctx, receipts)
}

func (s *settler) warnOf(err error) {
	if err != nil {
		s.log.Warn("the results of pushes were not stored, so their records will be sent again", "error", err)
	}
}
