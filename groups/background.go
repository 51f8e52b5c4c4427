package groups

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/internal/pause"
)

// This file paces the work that no request waits for.

const (
	// retryPause follows a first failure. It doubles up to maxRetryPause for work that must succeed.
	retryPause    = 100 * time.Millisecond
	maxRetryPause = time.Second
	// warnInterval is the shortest time between two warnings about such work.
	warnInterval = 10 * time.Second
	// fanOut bounds the calls that one piece of work has in flight.
	fanOut = 32
)

// forEach calls do with each item, at most fanOut at a time, and waits for all.
func forEach[T any](items []T, do func(T)) {
	var work errgroup.Group
	work.SetLimit(fanOut)
	for _, item := range items {
		work.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = work.Wait() // No call returns an error.
}

// retry repeats try until it succeeds or the term ends.
func (l *leader) retry(what string, try func() error) error {
	delay := retryPause
	for failures := 0; l.term.Err() == nil; failures++ {
		err := try()
		if err == nil {
			return nil
		}
		if failures > 0 {
			l.warn("still trying to "+what, err)
		}
		pause.For(l.term, delay)
		delay = min(2*delay, maxRetryPause)
	}
	return l.term.Err()
}

// warn logs at most once in warnInterval, however many partitions are stuck.
func (l *leader) warn(message string, err error) {
	now := time.Now().UnixMilli()
	last := l.warnedAtMs.Load()
	if l.term.Err() != nil || now-last < warnInterval.Milliseconds() {
		return
	}
	won := l.warnedAtMs.CompareAndSwap(last, now)
	if won {
		l.all.cfg.Logger.Warn(message, "group_log", l.log.Slot, "error", err)
	}
}
