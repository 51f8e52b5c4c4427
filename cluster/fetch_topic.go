package cluster

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// TopicFetch reads all of a topic's partitions, from Cursor if that is set, else from From.
type TopicFetch struct {
	Topic  *meta.Topic
	Cursor string
	From   Position
	Budget Budget
	Wait   time.Duration
}

// TopicFetched holds only the slices that have records.
type TopicFetched struct {
	Slices   []Slice
	Cursor   string
	CaughtUp bool
	// Unavailable lists the partitions that have no leader.
	Unavailable []int
}

// unavailableRetry is how often a wait looks again at partitions that have no leader.
const unavailableRetry = 250 * time.Millisecond

// FetchTopic waits for a first record for up to f.Wait. If ctx ends during the wait, the answer is empty.
func (r *Reader) FetchTopic(ctx context.Context, f TopicFetch) (TopicFetched, error) {
	t := f.Topic
	deadline := time.Now().Add(f.Wait)
	c, err := r.startCursor(ctx, f)
	if err != nil {
		return TopicFetched{}, err
	}
	for {
		got, idle, err := r.fetchTopicNow(ctx, t, c, f.Budget)
		if err != nil || len(got.Slices) > 0 || f.Budget.Records <= 0 {
			return got, err
		}
		if !got.CaughtUp && len(got.Unavailable) == 0 {
			continue // retention moved a start meanwhile
		}
		if !time.Now().Before(deadline) {
			return got, nil
		}
		until := deadline
		if soon := time.Now().Add(unavailableRetry); !got.CaughtUp && soon.Before(deadline) {
			until = soon
		}
		r.awaitUntil(ctx, until, idle)
		if ctx.Err() != nil {
			return got, nil
		}
		var exists bool
		t, exists = r.Metadata().TopicByID(t.ID)
		if !exists {
			return TopicFetched{}, errTopicDeleted
		}
	}
}

func (r *Reader) startCursor(ctx context.Context, f TopicFetch) (c *cursor, err error) {
	c = &cursor{origin: originOf(r.Metadata().ClusterID, f.Topic)}
	switch {
	case f.Cursor != "":
		return parseCursor(f.Cursor, c.origin, f.Topic.Name)
	case f.From.Kind != Earliest:
		c.next, err = r.Resolve(ctx, f.Topic.All(), f.From)
	}
	return c, err
}

// standing is where a cursor stands in each partition of its topic.
type standing struct {
	// behind have records to read, and idle have none.
	behind, idle []Range
	unavailable  []int
	// lostTail is the error of a partition that has been read up to where records may be missing.
	lostTail error
}

// fetchTopicNow advances c. idle is the partitions that have nothing more.
func (r *Reader) fetchTopicNow(ctx context.Context, t *meta.Topic, c *cursor, budget Budget) (got TopicFetched, idle []Range, err error) {
	s, err := r.locate(ctx, t, c)
	if err != nil {
		return got, nil, err
	}
	if len(s.behind) == 0 && s.lostTail != nil {
		return got, nil, s.lostTail
	}
	read, err := r.ReadMany(ctx, s.behind, c.turnAmong(s.behind), budget)
	if err != nil {
		return got, nil, err
	}
	withRecords, readAll := c.advance(s.behind, read)
	got = TopicFetched{
		Slices:      withRecords,
		Cursor:      c.String(),
		CaughtUp:    readAll && len(s.unavailable) == 0 && s.lostTail == nil,
		Unavailable: s.unavailable,
	}
	return got, s.idle, nil
}

// locate compares the cursor with the partitions' bounds. A partition with no leader is passed over, unless all are.
func (r *Reader) locate(ctx context.Context, t *meta.Topic, c *cursor) (s standing, err error) {
	for len(c.next) < t.Partitions {
		c.next = append(c.next, unread)
	}
	all := t.All()
	for i, b := range r.Bounds(ctx, all) {
		if problem.Is(b.Err, problem.Unavailable) && len(s.unavailable)+1 < len(all) {
			s.unavailable = append(s.unavailable, i)
			continue
		}
		if b.Err != nil {
			return s, b.Err
		}
		from := c.next[i]
		if from == unread {
			from = b.Start
		}
		switch err := checkOffset(all[i], from, b); {
		case from < b.Start:
			c.next[i] = b.Start
			problem.From(err).Cursor = c.String()
			return s, err
		case b.lost && err != nil:
			s.lostTail = err
		case err != nil:
			return s, err
		case from < b.End:
			s.behind = append(s.behind, Range{all[i], from, b.End})
		default:
			c.next[i] = from
			s.idle = append(s.idle, Range{all[i], from, b.End})
		}
	}
	return s, nil
}
