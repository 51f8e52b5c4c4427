package server

import (
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/cluster"
)

const (
	// leastGrant is the fewest bytes that a read is allowed, however short memory is.
	leastGrant = 32 << 10
	// wakeGrant is the most that a read is allowed after a wait.
	wakeGrant = 1 << 20
)

// readFunc reads within a budget, waiting up to wait for a first record. It keeps
// its result, returns the slices in it, and says whether that result is worth
// answering with at once. A second call must go on from where the first one ended.
type readFunc func(ctx context.Context, b cluster.Budget, wait time.Duration) (slices []cluster.Slice, done bool, err error)

// read calls fetch once without a wait and, if that found nothing and o asks for
// one, again with a wait. What it read is counted until the handler returns.
func (rq *request) read(o readOptions, fetch readFunc) error {
	now := o.budget
	now.Keeper = &rq.records
	done, err := rq.answerMemory.readNow(rq.ctx(), now, fetch)
	if done || err != nil || o.wait == 0 {
		rq.answerMemory.set(max(rq.answerMemory.bytes, rq.records.bytes()))
		return err
	}
	ctx, err := rq.wait()
	if err != nil {
		return err
	}
	err = rq.untilRevoked(ctx, func(ctx context.Context) error {
		return rq.answerMemory.readAfterWait(ctx, o, rq.server.waits.Load(), fetch)
	})
	if errors.Is(err, context.Canceled) {
		return nil // The server is stopping, and the first, empty result stands.
	}
	return err
}

// readNow reserves memory before it reads. The less there is, the less a read
// gets, so readers that never take their answers cannot shut out those that do.
func (h *hold) readNow(ctx context.Context, b cluster.Budget, fetch readFunc) (done bool, err error) {
	if granted := h.takeShare(b.Bytes); granted > 0 {
		b.Bytes = granted
	} else {
		// A small read only checks that there is room. Most find nothing, and a
		// crowd of them that waits for a leader must not use the memory up.
		b.Bytes = min(b.Bytes, leastGrant)
		if err := h.grow(ctx, b.Bytes); err != nil {
			return false, err
		}
		h.release()
	}
	slices, done, err := fetch(ctx, b, 0)
	if err != nil {
		return false, err
	}
	return done, h.keep(ctx, slices)
}

// readAfterWait reserves nothing, since a wait may be long. All the open waits
// can wake together, so each gets only its share of what is free.
func (h *hold) readAfterWait(ctx context.Context, o readOptions, waits int64, fetch readFunc) error {
	share := h.budget.free() / (4 * max(1, waits))
	o.budget.Bytes = min(o.budget.Bytes, wakeGrant, max(share, leastGrant))
	slices, _, err := fetch(ctx, o.budget, o.wait)
	if err != nil {
		return err
	}
	return h.keep(ctx, slices)
}

// keep makes the hold the size of slices.
func (h *hold) keep(ctx context.Context, slices []cluster.Slice) error {
	var size int64
	for i := range slices {
		for _, run := range slices[i].Runs {
			size += int64(len(run.Data))
		}
	}
	if size > h.bytes {
		return h.grow(ctx, size-h.bytes)
	}
	h.set(size)
	return nil
}
