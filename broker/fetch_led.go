package broker

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// framingBytes is about what a protocol adds to each record, so that empty records count towards a limit too.
const framingBytes = 8

// PartitionRead is one partition of FetchLed.
type PartitionRead struct {
	Topic    string
	Index    int
	From     record.Offset
	MaxBytes int64

	// Fetched and Err are the result. A read that has an Err beforehand is left as it is.
	Fetched
	// Written is the partition's end with the records of open transactions, and End is without.
	Written record.Offset
	Err     error
}

func framedBytes(s *Slice) int64 {
	return s.SizeBytes + int64(s.Count)*framingBytes + int64(len(s.Spans))*cluster.SpanBytes
}

// FetchLimits are what a client asks of FetchLed. The first partition that has records gives some, whatever their size.
type FetchLimits struct {
	MinBytes, MaxBytes int64
	// Wait is how long to wait for MinBytes.
	Wait time.Duration
	// Uncommitted reads past the stable offset. Aborted records are read either way, and their spans say so.
	Uncommitted bool
}

// ledFetch is a FetchLed under way.
type ledFetch struct {
	call   *Call
	reads  []PartitionRead
	limits FetchLimits
	// bytes counts what has been read. final says that waiting would not help: a read has failed, or is full.
	bytes int64
	final bool
}

// FetchLed reads partitions that this node leads, and fills in each one's result. It needs consume on each topic.
// After an error, which is one of the token or of the node's limits, the results are not to be used.
func (c *Call) FetchLed(reads []PartitionRead, limits FetchLimits) error {
	f := ledFetch{call: c, reads: reads, limits: limits}
	if _, err := c.metadata(); err != nil {
		return err
	}
	f.findPartitions()
	if err := f.readMore(); err != nil {
		return err
	}
	if !f.done() && limits.Wait > 0 {
		ctx, err := c.wait()
		if err != nil {
			return err
		}
		if err := c.untilRevoked(ctx, f.await); err != nil {
			return err
		}
	}
	c.AnswerMemory.Set(max(c.AnswerMemory.Bytes(), c.records.Bytes()))
	c.broker.telemetry.Fetched(f.slices())
	return nil
}

func (f *ledFetch) findPartitions() {
	var topic *meta.Topic
	for i := range f.reads {
		p := &f.reads[i]
		if p.Err == nil && (topic == nil || topic.Name != p.Topic) {
			topic, p.Err = f.call.allowedTopic(p.Topic, ActionConsume)
		}
		if p.Err == nil {
			p.Partition, p.Err = topic.Partition(p.Index)
		}
		p.Next = p.From
	}
}

func (f *ledFetch) done() bool { return f.final || f.bytes >= f.limits.MinBytes }

// await reads whatever comes until the fetch is done, the wait is over or ctx ends.
func (f *ledFetch) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, f.limits.Wait)
	defer cancel()
	node := f.call.broker.node
	ranges := make([]cluster.Range, len(f.reads))
	for !f.done() {
		m := node.Metadata()
		for i := range f.reads {
			p := &f.reads[i]
			// Await returns at once for a topic that has changed, so it is given the newest version.
			t, exists := m.TopicByID(p.Partition.Topic.ID)
			if !exists {
				return nil
			}
			ranges[i] = cluster.Range{Partition: meta.Partition{Topic: t, Index: p.Index}, From: p.Next}
		}
		node.AwaitLed(ctx, ranges, f.limits.Uncommitted)
		if ctx.Err() != nil {
			return nil
		}
		if err := f.readMore(); err != nil {
			return err
		}
	}
	return nil
}

// readMore goes on in each partition from where the last round ended.
func (f *ledFetch) readMore() error {
	budget := cluster.Budget{Bytes: max(f.limits.MaxBytes-f.bytes, 1)}
	_, err := readNow(f.call.ctx(), &f.call.AnswerMemory, budget,
		func(ctx context.Context, granted cluster.Budget, _ time.Duration) ([]Slice, bool, error) {
			mostBytes := f.bytes + granted.Bytes
			for i := range f.reads {
				f.readOne(ctx, &f.reads[i], mostBytes-f.bytes)
			}
			return f.slices(), true, nil
		})
	return err
}

