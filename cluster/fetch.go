package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Fetch reads one partition, from Offset if that is set, else the Last records if that is, else from From.
type Fetch struct {
	Partition Partition
	Offset    *record.Offset
	Last      *int64
	From      Position
	Budget    Budget
	Wait      time.Duration
}

// Fetched is a slice and its partition's bounds.
type Fetched struct {
	Slice
	Start, End record.Offset
}

// Fetch waits for a first record for up to f.Wait. If ctx ends during the wait, the answer is empty.
func (n *Node) Fetch(ctx context.Context, f Fetch) (Fetched, error) {
	p, deadline := f.Partition, time.Now().Add(f.Wait)
	if f.Offset == nil && f.Last == nil && f.From.Kind == AtTime {
		offsets, err := n.Resolve(ctx, []Partition{p}, f.From)
		if err != nil {
			return Fetched{}, err
		}
		f.Offset = &offsets[0]
	}
	for {
		got, err := n.fetchNow(ctx, &f)
		if f.Offset == nil && problem.Is(err, problem.OffsetExpired) {
			continue // retention moved the start that the position stood for
		}
		if err != nil || got.Count > 0 || f.Budget.Records <= 0 || !time.Now().Before(deadline) {
			return got, err
		}
		f.Offset = &got.Next
		if n.awaitUntil(ctx, deadline, []Range{{Partition: p, From: got.Next}}); ctx.Err() != nil {
			return got, nil
		}
		if f.Partition.Topic, _ = n.Metadata().TopicByID(p.Topic.ID); f.Partition.Topic == nil {
			return Fetched{}, errTopicDeleted
		}
		p = f.Partition
	}
}

func (n *Node) fetchNow(ctx context.Context, f *Fetch) (Fetched, error) {
	p := f.Partition
	b := n.Bounds(ctx, []Partition{p})[0]
	from, err := b.Start, b.Err
	switch {
	case err != nil:
	case f.Offset != nil:
		from = *f.Offset
	case f.Last != nil:
		from, err = n.startOfLast(ctx, p, b, *f.Last)
	case f.From.Kind == Latest:
		from = b.End
	}
	if err = cmp.Or(err, n.checkOffset(p, from, b)); err != nil {
		return Fetched{}, err
	}
	s, err := n.Read(ctx, p, from, b.End, f.Budget)
	return Fetched{s, b.Start, b.End}, err
}

// maxCountedLast bounds the records that are counted to find the last ones. Beyond it, offsets are.
const maxCountedLast = 100_000

// startOfLast returns the offset of the count-th record from the end. Compaction leaves gaps, so there it must count.
func (n *Node) startOfLast(ctx context.Context, p Partition, b Bounds, count int64) (record.Offset, error) {
	if !p.Topic.Compact || count > maxCountedLast {
		return max(b.Start, b.End-record.Offset(count)), nil
	}
	to := b.End
	for step := record.Offset(count); count > 0 && to > b.Start; step *= 2 {
		from := max(b.Start, to-step)
		var offsets []record.Offset
		for next := from; next < to; {
			s, err := n.Read(ctx, p, next, to, Budget{Records: maxCountedLast, Bytes: 1 << 20})
			if err != nil {
				return 0, err
			}
			for _, run := range s.Runs {
				for scan := run.Scanner(); scan.Scan(); {
					offsets = append(offsets, scan.Record.Offset)
				}
			}
			offsets, next = offsets[max(0, int64(len(offsets))-count):], s.Next
		}
		if count, to = count-int64(len(offsets)), from; count == 0 {
			return offsets[0], nil
		}
	}
	return to, nil
}

// TopicFetch reads all of a topic's partitions, from Cursor if that is set, else from From.
type TopicFetch struct {
	Topic  *Topic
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
func (n *Node) FetchTopic(ctx context.Context, f TopicFetch) (TopicFetched, error) {
	t, deadline := f.Topic, time.Now().Add(f.Wait)
	c, err := n.startCursor(ctx, f)
	if err != nil {
		return TopicFetched{}, err
	}
	for {
		got, idle, err := n.fetchTopicNow(ctx, t, c, f.Budget)
		if err != nil || len(got.Slices) > 0 || f.Budget.Records <= 0 {
			return got, err
		}
		if !got.CaughtUp && len(got.Unavailable) == 0 {
			continue // retention moved a start meanwhile
		}
		until := deadline
		if !time.Now().Before(deadline) {
			return got, nil
		} else if soon := time.Now().Add(unavailableRetry); !got.CaughtUp && soon.Before(deadline) {
			until = soon
		}
		if n.awaitUntil(ctx, until, idle); ctx.Err() != nil {
			return got, nil
		}
		if t, _ = n.Metadata().TopicByID(t.ID); t == nil {
			return TopicFetched{}, errTopicDeleted
		}
	}
}

func (n *Node) startCursor(ctx context.Context, f TopicFetch) (c *cursor, err error) {
	c = &cursor{origin: originOf(n.Metadata().ClusterID, f.Topic)}
	switch {
	case f.Cursor != "":
		return parseCursor(f.Cursor, c.origin, f.Topic.Name)
	case f.From.Kind != Earliest:
		c.next, err = n.Resolve(ctx, f.Topic.All(), f.From)
	}
	return c, err
}

// fetchTopicNow advances c. idle is the partitions that have nothing more.
func (n *Node) fetchTopicNow(ctx context.Context, t *Topic, c *cursor, budget Budget) (got TopicFetched, idle []Range, err error) {
	for len(c.next) < t.Partitions {
		c.next = append(c.next, unread)
	}
	all := t.All()
	var behind []Range
	var unreadable error
	for i, b := range n.Bounds(ctx, all) {
		if problem.Is(b.Err, problem.Unavailable) {
			if got.Unavailable = append(got.Unavailable, i); len(got.Unavailable) < len(all) {
				continue
			}
		}
		if b.Err != nil {
			return got, nil, b.Err
		}
		from := c.next[i]
		if from == unread {
			from = b.Start
		}
		switch err := n.checkOffset(all[i], from, b); {
		case from < b.Start:
			c.next[i] = b.Start
			problem.From(err).Cursor = c.String()
			return got, nil, err
		case b.lost && err != nil:
			unreadable = err
		case err != nil:
			return got, nil, err
		case from < b.End:
			behind = append(behind, Range{all[i], from, b.End})
		default:
			c.next[i], idle = from, append(idle, Range{all[i], from, b.End})
		}
	}
	if len(behind) == 0 && unreadable != nil {
		return got, nil, unreadable
	}
	read, err := n.ReadMany(ctx, behind, c.turnAmong(behind), budget)
	if err != nil {
		return got, nil, err
	}
	got.Slices, got.CaughtUp = c.advance(behind, read)
	got.CaughtUp = got.CaughtUp && len(got.Unavailable) == 0 && unreadable == nil
	got.Cursor = c.String()
	return got, idle, nil
}
