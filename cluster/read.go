package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Bounds describes a partition. Unless Err is set, readers see [Start, End).
type Bounds struct {
	Start, End record.Offset
	Err        error
	lost       bool
}

// Budget limits a read. One with no Records reads nothing; any other gets at least one record.
type Budget struct {
	Records int
	Bytes   int64
	// Keeper, if set, holds the records that are read on this node. It is called only before the read returns.
	Keeper engine.Keeper
}

// Slice is records read from one partition. Next steps over any gap that follows them.
type Slice struct {
	Partition Partition
	Runs      []record.Run
	Count     int
	SizeBytes int64
	Next      record.Offset
}

func sliceOf(p Partition, c engine.Chunk) Slice {
	return Slice{p, c.Runs, c.Count, c.SizeBytes, c.Next}
}

// Range is the offsets [From, End) of a partition.
type Range struct {
	Partition Partition
	From, End record.Offset
}

// PositionKind says how a Position names a place. The numbers cross between nodes.
type PositionKind uint8

// The kinds of position.
const (
	Earliest PositionKind = 0
	Latest   PositionKind = 1
	AtTime   PositionKind = 2
)

// Position is a place in any partition. The zero value is the start.
type Position struct {
	Kind   PositionKind
	TimeMs int64
}

func tasksFor(ps []Partition, q question) []*task {
	backing, tasks := make([]task, len(ps)), make([]*task, len(ps))
	for i, p := range ps {
		q.log = p.log()
		backing[i].question, tasks[i] = q, &backing[i]
	}
	return tasks
}

// Bounds returns bounds that cover every write acknowledged before the call.
func (n *Node) Bounds(ctx context.Context, ps []Partition) []Bounds {
	bounds := make([]Bounds, len(ps))
	var others []Partition
	var places []int
	for i, p := range ps {
		if r := n.replicas.best(p.log()); r != nil && r.status.Load().leading && r.alone() {
			bounds[i].Start, bounds[i].End = r.store.Bounds()
			bounds[i].lost = r.condition == frozen
		} else {
			others, places = append(others, p), append(places, i)
		}
	}
	if len(others) > 0 {
		tasks := tasksFor(others, question{})
		n.dispatch(ctx, taskBounds, tasks...)
		for i, t := range tasks {
			bounds[places[i]] = Bounds{t.start, t.end, t.err, t.lost}
		}
	}
	return bounds
}

// Resolve turns a position into an offset for each partition.
func (n *Node) Resolve(ctx context.Context, ps []Partition, at Position) ([]record.Offset, error) {
	tasks, kind := tasksFor(ps, question{argument: at.TimeMs}), taskBounds
	if at.Kind == AtTime {
		kind = taskOffsetAt
	}
	n.dispatch(ctx, kind, tasks...)
	offsets := make([]record.Offset, len(ps))
	for i, t := range tasks {
		offsets[i] = [...]record.Offset{Earliest: t.start, Latest: t.end, AtTime: t.offset}[min(at.Kind, AtTime)]
	}
	return offsets, firstError(tasks)
}

// StoredAt returns when the first record at or after offset was stored, in Unix milliseconds, or 0 if there is none.
func (n *Node) StoredAt(ctx context.Context, p Partition, offset record.Offset) (int64, error) {
	t := &task{question: question{log: p.log(), from: offset}}
	if n.dispatch(ctx, taskStoredAt, t); t.err == nil && offset < t.start {
		return 0, errExpired(p, offset, t.start, t.end)
	}
	return t.number, t.err
}

// Read returns records of [from, end), where end is at most an end that Bounds gave.
// Committed records are the same everywhere, so the nearest replica that has them serves.
func (n *Node) Read(ctx context.Context, p Partition, from, end record.Offset, b Budget) (Slice, error) {
	if from >= end || b.Records <= 0 {
		return Slice{Partition: p, Next: from}, nil
	}
	t := &task{question: question{log: p.log(), from: from, to: end, budget: b}}
	if n.ask(ctx, n.self(), taskRead, t); t.err != nil && !problem.Is(t.err, problem.OffsetExpired) {
		n.dispatch(ctx, taskRead, t)
	}
	if t.err != nil && slices.Contains([]problem.Code{problem.DataCorrupt, problem.Unavailable}, problem.From(t.err).Code) {
		now, _ := n.Metadata().placement(t.log)
		for _, node := range nodesOf(now.all()) {
			other := &task{question: t.question}
			if node != t.node && n.peers.up(node) {
				if n.ask(ctx, node, taskRead, other); other.err == nil {
					return sliceOf(p, other.chunk), nil
				}
			}
		}
	}
	if problem.Is(t.err, problem.OffsetExpired) {
		return Slice{}, errExpired(p, from, t.start, t.end)
	}
	return sliceOf(p, t.chunk), t.err
}

