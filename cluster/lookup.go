package cluster

import (
	"cmp"
	"context"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Record returns the one record at an offset.
func (r *Reader) Record(ctx context.Context, p meta.Partition, offset record.Offset) (Slice, error) {
	b := r.Bounds(ctx, []meta.Partition{p})[0]
	if err := cmp.Or(b.Err, checkOffset(p, offset, b)); err != nil {
		return Slice{}, err
	}
	if offset >= b.End && offset < b.Written {
		return Slice{}, problem.New(problem.Unavailable, "offset %d of %s is held back by an open Kafka transaction; try again once that has ended", offset, p)
	}
	if offset == b.Written {
		return Slice{}, problem.New(problem.OffsetOutOfRange, "offset %d of %s has not been written yet; it is the next one",
			offset, p).WithBounds(int64(b.Start), int64(b.End))
	}
	s, err := r.Read(ctx, p, offset, offset+1, Budget{Records: 1})
	if err == nil && s.Count == 0 && b.transactional {
		return s, problem.New(problem.RecordNotFound, "%s has no record at offset %d; it is a transaction's marker, or was aborted or removed", p, offset)
	}
	if err == nil && s.Count == 0 {
		err = problem.New(problem.RecordNotFound, "%s has no record at offset %d any more; compaction or a repair removed it", p, offset)
	}
	return s, err
}

// checkOffset refuses to read from outside the bounds, or from the end of a log that may have lost its tail.
func checkOffset(p meta.Partition, offset record.Offset, b Bounds) error {
	switch {
	case offset < b.Start:
		return errExpired(p, offset, b.Start, b.End)
	case offset >= b.Written && b.lost:
		err := problem.New(problem.DataCorrupt, "the only copy of %s is damaged, and records from offset %d on may be missing; stop its node and run `brock verify`", p, b.Written)
		err.Partition = &p.Index
		err.FromOffset = new(int64(b.Written))
		return err
	case offset > b.Written:
		return partition.ErrOutOfRange(p.String(), offset, b.Start, b.End)
	}
	return nil
}

// LatestRecord returns a key's newest record in a topic with compact or index_keys.
func (r *Reader) LatestRecord(ctx context.Context, t *meta.Topic, key []byte) (Slice, error) {
	if !t.Keyed() {
		return Slice{}, problem.Invalid("topic %s is not compacted, so it has no index of keys; create a topic with \"compact\":true or \"index_keys\":true", t.Name)
	}
	holders := []meta.Partition{{Topic: t, Index: t.Partitioner.Partition(key, t.Partitions)}}
	if t.StrayKeys {
		holders = t.All()
	}
	calls := latestOp.callsTo(holders, latestRequest{key})
	latestOp.dispatch(ctx, r.router, calls...)
	if err := firstError(calls); err != nil {
		return Slice{}, err
	}
	var found []Slice
	for i, c := range calls {
		if c.answer.chunk.Count > 0 {
			found = append(found, sliceOf(holders[i], c.answer.chunk))
		}
	}
	newest, err := r.lastStored(ctx, found)
	if err != nil {
		return Slice{}, err
	}
	for _, run := range newest.Runs {
		s := run.Scanner()
		found := s.Scan()
		if found && s.Record.Kind != record.Tombstone {
			return newest, nil
		}
	}
	return Slice{}, problem.New(problem.RecordNotFound, "topic %s has no record with the key %.200q, or the key was deleted", t.Name, key)
}

// lastStored picks among slices of one record each, by the clocks of their partitions' leaders.
func (r *Reader) lastStored(ctx context.Context, found []Slice) (last Slice, err error) {
	if len(found) == 1 {
		return found[0], nil
	}
	var lastMs int64
	for _, s := range found {
		storedAtMs, err := r.StoredAt(ctx, s.Partition, s.Next-1)
		switch {
		case problem.Is(err, problem.OffsetExpired):
		case err != nil:
			return Slice{}, err
		case storedAtMs >= lastMs:
			last = s
			lastMs = storedAtMs
		}
	}
	return last, nil
}
