// Package feed reads a topic for a sink that keeps its own offsets. It never steps over a lost record unasked.
package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
)

const (
	// bufferBytes is shared among the partitions. Each can exceed its share by one record.
	bufferBytes   = 8 << 20
	bufferRecords = 10_000
	fetchesAtOnce = 8
)

// Place is how far a sink has got.
type Place struct {
	Topic string `json:"topic"`
	// TopicID tells the topic from a later one of the same name. It is empty for a sink that has not started.
	TopicID string `json:"topic_id"`
	// Offsets has the next offset of each partition. A partition beyond its length is read from offset 0.
	Offsets []int64 `json:"offsets"`
}

// Options adjusts a [Feed].
type Options struct {
	// SkipExpired goes on, with a warning, past records that retention removed before they were read.
	SkipExpired bool
	// Order, unless nil, gives the text by which records of different partitions are sorted.
	Order func(*brock.Record) string
}

// Feed is a topic's records from a place on. It is for one goroutine.
type Feed struct {
	job        *connect.Job
	options    Options
	topic, id  string
	partitions []*partition
	// stopAt, unless nil, has the offset before which each partition stops. Further partitions are not read.
	stopAt []int64
}

// partition holds the records that are fetched and not yet handed out, which all lie below next.
type partition struct {
	index  int
	buffer []brock.Record
	// order is that of buffer[0].
	order string
	next  int64
	// end is the partition's end as last seen, and settled what that was before the newest look at all the ends.
	end, settled int64
}

// Open starts a feed at a stored place, or at the topic's start if the place is new. With job.Once, it stops at today's end.
func Open(ctx context.Context, job *connect.Job, topic string, from Place, options Options) (*Feed, error) {
	if from.TopicID != "" && from.Topic != topic {
		return nil, fmt.Errorf("sink %s reads topic %s; give another name to a sink of %s", job.Name, from.Topic, topic)
	}
	f := &Feed{job: job, options: options, topic: topic, id: from.TopicID}
	states, err := f.describe(ctx)
	if err != nil {
		return nil, err
	}
	for i, state := range states {
		p := &partition{index: i, end: state.LogEndOffset}
		switch {
		case from.TopicID == "":
			p.next = state.LogStartOffset
		case i < len(from.Offsets):
			p.next = from.Offsets[i]
		}
		f.partitions = append(f.partitions, p)
		if job.Once {
			f.stopAt = append(f.stopAt, p.end)
		}
	}
	return f, nil
}

// StopAt makes the feed end at a place. It must come before the first Read.
func (f *Feed) StopAt(place Place) {
	f.stopAt = place.Offsets
	f.partitions = f.partitions[:min(len(f.partitions), len(f.stopAt))]
	for _, p := range f.partitions {
		p.end = f.stopAt[p.index]
	}
}

// Place returns the place after the records that Read has returned.
func (f *Feed) Place() Place {
	place := Place{Topic: f.topic, TopicID: f.id}
	for _, p := range f.partitions {
		place.Offsets = append(place.Offsets, p.position())
	}
	return place
}

// PlaceBefore returns the place before rest, which is the end of what Read last returned.
func (f *Feed) PlaceBefore(rest []brock.Record) Place {
	place := f.Place()
	for i := range rest {
		place.Offsets[rest[i].Partition] = min(place.Offsets[rest[i].Partition], rest[i].Offset)
	}
	return place
}

func (p *partition) position() int64 {
	if len(p.buffer) > 0 {
		return p.buffer[0].Offset
	}
	return p.next
}

// CaughtUp reports whether Read has returned all that the topic was last seen to hold.
func (f *Feed) CaughtUp() bool {
	return !slices.ContainsFunc(f.partitions, func(p *partition) bool { return p.position() != p.end })
}

// Done reports whether a feed that has an end has reached it.
func (f *Feed) Done() bool { return f.stopAt != nil && f.CaughtUp() }

