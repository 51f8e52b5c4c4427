package broker

import (
	"cmp"
	"context"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/skew"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

const (
	// lookupBytes is what a read of one record reserves, if there is that much to spare.
	lookupBytes    = 4 << 20
	maxSkewReports = 2
	// skewBytesPerRecord is about what a skew report needs to count one more key.
	skewBytesPerRecord = 128
)

// Reader is the right to read one topic, until its Call ends. The records that it returns are valid until then.
type Reader struct {
	call  *Call
	topic *meta.Topic
}

// Reader needs consume on the topic.
func (c *Call) Reader(topic string) (Reader, error) {
	t, err := c.allowedTopic(topic, ActionConsume)
	if err != nil {
		return Reader{}, err
	}
	return Reader{c, t}, nil
}

// PartitionStart is where a read of one partition starts: at Offset if
// that is set, else at the Last records if that is, else at From.
type PartitionStart struct {
	Partition int
	Offset    *record.Offset
	Last      *int64
	From      Position
	// The read ends before UntilOffset if that is set, else at Until if that is.
	UntilOffset *record.Offset
	Until       *Position
	Filter      Filter
}

// TopicStart is where a read of all partitions starts: at Cursor if that is set, else at Offsets, and at From in other partitions.
type TopicStart struct {
	Cursor  string
	Offsets map[int]record.Offset
	From    Position
	// Until, if set, is where the read ends, unless Cursor remembers an end.
	Until  *Position
	Filter Filter
}

func (r Reader) fetchAt(start PartitionStart) (cluster.Fetch, error) {
	partition, err := r.topic.Partition(start.Partition)
	fetch := cluster.Fetch{
		Partition:   partition,
		Offset:      start.Offset,
		Last:        start.Last,
		From:        start.From,
		UntilOffset: start.UntilOffset,
		Until:       start.Until,
		Filter:      start.Filter,
	}
	return fetch, cmp.Or(err, r.call.checkFinding(start.From, start.Until, start.Filter))
}

func (r Reader) topicFetchAt(start TopicStart) (cluster.TopicFetch, error) {
	fetch := cluster.TopicFetch{Topic: r.topic, Cursor: start.Cursor, Offsets: start.Offsets, From: start.From, Until: start.Until, Filter: start.Filter}
	return fetch, r.call.checkFinding(start.From, start.Until, start.Filter)
}

// checkFinding refuses the ways of finding records that some node would not understand.
func (c *Call) checkFinding(from Position, until *Position, f Filter) error {
	if from.Kind != AtStoredTime && until == nil && f.IsZero() {
		return nil
	}
	return c.broker.node.RequireVersion(c.current, meta.VersionStrict, "a read with a filter, until or clock")
}

// Fetch reads one partition.
func (r Reader) Fetch(start PartitionStart, limits Limits) (Fetched, error) {
	fetch, err := r.fetchAt(start)
	if err != nil {
		return Fetched{}, err
	}
	var result Fetched
	var slices []Slice
	err = r.call.read(limits, func(ctx context.Context, budget cluster.Budget, wait time.Duration) ([]Slice, bool, error) {
		fetch.Budget = budget
		fetch.Wait = wait
		fetched, err := r.call.broker.node.Fetch(ctx, fetch)
		if err != nil {
			return nil, false, err
		}
		fetched.Scanned += result.Scanned
		result = fetched
		slices = []Slice{fetched.Slice}
		fetch = cluster.Fetch{Partition: fetch.Partition, Offset: &result.Next, UntilOffset: result.UntilOffset, Filter: fetch.Filter}
		return slices, fetched.Count > 0 || fetched.CannotWait(), nil
	})
	if err != nil {
		return Fetched{}, err
	}
	r.call.broker.telemetry.Fetched(slices)
	return result, nil
}

// FetchTopic reads all of the topic's partitions.
func (r Reader) FetchTopic(start TopicStart, limits Limits) (TopicFetched, error) {
	fetch, err := r.topicFetchAt(start)
	if err != nil {
		return TopicFetched{}, err
	}
	var result TopicFetched
	err = r.call.read(limits, func(ctx context.Context, budget cluster.Budget, wait time.Duration) ([]Slice, bool, error) {
		fetch.Budget = budget
		fetch.Wait = wait
		fetched, err := r.call.broker.node.FetchTopic(ctx, fetch)
		if err != nil {
			return nil, false, err
		}
		fetched.Scanned += result.Scanned
		result = fetched
		fetch.Cursor = fetched.Cursor
		return fetched.Slices, hasRecords(fetched.Slices) || fetched.CannotWait(), nil
	})
	if err != nil {
		return TopicFetched{}, err
	}
	r.call.broker.telemetry.Fetched(result.Slices)
	return result, nil
}

// Record reads the record at an offset.
func (r Reader) Record(partition int, offset record.Offset) (Slice, error) {
	p, err := r.topic.Partition(partition)
	if err != nil {
		return Slice{}, err
	}
	return r.lookUp(func(ctx context.Context) (Slice, error) { return r.call.broker.node.Record(ctx, p, offset) })
}

// Latest reads a key's newest record in a compacted topic.
func (r Reader) Latest(key []byte) (Slice, error) {
	return r.lookUp(func(ctx context.Context) (Slice, error) { return r.call.broker.node.LatestRecord(ctx, r.topic, key) })
}

// lookUp runs a read of one record within the bound on answers.
func (r Reader) lookUp(find func(context.Context) (Slice, error)) (Slice, error) {
	var found []Slice
	limits := Limits{Records: 1, Bytes: lookupBytes}
	err := r.call.read(limits, func(ctx context.Context, _ cluster.Budget, _ time.Duration) ([]Slice, bool, error) {
		slice, err := find(ctx)
		found = []Slice{slice}
		return found, true, err
	})
	if err != nil {
		return Slice{}, err
	}
	r.call.broker.telemetry.Fetched(found)
	return found[0], nil
}

// SkewReport says which partition is hot and why, from about sample of the newest records.
// It is a Reader's because it shows keys.
func (r Reader) SkewReport(sample int) (SkewReport, error) {
	b := r.call.broker
	if err := r.call.AnswerMemory.Grow(int64(sample) * skewBytesPerRecord); err != nil {
		return SkewReport{}, err
	}
	if !b.skewReports.acquire() {
		return SkewReport{}, problem.New(problem.Overloaded, "this node is busy with other skew reports; try again shortly")
	}
	defer b.skewReports.release()
	return skew.Analyse(r.call.ctx(), b.node, r.topic, sample)
}
