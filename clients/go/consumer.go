package brock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"slices"
	"time"
)

// ConsumerOptions adjusts a [Consumer]. Only Topics is required.
type ConsumerOptions struct {
	Topics []string
	// Member defaults to a random name. A fixed one lets a restarted process take its partitions back
	// at once, and stops the process that had the name before.
	Member string
	// From is where the group starts on partitions with no commit, as in [FetchOptions].
	From string
	// Limit and MaxBytes bound each poll.
	Limit    int
	MaxBytes int64
	// Wait is how long a poll waits for a first record. The default is 20 s; a negative value does not wait.
	Wait time.Duration
	// SessionTimeout is how soon the group notices that this process has died. The default is 30 s.
	SessionTimeout time.Duration
	// ProcessingTimeout is how long the records of one poll may take. After it, heartbeats stop, so
	// that a stuck process loses its partitions. The default is 5 minutes.
	ProcessingTimeout time.Duration
	// ManualCommit commits only in [Consumer.Commit] and transactions.
	ManualCommit bool
	// OnSkipped, if set, is told of records that retention removed before the group read them.
	OnSkipped func(SkippedRange)
}

// Consumer reads as one member of a group, and delivers each record at least once. It is for one
// goroutine; to stop it from another, cancel the context.
//
// A record counts as handled when the program asks for more. Handled records are committed with the
// next poll, and by Close. The consumer heartbeats while the program works, and rejoins if the group
// has dropped it. It fails for good with [ErrMemberReplaced] if another process takes its name.
type Consumer struct {
	client *Client
	group  string
	opts   ConsumerOptions
	beat   heartbeat

	// poll is the last answer, or nil if the next poll starts from the committed offsets.
	// Of its records, the first `given` have reached the program and the first `handled` are done.
	poll           *PollResult
	given, handled int
	// whole is set if Poll gave them, so that all are handled when the program asks for more.
	whole bool
	// uncommitted is the cursor of the poll before, if that was left uncommitted.
	uncommitted string

	// lastCursor outlives poll, to leave with.
	lastCursor string
	joined     bool
	// ended is why the consumer cannot go on.
	ended error
}

// Consumer returns a member of a group. It joins at its first read. Close it to leave.
func (c *Client) Consumer(group string, o ConsumerOptions) *Consumer {
	o.Member = cmp.Or(o.Member, "go-"+rand.Text()[:12])
	o.Wait = cmp.Or(o.Wait, defaultWait)
	o.SessionTimeout = cmp.Or(max(o.SessionTimeout, 0), 30*time.Second)
	o.ProcessingTimeout = cmp.Or(max(o.ProcessingTimeout, 0), 5*time.Minute)
	return &Consumer{client: c, group: group, opts: o}
}

// Member returns the consumer's name in its group.
func (c *Consumer) Member() string { return c.opts.Member }

// Records yields records without end. Once a server has answered, it rides out outages of any length.
// An error, which is ctx's when that ends, is the last thing yielded.
//
// The record at which the loop is left does not count as handled, unless Commit is called.
func (c *Consumer) Records(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for {
			if err := c.fillPatiently(ctx); err != nil {
				yield(Record{}, err)
				return
			}
			if c.handled == len(c.poll.Records) {
				continue
			}
			poll, next := c.poll, c.handled+1
			c.given = next
			if !yield(poll.Records[next-1], nil) {
				return
			}
			if c.poll == poll { // A failed commit in the loop's body drops the poll.
				c.handled = max(c.handled, next)
			}
		}
	}
}

// Poll returns the next records, which are none if Wait passes first. Calling it again marks them
// handled. After an error that is Retriable, it may be called again.
func (c *Consumer) Poll(ctx context.Context) (*PollResult, error) {
	if err := c.fill(ctx); err != nil {
		return nil, err
	}
	result := *c.poll
	result.Records = result.Records[c.handled:]
	c.given, c.whole = len(c.poll.Records), true
	return &result, nil
}

func (c *Consumer) fillPatiently(ctx context.Context) error {
	for {
		err := c.fill(ctx)
		if c.lastCursor == "" || !retriable(err) {
			return err
		}
		sleep(ctx, outagePause)
	}
}

