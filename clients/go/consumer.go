package brock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"log/slog"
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
	// Clock says which time From means, as in [FetchOptions].
	Clock string
	// Limit and MaxBytes bound each poll.
	Limit    int
	MaxBytes int64
	// Wait is how long a poll waits for a first record. The default is 20 s; a negative value does not wait.
	Wait time.Duration
	// SessionTimeout is how soon the group notices that this process has died. The default is 30 s.
	SessionTimeout time.Duration
	// ProcessingTimeout is how long one record may take, or all that Poll or Transform gave at once. After
	// it, heartbeats stop, so that a stuck process loses its partitions. The default is 5 minutes.
	ProcessingTimeout time.Duration
	// ManualCommit commits only in [Consumer.Commit] and transactions.
	ManualCommit bool
	// OnSkipped, if set, is told of records that retention removed before the group read them.
	OnSkipped func(SkippedRange)
	// OnLost is told, before the next record, that the consumer has gone back to the group's commits.
	// The default logs a warning with [slog]. A loss that Commit or Close returns is not told again.
	OnLost func(Loss)
}

// Loss says that the group dropped a member, or moved or reset a partition, before the member had committed.
type Loss struct {
	// Cause matches [ErrMemberExpired] or [ErrFenced].
	Cause error
	// Uncommitted is how many records the program was given that may come again, here or to another member.
	Uncommitted int
}

// Consumer reads as one member of a group, and delivers each record at least once. It is for one
// goroutine; to stop it from another, cancel the context.
//
// A record counts as handled when the program asks for more. Handled records are committed every two
// seconds, with the next poll, and by Close. The consumer heartbeats while the program makes progress,
// gives no record of a partition that it knows to be lost, and rejoins if the group has dropped it.
// It fails for good with [ErrMemberReplaced] if another process takes its name.
type Consumer struct {
	client *Client
	group  string
	opts   ConsumerOptions
	limit  pollLimit

	// current is the last poll, or nil if the next one starts from the committed offsets.
	current *delivery
	// whole is set if Poll gave its records, so that all are handled when the program asks for more.
	whole bool
	// earlier is what ManualCommit has left uncommitted of the polls before current.
	earlier uncommitted

	// lastCursor outlives current, to leave with.
	lastCursor string
	joined     bool
	// ended is why the consumer cannot go on.
	ended error
}

type uncommitted struct {
	cursor  string
	records int
}

// Consumer returns a member of a group. It joins at its first read. Close it to leave.
func (c *Client) Consumer(group string, o ConsumerOptions) *Consumer {
	o.Member = cmp.Or(o.Member, "go-"+rand.Text()[:12])
	o.Wait = cmp.Or(o.Wait, defaultWait)
	o.SessionTimeout = cmp.Or(max(o.SessionTimeout, 0), 30*time.Second)
	o.ProcessingTimeout = cmp.Or(max(o.ProcessingTimeout, 0), 5*time.Minute)
	if o.OnLost == nil {
		o.OnLost = func(loss Loss) {
			slog.Warn("brock: the consumer lost its place, and goes on from the group's commits",
				"group", group, "member", o.Member, "may_repeat", loss.Uncommitted, "cause", loss.Cause)
		}
	}
	return &Consumer{client: c, group: group, opts: o, limit: pollLimit{configured: o.Limit}}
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
			d := c.current
			next, _ := d.counts()
			if next == len(d.Records) {
				continue
			}
			d.given = next + 1
			if !yield(d.Records[next], nil) {
				return
			}
			d.markHandled()
		}
	}
}

// Poll returns the next records, which are none if Wait passes first. Calling it again marks them
// handled. After an error that is Retriable, it may be called again.
func (c *Consumer) Poll(ctx context.Context) (*PollResult, error) {
	if err := c.fill(ctx); err != nil {
		return nil, err
	}
	d := c.current
	handled, _ := d.counts()
	result := *d.PollResult
	// A copy, since the program may sort or change it while a check-in reads the original.
	result.Records = slices.Clone(d.Records[handled:])
	d.given = len(d.Records)
	c.whole = true
	return &result, nil
}

// Commit commits every record given so far, the current one included. After [ErrFenced] or
// [ErrMemberExpired] nothing was committed, and reading goes on from the group's commits.
func (c *Consumer) Commit(ctx context.Context) error {
	if c.ended != nil || c.current == nil {
		return c.ended
	}
	c.current.markHandled()
	return c.commitHandled(ctx)
}

func (c *Consumer) commitHandled(ctx context.Context) error {
	err := c.sendCommits(ctx)
	if voidsCursor(err) {
		c.abandon(err)
	}
	return err
}

func (c *Consumer) sendCommits(ctx context.Context) error {
	d := c.current
	handled, _ := d.counts()
	if handled == len(d.Records) {
		if _, err := c.client.Commit(ctx, c.group, CommitRequest{Cursor: &d.Cursor}); err != nil {
			return err
		}
		d.markCommitted(handled)
		c.earlier = uncommitted{}
		return nil
	}
	if c.earlier.cursor != "" {
		if _, err := c.client.Commit(ctx, c.group, CommitRequest{Cursor: &c.earlier.cursor}); err != nil {
			return err
		}
		c.earlier = uncommitted{}
	}
	return d.commitPart(ctx)
}

// Close commits the handled records, unless ManualCommit is set, and leaves the group.
// It needs a live context: after a cancellation, give it one from [context.WithoutCancel].
func (c *Consumer) Close(ctx context.Context) error {
	var err error
	if c.current != nil && !c.opts.ManualCommit {
		err = c.commitHandled(ctx)
	}
	c.rewind()
	if c.ended == nil && c.joined {
		leaveErr := c.client.Leave(ctx, c.group, c.opts.Member, c.lastCursor)
		if !errors.Is(leaveErr, ErrGroupNotFound) {
			err = cmp.Or(err, leaveErr)
		}
	}
	c.ended = ErrClosed
	return err
}
