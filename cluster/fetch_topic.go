package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/filter"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// TopicFetch reads all of a topic's partitions, from Cursor if that is set, else from Offsets, and from From in the partitions that it lacks.
type TopicFetch struct {
	Topic   *meta.Topic
	Cursor  string
	Offsets map[int]record.Offset
	From    Position
	// Until, if set, is where the read ends, unless the cursor remembers an end.
	Until  *Position
	Filter filter.Filter
	Budget Budget
	Wait   time.Duration
}

// TopicFetched holds only the slices that have records.
type TopicFetched struct {
	Slices []Slice
	Cursor string
	Progress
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
	reading := &scan{reader: r, filter: f.Filter}
	for {
		got, idle, err := r.fetchTopicNow(ctx, t, c, reading, f.Budget)
		if err != nil || len(got.Slices) > 0 || f.Budget.Records <= 0 || got.CannotWait() {
			return got, err
		}
		if !got.CaughtUp && len(got.Unavailable) == 0 && ctx.Err() == nil {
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
	if f.Cursor != "" {
		c, err = parseCursor(f.Cursor, c.origin, f.Topic.Name)
	} else {
		c.next, err = r.startOffsets(ctx, f)
	}
	if err == nil && f.Until != nil && c.until == nil {
		c.until, err = r.Resolve(ctx, f.Topic.All(), *f.Until)
	}
	return c, err
}

func (r *Reader) startOffsets(ctx context.Context, f TopicFetch) (next []record.Offset, err error) {
	if f.From.Kind == Earliest {
		next = slices.Repeat([]record.Offset{unread}, f.Topic.Partitions)
	} else {
		next, err = r.Resolve(ctx, f.Topic.All(), f.From)
	}
	for index, offset := range f.Offsets {
		if _, err := f.Topic.Partition(index); err != nil {
			return nil, err
		}
		next[index] = offset
	}
	return next, err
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
func (r *Reader) fetchTopicNow(ctx context.Context, t *meta.Topic, c *cursor, reading *scan, budget Budget) (got TopicFetched, idle []Range, err error) {
	s, err := r.locate(ctx, t, c)
	if err != nil {
		return got, nil, err
	}
	if len(s.behind) == 0 && s.lostTail != nil {
		return got, nil, s.lostTail
	}
	reached, found, err := reading.readTopic(ctx, t, s, c.turnAmong(s.behind), budget)
	if err != nil {
		return got, nil, err
	}
	readAll := c.advance(s.behind, reached)
	caughtUp := readAll && len(s.unavailable) == 0 && s.lostTail == nil
	got = TopicFetched{
		Slices:      found,
		Cursor:      c.String(),
		Progress:    reading.progress(caughtUp, c.ended()),
		Unavailable: s.unavailable,
	}
	// A read can come to a partition's end and find nothing to give. A wait must watch that partition too.
	for i, at := range s.behind {
		if len(found) == 0 && reached[i].Next >= at.End && !c.endedIn(at.Partition.Index) {
			s.idle = append(s.idle, Range{at.Partition, reached[i].Next, reached[i].Next})
		}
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
		if c.endedIn(i) {
			continue
		}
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
		case from < c.endIn(i, b.End):
			s.behind = append(s.behind, Range{all[i], from, c.endIn(i, b.End)})
		default:
			c.next[i] = from
			if !c.endedIn(i) {
				s.idle = append(s.idle, Range{all[i], from, b.End})
			}
		}
	}
	return s, nil
}
