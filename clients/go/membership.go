package brock

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// This file is how a Consumer gets its next records, and what it does when the group takes them away.

func (c *Consumer) fillPatiently(ctx context.Context) error {
	for {
		err := c.fill(ctx)
		if c.lastCursor == "" || !retriable(err) {
			return err
		}
		sleep(ctx, outagePause)
	}
}

// fill makes c.current a poll whose unhandled records, if it has any, the program may work on.
func (c *Consumer) fill(ctx context.Context) error {
	if c.whole {
		c.current.markHandled()
		c.whole = false
	}
	for {
		if err := cmp.Or(c.ended, ctx.Err()); err != nil {
			return err
		}
		if c.current == nil {
			return c.poll(ctx)
		}
		next, loss := c.current.nextStep()
		switch next {
		case stepGive:
			return nil
		case stepPoll:
			err := c.poll(ctx)
			if !voidsCursor(err) {
				return err
			}
			c.lose(err)
		case stepCheckIn:
			if err := c.current.checkIn(ctx); err != nil {
				return err
			}
			c.current.startCheckIns()
		case stepRewind:
			c.rewind()
		case stepLose:
			c.lose(loss)
		}
	}
}

func (c *Consumer) poll(ctx context.Context) error {
	o, last := &c.opts, c.current
	request := PollRequest{
		Topics: o.Topics, From: optional(o.From), Clock: optional(o.Clock), Limit: optional(c.limit.current()), MaxBytes: optional(o.MaxBytes),
		Wait: durationText(o.Wait), SessionTimeout: durationText(o.SessionTimeout), ProcessingTimeout: durationText(o.ProcessingTimeout),
	}
	if last != nil {
		last.stopCheckIns()
		request.Cursor = &last.Cursor
		request.Commit = optional(!o.ManualCommit)
	}
	c.joined = true
	result, err := c.client.Poll(ctx, c.group, o.Member, request)
	if err != nil {
		return err
	}
	if last != nil && o.ManualCommit {
		c.earlier = uncommitted{cursor: last.Cursor, records: c.countUncommitted()}
	}
	c.current = c.deliver(result)
	c.lastCursor = result.Cursor
	c.limit.countPoll()
	if o.OnSkipped != nil {
		for _, skipped := range result.Skipped {
			o.OnSkipped(skipped)
		}
	}
	return nil
}

func (c *Consumer) countUncommitted() int {
	_, committed := c.current.counts()
	return c.earlier.records + c.current.given - committed
}

// voidsCursor reports whether err says that a poll's cursor no longer speaks for its member or its partitions.
func voidsCursor(err error) bool {
	return errors.Is(err, ErrFenced) || errors.Is(err, ErrMemberExpired) || errors.Is(err, ErrMemberReplaced)
}

// lose abandons the current poll, and tells the program unless the consumer has ended.
func (c *Consumer) lose(cause error) {
	loss := Loss{Cause: cause, Uncommitted: c.countUncommitted()}
	c.abandon(cause)
	if c.ended == nil {
		c.opts.OnLost(loss)
	}
}

// abandon drops the current poll, whose cursor is void.
func (c *Consumer) abandon(cause error) {
	// A poll that was lost by taking too long would be lost again at the same size.
	c.limit.fit(len(c.current.Records), time.Since(c.current.receivedAt), c.opts.ProcessingTimeout)
	if errors.Is(cause, ErrMemberReplaced) {
		c.ended = cause
	}
	c.rewind()
}

// rewind makes the next poll start from the committed offsets.
func (c *Consumer) rewind() {
	if c.current != nil {
		c.current.stopCheckIns()
	}
	c.current = nil
	c.whole = false
	c.earlier = uncommitted{}
}