// Read returns the next records, which may be none. If the feed is caught up, it first waits up to wait for more.
func (f *Feed) Read(ctx context.Context, wait time.Duration) ([]brock.Record, error) {
	if f.stopAt == nil && f.CaughtUp() {
		if err := f.await(ctx, wait); err != nil {
			return nil, err
		}
	}
	if err := f.readEnds(ctx); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchesAtOnce)
	for _, p := range f.partitions {
		if len(p.buffer) == 0 && p.next != p.end {
			group.Go(func() error { return f.fetch(ctx, p) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return f.merge(), nil
}

// await waits for a record. It takes a cursor before it looks at the ends, so that no record can slip in between.
func (f *Feed) await(ctx context.Context, wait time.Duration) error {
	page, err := f.job.Client.FetchTopic(ctx, f.topic, brock.FetchOptions{From: "latest", Limit: 1})
	if err != nil {
		return err
	}
	if err := f.readEnds(ctx); err != nil {
		return err
	}
	if !f.CaughtUp() {
		return nil
	}
	_, err = f.job.Client.FetchTopic(ctx, f.topic, brock.FetchOptions{Cursor: page.Cursor, Limit: 1, Wait: wait})
	if err != nil && !errors.Is(err, brock.ErrOffsetExpired) {
		return err
	}
	return f.readEnds(ctx)
}

func (f *Feed) readEnds(ctx context.Context) error {
	for _, p := range f.partitions {
		p.settled = p.end
	}
	if f.stopAt != nil {
		return nil
	}
	states, err := f.describe(ctx)
	for i, state := range states {
		if i == len(f.partitions) {
			f.partitions = append(f.partitions, &partition{index: i})
		}
		f.partitions[i].end = state.LogEndOffset
	}
	return err
}

func (f *Feed) describe(ctx context.Context) ([]brock.PartitionState, error) {
	topic, err := f.job.Client.Topic(ctx, f.topic)
	if err != nil {
		return nil, err
	}
	if f.id != "" && f.id != topic.ID {
		return nil, fmt.Errorf("topic %s was deleted and created again since sink %s read it; give the sink a new name to read the new topic", f.topic, f.job.Name)
	}
	f.id = topic.ID
	for _, state := range topic.PartitionStates {
		if state.Leader == nil {
			return nil, connect.Temporary("%s/%d has no leader", f.topic, state.Partition)
		}
	}
	return topic.PartitionStates, nil
}

func (f *Feed) fetch(ctx context.Context, p *partition) error {
	page, err := f.job.Client.FetchPartition(ctx, f.topic, p.index, brock.FetchOptions{
		Offset:   new(p.next),
		Limit:    max(bufferRecords/len(f.partitions), 100),
		MaxBytes: int64(bufferBytes / len(f.partitions)),
	})
	if problem, ok := errors.AsType[*brock.Error](err); ok && problem.Is(brock.ErrOffsetExpired) && problem.LogStartOffset != nil {
		return f.skipExpired(p, *problem.LogStartOffset, err)
	}
	if err != nil {
		return fmt.Errorf("read %s/%d at offset %d: %w", f.topic, p.index, p.next, err)
	}
	// Records past the end that was seen are left for a later Read.
	p.end = max(p.end, p.next)
	p.buffer = slices.DeleteFunc(page.Records, func(r brock.Record) bool { return r.Offset >= p.end })
	p.next = min(page.NextOffset, p.end)
	f.noteOrder(p)
	return nil
}

func (f *Feed) skipExpired(p *partition, start int64, cause error) error {
	start = min(start, p.end)
	loss := fmt.Sprintf("offsets %d to %d of %s/%d were removed before the sink read them", p.next, start-1, f.topic, p.index)
	if !f.options.SkipExpired {
		return fmt.Errorf("%s; pass --skip-expired to go on without them: %w", loss, cause)
	}
	f.job.Note("warning: %s", loss)
	p.next = start
	return nil
}
