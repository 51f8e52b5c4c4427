package broker

import (
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/cluster"
)

const (
	// minReadBytes is the fewest bytes that a read is allowed, however short memory is.
	minReadBytes = 32 << 10
	// maxBytesAfterWait is the most that a read is allowed after a wait.
	maxBytesAfterWait = 1 << 20
)

// Limits are what a client asks of a read. It may get less, but always one record if there is one.
type Limits struct {
	Records int
	Bytes   int64
	// Wait is how long to wait for a first record.
	Wait time.Duration
}

// readFunc reads within a budget, waiting up to wait for a first record. It keeps
// its result, returns the slices in it, and says whether that result is worth
// answering with at once. A second call must go on from where the first one ended.
type readFunc func(ctx context.Context, b cluster.Budget, wait time.Duration) (slices []Slice, done bool, err error)

// read calls fetch once without a wait and, if that found nothing and limits ask
// for one, again with a wait. What it read is counted until the call ends.
func (c *Call) read(limits Limits, fetch readFunc) error {
	budget := cluster.Budget{Records: limits.Records, Bytes: limits.Bytes, Keeper: &c.records}
	done, err := readNow(c.ctx(), &c.AnswerMemory, budget, fetch)
	if done || err != nil || limits.Wait == 0 {
		// The arena holds whole blocks, which can be more than the records in them.
		c.AnswerMemory.Set(max(c.AnswerMemory.Bytes(), c.records.Bytes()))
		return err
	}
	ctx, err := c.wait()
	if err != nil {
		return err
	}
	err = c.untilRevoked(ctx, func(ctx context.Context) error {
		return c.broker.readAfterWait(ctx, &c.AnswerMemory, limits, fetch)
	})
	if errors.Is(err, context.Canceled) {
		// The broker is stopping or the client has left, and the first, empty result stands.
		return nil
	}
	return err
}

// readNow reserves memory before it reads. The less there is, the less a read
// gets, so readers that never take their answers cannot shut out those that do.
func readNow(ctx context.Context, hold *memory.Hold, budget cluster.Budget, fetch readFunc) (done bool, err error) {
	granted := hold.TakeShare(minReadBytes, budget.Bytes)
	if granted > 0 {
		budget.Bytes = granted
	} else {
		// A small read only checks that there is room. Most find nothing, and a
		// crowd of them that waits for a leader must not use the memory up.
		budget.Bytes = min(budget.Bytes, minReadBytes)
		if err := hold.Grow(budget.Bytes); err != nil {
			return false, err
		}
		hold.Release()
	}
	slices, done, err := fetch(ctx, budget, 0)
	if err != nil {
		return false, err
	}
	return done, hold.Resize(storedBytes(slices))
}

// readAfterWait reserves nothing, since a wait may be long. All the open waits
// can wake together, so each gets only its share of what is free.
func (b *Broker) readAfterWait(ctx context.Context, hold *memory.Hold, limits Limits, fetch readFunc) error {
	share := b.answers.Free() / (4 * max(1, b.waits.open.Load()))
	budget := cluster.Budget{
		Records: limits.Records,
		Bytes:   min(limits.Bytes, maxBytesAfterWait, max(share, minReadBytes)),
	}
	slices, _, err := fetch(ctx, budget, limits.Wait)
	if err != nil {
		return err
	}
	return hold.Resize(storedBytes(slices))
}

func storedBytes(slices []Slice) int64 {
	var size int64
	for i := range slices {
		for _, run := range slices[i].Runs {
			size += int64(len(run.Data))
		}
	}
	return size
}

func hasRecords(slices []Slice) bool {
	for i := range slices {
		if slices[i].Count > 0 {
			return true
		}
	}
	return false
}