// fill polls, unless the last poll has records left.
func (c *Consumer) fill(ctx context.Context) error {
	if c.whole {
		c.handled, c.whole = c.given, false
	}
	if err := cmp.Or(c.ended, ctx.Err()); err != nil {
		return err
	}
	if c.poll != nil && c.handled < len(c.poll.Records) {
		return nil
	}
	c.beat.stop()
	c.joined = true
	result, err := c.client.Poll(ctx, c.group, c.opts.Member, c.request())
	if c.poll != nil && c.lostPlace(err) {
		result, err = c.client.Poll(ctx, c.group, c.opts.Member, c.request())
	}
	if err != nil {
		return err
	}
	if c.poll != nil && c.opts.ManualCommit {
		c.uncommitted = c.poll.Cursor
	}
	c.poll, c.given, c.handled, c.lastCursor = result, 0, 0, result.Cursor
	c.beat.start(c.opts.SessionTimeout/3, c.opts.ProcessingTimeout, func(ctx context.Context) {
		// Whatever a heartbeat could report, the next poll or commit reports too.
		_, _ = c.client.Heartbeat(ctx, c.group, c.opts.Member, result.Cursor)
	})
	if c.opts.OnSkipped != nil {
		for _, skipped := range result.Skipped {
			c.opts.OnSkipped(skipped)
		}
	}
	return nil
}

func (c *Consumer) request() PollRequest {
	o := c.opts
	r := PollRequest{
		Topics: o.Topics, From: optional(o.From), Limit: optional(o.Limit), MaxBytes: optional(o.MaxBytes), Wait: durationText(o.Wait),
		SessionTimeout: durationText(o.SessionTimeout), ProcessingTimeout: durationText(o.ProcessingTimeout),
	}
	if c.poll != nil {
		r.Cursor, r.Commit = &c.poll.Cursor, optional(!o.ManualCommit)
	}
	return r
}

// lostPlace reacts to an error that voids the cursor, and reports whether starting afresh is the cure.
func (c *Consumer) lostPlace(err error) bool {
	switch {
	case errors.Is(err, ErrMemberReplaced):
		c.ended = err
		c.rewind()
	case errors.Is(err, ErrFenced), errors.Is(err, ErrMemberExpired), errors.Is(err, ErrAlreadyCommitted):
		c.rewind()
		return true
	}
	return false
}

// rewind makes the next poll start from the committed offsets.
func (c *Consumer) rewind() {
	c.beat.stop()
	c.poll, c.given, c.handled, c.whole, c.uncommitted = nil, 0, 0, false, ""
}

// Commit commits every record given so far, the current one included. After [ErrFenced] or
// [ErrMemberExpired] nothing was committed, and reading goes on from the group's commits.
func (c *Consumer) Commit(ctx context.Context) error {
	if c.ended != nil {
		return c.ended
	}
	c.handled = c.given
	return c.commitHandled(ctx)
}

func (c *Consumer) commitHandled(ctx context.Context) error {
	if c.poll == nil {
		return nil
	}
	if c.handled == len(c.poll.Records) {
		return c.commit(ctx, CommitRequest{Cursor: &c.poll.Cursor})
	}
	if c.uncommitted != "" {
		if err := c.commit(ctx, CommitRequest{Cursor: &c.uncommitted}); err != nil {
			return err
		}
		c.uncommitted = ""
	}
	if c.handled == 0 {
		return nil
	}
	return c.commit(ctx, CommitRequest{Cursor: &c.poll.Cursor, Offsets: offsetsAfter(c.poll.Records[:c.handled])})
}

func (c *Consumer) commit(ctx context.Context, r CommitRequest) error {
	_, err := c.client.Commit(ctx, c.group, r)
	c.lostPlace(err)
	return err
}

func offsetsAfter(records []Record) []CommittedOffset {
	var offsets []CommittedOffset
	seen := map[TopicPartition]bool{}
	for _, r := range slices.Backward(records) {
		if p := (TopicPartition{Topic: r.Topic, Partition: r.Partition}); !seen[p] {
			seen[p] = true
			offsets = append(offsets, CommittedOffset{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset + 1})
		}
	}
	return offsets
}

// Close commits the handled records, unless ManualCommit is set, and leaves the group.
// It needs a live context: after a cancellation, give it one from [context.WithoutCancel].
func (c *Consumer) Close(ctx context.Context) error {
	c.beat.stop()
	var err error
	if c.ended == nil && !c.opts.ManualCommit {
		err = c.commitHandled(ctx)
	}
	if c.ended == nil && c.joined {
		if leaveErr := c.client.Leave(ctx, c.group, c.opts.Member, c.lastCursor); !errors.Is(leaveErr, ErrGroupNotFound) {
			err = cmp.Or(err, leaveErr)
		}
	}
	c.ended = ErrClosed
	return err
}
