package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Reader reads records, from this node's replicas where it can. It is safe for concurrent use, and never passes through the loop.
type Reader struct {
	*local
	router *router
	// copying reports whether this node is fetching a new copy of a log.
	copying func(meta.LogName) bool
}

// Bounds describes a partition. Unless Err is set, readers see [Start, End).
type Bounds struct {
	// End is the stable offset: the first of the oldest open transaction, or else Written.
	Start, End record.Offset
	// Written is the offset that the next record gets.
	Written record.Offset
	// Readable is at most End. Only markers and aborted records lie between the two.
	Readable record.Offset
	Err      error
	lost     bool
	// transactional says that transactions may have left gaps.
	transactional bool
}

// Budget limits a read. One with no Records reads nothing; any other gets at least one record.
type Budget struct {
	Records int
	Bytes   int64
	// Keeper, if set, holds the records that are read on this node. It is called only before the read returns.
	Keeper engine.Keeper
	// WholeBatches asks this node's replica not to cut a batch that came compressed, and for the spans and all the records of transactions.
	WholeBatches bool
}

// Slice is records read from one partition. Next steps over any gap that follows them.
type Slice struct {
	Partition meta.Partition
	Runs      []record.Run
	Count     int
	SizeBytes int64
	Next      record.Offset
	// Spans is set only for a Budget with WholeBatches.
	Spans []Span
}

func sliceOf(p meta.Partition, c engine.Chunk) Slice {
	return Slice{p, c.Runs, c.Count, c.SizeBytes, c.Next, c.Spans}
}

// Range is the offsets [From, End) of a partition.
type Range struct {
	Partition meta.Partition
	From, End record.Offset
}

// PositionKind says how a Position names a place. The numbers cross between nodes.
type PositionKind uint8

// The kinds of position.
const (
	Earliest PositionKind = 0
	Latest   PositionKind = 1
	AtTime   PositionKind = 2
	// AtStoredTime goes by when records were stored, and not by their timestamps. It needs meta.VersionStrict.
	AtStoredTime PositionKind = 3
)

// Position is a place in any partition. The zero value is the start.
type Position struct {
	Kind   PositionKind
	TimeMs int64
}

func (p Position) timed() bool { return p.Kind == AtTime || p.Kind == AtStoredTime }

// Bounds returns bounds that cover every write acknowledged before the call.
func (r *Reader) Bounds(ctx context.Context, ps []meta.Partition) []Bounds {
	all := make([]Bounds, len(ps))
	var others []meta.Partition
	var places []int
	for i, p := range ps {
		// A lone voter cannot have been deposed.
		if own := r.host.Leading(p.Log()); own != nil && own.Alone() {
			all[i] = boundsOf(own).with(nil)
		} else {
			others = append(others, p)
			places = append(places, i)
		}
	}
	calls := boundsOp.callsTo(others, none{})
	boundsOp.dispatch(ctx, r.router, calls...)
	for i, c := range calls {
		all[places[i]] = c.answer.with(c.err)
	}
	return all
}

func (b bounds) with(err error) Bounds {
	return Bounds{
		Start: b.start, End: b.end, Written: b.end + b.heldBack, Readable: b.end - b.unreadable,
		Err: err, lost: b.lost, transactional: b.transactional,
	}
}

// Resolve turns a position into an offset for each partition.
func (r *Reader) Resolve(ctx context.Context, ps []meta.Partition, at Position) ([]record.Offset, error) {
	offsets := make([]record.Offset, len(ps))
	if at.timed() {
		op := offsetAtOp
		if at.Kind == AtStoredTime {
			op = offsetStoredAtOp
		}
		calls := op.callsTo(ps, offsetAtRequest{at.TimeMs})
		op.dispatch(ctx, r.router, calls...)
		for i, c := range calls {
			offsets[i] = c.answer.offset
		}
		return offsets, firstError(calls)
	}
	var err error
	for i, b := range r.Bounds(ctx, ps) {
		offsets[i] = b.Start
		if at.Kind == Latest {
			offsets[i] = b.End
		}
		err = cmp.Or(err, b.Err)
	}
	return offsets, err
}