// ReadMany shares a budget among ranges, and returns a slice for each. When there is too little
// for all, turn picks who goes first. A range that was not read has a Next equal to its From.
func (n *Node) ReadMany(ctx context.Context, ranges []Range, turn int, b Budget) ([]Slice, error) {
	out := make([]Slice, len(ranges))
	for i, r := range ranges {
		out[i] = Slice{Partition: r.Partition, Next: r.From}
	}
	quota := fairQuota(ranges, b.Records)
	var failure error
	read := 0
	for step := 0; step < len(ranges) && b.Records > 0 && (b.Bytes > 0 || read == 0); step++ {
		i := (max(turn, 0)%len(ranges) + step) % len(ranges)
		r := ranges[i]
		s, err := n.Read(ctx, r.Partition, r.From, r.End, Budget{min(quota, b.Records), b.Bytes / int64(len(ranges)-step), b.Keeper})
		switch {
		case problem.Is(err, problem.OffsetExpired): // the next bounds will show it
		case problem.Is(err, problem.Unavailable):
			failure = err
		case err != nil:
			return nil, err
		case read > 0 && s.SizeBytes > b.Bytes:
			return out, nil
		default:
			out[i], read = s, read+s.Count
			b.Records, b.Bytes = b.Records-s.Count, b.Bytes-s.SizeBytes
		}
	}
	if read == 0 {
		return out, failure
	}
	return out, nil
}

// fairQuota returns the lowest cap on each range's records that still uses up the limit.
func fairQuota(ranges []Range, limit int) int {
	depths := make([]int, len(ranges))
	for i, r := range ranges {
		depths[i] = int(min(r.End-r.From, record.Offset(limit)))
	}
	slices.Sort(depths)
	left := limit
	for i, depth := range depths {
		if others := len(depths) - i; depth*others >= left {
			return max((left+others-1)/others, 1)
		}
		left -= depth
	}
	return limit
}

// Record returns the one record at an offset.
func (n *Node) Record(ctx context.Context, p Partition, offset record.Offset) (Slice, error) {
	b := n.Bounds(ctx, []Partition{p})[0]
	if err := cmp.Or(b.Err, n.checkOffset(p, offset, b)); err != nil {
		return Slice{}, err
	}
	if offset == b.End {
		return Slice{}, problem.New(problem.OffsetOutOfRange, "offset %d of %s has not been written yet; it is the next one",
			offset, p).WithBounds(int64(b.Start), int64(b.End))
	}
	s, err := n.Read(ctx, p, offset, offset+1, Budget{Records: 1})
	if err == nil && s.Count == 0 {
		err = problem.New(problem.RecordNotFound, "%s has no record at offset %d any more; compaction or a repair removed it", p, offset)
	}
	return s, err
}

// checkOffset refuses to read from outside the bounds, or from the end of a log that may have lost its tail.
func (n *Node) checkOffset(p Partition, offset record.Offset, b Bounds) error {
	switch {
	case offset < b.Start:
		return errExpired(p, offset, b.Start, b.End)
	case offset >= b.End && b.lost:
		err := problem.New(problem.DataCorrupt, "the only copy of %s is damaged, and records from offset %d on may be missing; stop its node and run `brock verify`", p, b.End)
		err.Partition, err.FromOffset = &p.Index, new(int64(b.End))
		return err
	case offset > b.End:
		return errOutOfRange(p.String(), offset, b.Start, b.End)
	}
	return nil
}

// LatestRecord returns a key's newest record in a compacted topic.
func (n *Node) LatestRecord(ctx context.Context, t *Topic, key []byte) (Slice, error) {
	if !t.Compact {
		return Slice{}, problem.Invalid("topic %s is not compacted, so it has no index of keys; create a topic with \"compact\":true", t.Name)
	}
	p := Partition{t, t.Partitioner.Partition(key, t.Partitions)}
	q := &task{question: question{log: p.log(), data: key}}
	if n.dispatch(ctx, taskLatest, q); q.err != nil {
		return Slice{}, q.err
	}
	for _, run := range q.chunk.Runs {
		if s := run.Scanner(); s.Scan() && s.Record.Kind != record.Tombstone {
			return sliceOf(p, q.chunk), nil
		}
	}
	return Slice{}, problem.New(problem.RecordNotFound, "topic %s has no record with the key %.200q, or the key was deleted", t.Name, key)
}
