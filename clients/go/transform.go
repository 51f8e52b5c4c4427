package brock

import "context"

// Transform turns the group's records into other records exactly once, until ctx ends or something
// fails. It gives fn each poll's records, and stores fn's output in one transaction with that poll's commit.
//
// After a rebalance or an outage, fn may see records again, but only one of its outputs for them is
// ever stored. Effects outside Brock have no such protection.
func (c *Consumer) Transform(ctx context.Context, fn func([]Record) ([]TopicRecords, error)) error {
	// Whatever was read but not transformed must not be committed, now or later.
	c.rewind()
	defer c.rewind()
	for {
		if err := c.fillPatiently(ctx); err != nil {
			return err
		}
		if len(c.poll.Records) == 0 {
			continue
		}
		output, err := fn(c.poll.Records)
		if err != nil {
			return err
		}
		if err := c.transact(ctx, output); err == nil {
			c.handled = len(c.poll.Records)
		} else if !c.lostPlace(err) {
			return err
		}
	}
}

// transact repeats the poll's transaction until it has a definite result. That is safe for any length
// of time, since the server commits a poll only once.
func (c *Consumer) transact(ctx context.Context, output []TopicRecords) error {
	tx := Transaction{Produce: output, Commit: &TransactionCommit{Group: c.group, Cursor: c.poll.Cursor}}
	for {
		if _, err := c.client.Transact(ctx, tx); !retriable(err) {
			return err
		}
		sleep(ctx, outagePause)
	}
}
