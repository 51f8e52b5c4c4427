package brock

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"
)

const (
	defaultWait = 20 * time.Second
	// outagePause separates two rounds of retries in the loops that never give up.
	outagePause = time.Second
)

// FollowOptions adjusts a [Follower].
type FollowOptions struct {
	// From is where to start, as in [FetchOptions]. Cursor, a saved [Follower.Cursor], wins over it.
	From, Cursor string
	// Offsets, Until, Clock and Filter are as in [FetchOptions]. The records end at Until. Give Until and Filter again with a saved Cursor.
	Offsets, Until, Clock string
	Filter                Filter
	// Limit and MaxBytes bound each page.
	Limit    int
	MaxBytes int64
	// UntilCaughtUp ends the records at the end of the topic, instead of waiting for more.
	UntilCaughtUp bool
	// OnExpired, if set, is told when retention has removed records that were not yet read, and the
	// follower goes on past them. Otherwise it fails with [ErrOffsetExpired].
	OnExpired func(*Error)
	// OnCaughtUp, if set, is called once every record up to the end of the topic has been handled,
	// and again whenever the follower gets there after falling behind.
	OnCaughtUp func()
}

// Follower reads a whole topic without a group. It is for one goroutine.
type Follower struct {
	client *Client
	topic  string
	opts   FollowOptions
	cursor string
	// page holds what has not yet been handled of the page after cursor.
	page    *TopicPage
	reached bool
	// caughtUp says that the last page handled ended at the end of the topic.
	caughtUp bool
}

// Follower returns a follower of a topic. It makes no request yet, and needs no closing.
func (c *Client) Follower(topic string, o FollowOptions) *Follower {
	o.UntilCaughtUp = o.UntilCaughtUp || o.Until != ""
	return &Follower{client: c, topic: topic, opts: o, cursor: o.Cursor}
}

// Cursor returns a place to resume from that skips no unhandled record. It moves a page at a time,
// so a follower that resumes from it may see again part of a page. It is empty until the first page is handled.
func (f *Follower) Cursor() string { return f.cursor }

// Records yields each record, keeping each partition's order. Once a server has answered, it rides out
// outages of any length. An error, which is ctx's when that ends, is the last thing yielded.
// A later call goes on with the record at which the loop was left.
func (f *Follower) Records(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for {
			for f.page == nil {
				if err := f.fetch(ctx); err != nil {
					yield(Record{}, err)
					return
				}
			}
			for ; len(f.page.Records) > 0; f.page.Records = f.page.Records[1:] {
				if !yield(f.page.Records[0], nil) {
					return
				}
			}
			f.finishPage()
			if f.caughtUp && f.opts.UntilCaughtUp {
				return
			}
		}
	}
}

func (f *Follower) finishPage() {
	wasBehind := !f.caughtUp
	f.cursor, f.caughtUp = f.page.Cursor, f.page.CaughtUp
	f.page = nil
	if wasBehind && f.caughtUp && f.opts.OnCaughtUp != nil {
		f.opts.OnCaughtUp()
	}
}

// fetch sets f.page, or returns nil without it if it is worth calling again.
func (f *Follower) fetch(ctx context.Context) (err error) {
	o := FetchOptions{
		From: f.opts.From, Cursor: f.cursor, Offsets: f.opts.Offsets, Until: f.opts.Until, Clock: f.opts.Clock,
		Filter: f.opts.Filter, Limit: f.opts.Limit, MaxBytes: f.opts.MaxBytes,
	}
	// On a quiet topic, a wait would hold back the news that this is the end.
	seekingEnd := f.opts.UntilCaughtUp || (f.opts.OnCaughtUp != nil && !f.caughtUp)
	// The first read does not wait: repeating a broken wait at "latest" would skip what came in between.
	if f.cursor != "" && !seekingEnd {
		o.Wait = defaultWait
	}
	// "-15m" means another place later on, so it must give way to a cursor as soon as a record is handled.
	if f.cursor == "" && strings.HasPrefix(o.From, "-") {
		o.Limit = 1
	}
	began := time.Now()
	f.page, err = f.client.FetchTopic(ctx, f.topic, o)
	e, _ := errors.AsType[*Error](err)
	switch {
	case err == nil:
		f.reached = true
		// A cursor that has reached its until does not wait, and asking again at once would spin.
		refusedToWait := o.Wait > 0 && f.page.Cursor == f.cursor && time.Since(began) < outagePause
		if len(f.page.Records) == 0 && (len(f.page.Unavailable) > 0 || refusedToWait) {
			sleep(ctx, outagePause)
		}
	case errors.Is(err, ErrOffsetExpired) && e.Cursor != nil && f.opts.OnExpired != nil:
		f.opts.OnExpired(e)
		f.cursor = *e.Cursor
	case f.reached && retriable(err):
		sleep(ctx, outagePause)
	default:
		return err
	}
	return nil
}