func (f *ledFetch) readOne(ctx context.Context, p *PartitionRead, roomBytes int64) {
	if p.Err != nil {
		f.final = true
		return
	}
	first := f.bytes == 0
	allowedBytes := min(roomBytes, p.MaxBytes-framedBytes(&p.Slice))
	// An eighth is left for framing. The usual answer of 1 MiB then fits a pooled buffer.
	budget := cluster.Budget{Bytes: allowedBytes - allowedBytes/8, Keeper: &f.call.records, WholeBatches: true}
	if allowedBytes > 0 || first {
		budget.Records = int(max(allowedBytes/framingBytes, 1))
	}
	got, bounds, err := f.call.broker.node.FetchLed(ctx, p.Partition, p.Next, f.limits.Uncommitted, budget)
	if err != nil {
		f.final = true
		// Records that were read in an earlier round are still good, and the next fetch meets the error.
		if p.Count == 0 {
			p.Err = err
		}
		return
	}
	p.Start = bounds.Start
	p.End = bounds.End
	p.Written = bounds.Written
	if got.SizeBytes > roomBytes && !first {
		f.final = true
		return
	}
	if got.Next > p.Next {
		// A step over a gap is worth an answer too.
		f.bytes += max(framedBytes(&got), 1)
	}
	p.Runs = append(p.Runs, got.Runs...)
	p.Spans = append(p.Spans, got.Spans...)
	p.Count += got.Count
	p.SizeBytes += got.SizeBytes
	p.Next = got.Next
	if p.Next < p.End || (f.limits.Uncommitted && p.Next < p.Written) {
		f.final = true
	}
}

func (f *ledFetch) slices() (read []Slice) {
	for i := range f.reads {
		if f.reads[i].Count > 0 {
			read = append(read, f.reads[i].Slice)
		}
	}
	return read
}

// LedBounds returns the current bounds of a partition that this node leads. It needs any of TopicActions.
func (ts Topics) LedBounds(topic string, index int) (Bounds, error) {
	p, err := ts.partition(topic, index, TopicActions...)
	if err != nil {
		return Bounds{}, err
	}
	node := ts.call.broker.node
	if err := node.CheckLeads(p); err != nil {
		return Bounds{}, err
	}
	b := node.Bounds(ts.call.ctx(), []meta.Partition{p})[0]
	return b, b.Err
}

// Stamp is where a record is, and its timestamp.
type Stamp struct {
	Offset      record.Offset
	TimestampMs int64
}

// FirstAt finds the first record whose timestamp is at or after timeMs, in a partition that this node leads.
func (r Reader) FirstAt(index int, timeMs int64) (_ Stamp, found bool, err error) {
	p, err := r.topic.Partition(index)
	if err != nil {
		return Stamp{}, false, err
	}
	node := r.call.broker.node
	if err := node.CheckLeads(p); err != nil {
		return Stamp{}, false, err
	}
	fetch := cluster.Fetch{Partition: p, From: Position{Kind: AtTime, TimeMs: timeMs}, Budget: cluster.Budget{Records: 1}}
	got, err := node.Fetch(r.call.ctx(), fetch)
	if problem.Is(err, problem.OffsetExpired) {
		return Stamp{}, false, problem.New(problem.Unavailable, "retention moved the start of %s during the search; try again", p)
	}
	if err != nil || got.Count == 0 {
		return Stamp{}, false, err
	}
	scan := got.Runs[0].Scanner()
	scan.Scan()
	// If the search found the end, the record is one that came since.
	return Stamp{scan.Record.Offset, scan.Record.TimestampMs}, scan.Record.TimestampMs >= timeMs, scan.Err()
}