// StoredAt returns when the first record at or after offset was stored, in Unix milliseconds, or 0 if there is none.
func (r *Reader) StoredAt(ctx context.Context, p meta.Partition, offset record.Offset) (int64, error) {
	c := storedAtOp.newCall(p.Log(), fromOffset{offset})
	storedAtOp.dispatch(ctx, r.router, c)
	if c.err == nil && offset < c.answer.start {
		return 0, errExpired(p, offset, c.answer.start, c.answer.end)
	}
	return c.answer.storedAtMs, c.err
}

// Read returns records of [from, end), where end is at most an end that Bounds gave.
// Committed records are the same everywhere, so the nearest replica that has them serves.
func (r *Reader) Read(ctx context.Context, p meta.Partition, from, end record.Offset, b Budget) (Slice, error) {
	if from >= end || b.Records <= 0 {
		return Slice{Partition: p, Next: from}, nil
	}
	answer, err := askNearest(ctx, r, readOp, p, readRequest{from: from, to: end, budget: b, erasure: r.erasureMark(p)})
	if problem.Is(err, problem.OffsetExpired) {
		return Slice{}, errExpired(p, from, answer.start, answer.end)
	}
	return sliceOf(p, answer.chunk), err
}

// askNearest has this node's replica answer a read, or else the leader's, or else any other.
func askNearest[Q, A any](ctx context.Context, r *Reader, op *operation[Q, A], p meta.Partition, request Q) (A, error) {
	c := op.newCall(p.Log(), request)
	op.ask(ctx, r.router, r.self(), c)
	if c.err != nil && !problem.Is(c.err, problem.OffsetExpired) {
		op.dispatch(ctx, r.router, c)
	}
	if problem.Is(c.err, problem.DataCorrupt) || problem.Is(c.err, problem.Unavailable) {
		c = askElsewhere(ctx, r, op, c)
	}
	return c.answer, c.err
}

// askElsewhere repeats a failed read on the log's other nodes. It returns the first that succeeds, or else the failed one.
func askElsewhere[Q, A any](ctx context.Context, r *Reader, op *operation[Q, A], failed *call[Q, A]) *call[Q, A] {
	placement, _ := r.Metadata().Placement(failed.log)
	for _, node := range meta.NodesOf(placement.All()) {
		if node == failed.node || !r.peers.Up(node) {
			continue
		}
		other := op.newCall(failed.log, failed.request)
		op.ask(ctx, r.router, node, other)
		if other.err == nil {
			return other
		}
	}
	return failed
}

func errExpired(p meta.Partition, offset, start, end record.Offset) *problem.Error {
	err := problem.New(problem.OffsetExpired, "offset %d of %s was removed by retention; the log now starts at %d", offset, p, start)
	err.Partition = &p.Index
	return err.WithBounds(int64(start), int64(end))
}

// ReadMany shares a budget among ranges, and returns a slice for each. When there is too little
// for all, first picks who goes first. A range that was not read has a Next equal to its From.
func (r *Reader) ReadMany(ctx context.Context, ranges []Range, first int, b Budget) ([]Slice, error) {
	out := make([]Slice, len(ranges))
	for i, at := range ranges {
		out[i] = Slice{Partition: at.Partition, Next: at.From}
	}
	quota := fairQuota(ranges, b.Records)
	var unavailable error
	read := 0
	for step := range ranges {
		if b.Records <= 0 || (b.Bytes <= 0 && read > 0) {
			break
		}
		i := (max(first, 0)%len(ranges) + step) % len(ranges)
		at := ranges[i]
		share := Budget{Records: min(quota, b.Records), Bytes: b.Bytes / int64(len(ranges)-step), Keeper: b.Keeper}
		s, err := r.Read(ctx, at.Partition, at.From, at.End, share)
		switch {
		case problem.Is(err, problem.OffsetExpired): // the next bounds will show it
		case problem.Is(err, problem.Unavailable):
			unavailable = err
		case err != nil:
			return nil, err
		case read > 0 && s.SizeBytes > b.Bytes:
			return out, nil
		default:
			out[i] = s
			read += s.Count
			b.Records -= s.Count
			b.Bytes -= s.SizeBytes
		}
	}
	if read == 0 {
		return out, unavailable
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
