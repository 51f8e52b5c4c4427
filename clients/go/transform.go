package brock

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Transform turns the group's records into other records exactly once, until ctx ends or something
// fails. It gives fn each poll's records, and stores fn's output in one transaction with that poll's commit.
// If the output is too large for one transaction, or fn outlasts ProcessingTimeout, it polls fewer records.
//
// So fn may see records again, as it may after a rebalance or an outage, but only one of its outputs
// for them is ever stored. Effects outside Brock have no such protection.
func (c *Consumer) Transform(ctx context.Context, fn func([]Record) ([]TopicRecords, error)) error {
	// Whatever was read but not transformed must not be committed, now or later.
	c.rewind()
	defer c.rewind()
	for {
		if err := c.fillPatiently(ctx); err != nil {
			return err
		}
		d := c.current
		count := len(d.Records)
		if count == 0 {
			continue
		}
		output, err := fn(slices.Clone(d.Records))
		if err != nil {
			return err
		}
		err = c.transact(ctx, output)
		switch {
		case err == nil:
			d.markCommitted(count)
		case errors.Is(err, ErrAlreadyCommitted):
			c.rewind()
		case voidsCursor(err):
			d.given = count
			c.lose(err)
		case !refusedForSize(err):
			return err
		case count == 1:
			r := d.Records[0]
			return fmt.Errorf("the output for the one record %s/%d@%d is too large: %w", r.Topic, r.Partition, r.Offset, err)
		default:
			c.limit.shrink(count / 2)
			d.decline()
		}
	}
}

// transact repeats the poll's transaction until it has a definite result or proves too large. That is
// safe for any length of time, since the server commits a poll only once.
func (c *Consumer) transact(ctx context.Context, output []TopicRecords) error {
	tx := Transaction{Produce: output, Commit: &TransactionCommit{Group: c.group, Cursor: c.current.Cursor}}
	for {
		_, err := c.client.Transact(ctx, tx)
		if !retriable(err) || refusedForSize(err) {
			return err
		}
		sleep(ctx, outagePause)
	}
}

// refusedForSize reports whether the last attempt got a 413, even if an earlier one left the outcome unknown.
func refusedForSize(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusRequestEntityTooLarge
}
