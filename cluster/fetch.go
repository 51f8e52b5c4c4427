package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Fetch reads one partition, from Offset if that is set, else the Last records if that is, else from From.
type Fetch struct {
	Partition meta.Partition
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
func (r *Reader) Fetch(ctx context.Context, f Fetch) (Fetched, error) {
	deadline := time.Now().Add(f.Wait)
	if f.Offset == nil && f.Last == nil && f.From.Kind == AtTime {
		offsets, err := r.Resolve(ctx, []meta.Partition{f.Partition}, f.From)
		if err != nil {
			return Fetched{}, err
		}
		f.Offset = &offsets[0]
	}
	for {
		got, err := r.fetchNow(ctx, &f)
		if f.Offset == nil && problem.Is(err, problem.OffsetExpired) {
			continue // retention moved the start that the position stood for
		}
		if err != nil || got.Count > 0 || f.Budget.Records <= 0 || !time.Now().Before(deadline) {
			return got, err
		}
		f.Offset = &got.Next
		r.awaitUntil(ctx, deadline, []Range{{Partition: f.Partition, From: got.Next}})
		if ctx.Err() != nil {
			return got, nil
		}
		t, exists := r.Metadata().TopicByID(f.Partition.Topic.ID)
		if !exists {
			return Fetched{}, errTopicDeleted
		}
		f.Partition.Topic = t
	}
}

func (r *Reader) fetchNow(ctx context.Context, f *Fetch) (Fetched, error) {
	p := f.Partition
	b := r.Bounds(ctx, []meta.Partition{p})[0]
	from, err := b.Start, b.Err
	switch {
	case err != nil:
	case f.Offset != nil:
		from = *f.Offset
	case f.Last != nil:
		from, err = r.startOfLast(ctx, p, b, *f.Last)
	case f.From.Kind == Latest:
		from = b.End
	}
	if err := cmp.Or(err, checkOffset(p, from, b)); err != nil {
		return Fetched{}, err
	}
	s, err := r.Read(ctx, p, from, b.End, f.Budget)
	return Fetched{s, b.Start, b.End}, err
}

// maxCountedLast bounds the records that are counted to find the last ones. Beyond it, offsets are.
const maxCountedLast = 100_000

// startOfLast returns the offset of the count-th record from the end. Compaction leaves gaps, so there it must count.
func (r *Reader) startOfLast(ctx context.Context, p meta.Partition, b Bounds, count int64) (record.Offset, error) {
	if !p.Topic.Compact || count > maxCountedLast {
		return max(b.Start, b.End-record.Offset(count)), nil
	}
	to := b.End
	for step := record.Offset(count); count > 0 && to > b.Start; step *= 2 {
		from := max(b.Start, to-step)
		var offsets []record.Offset
		for next := from; next < to; {
			s, err := r.Read(ctx, p, next, to, Budget{Records: maxCountedLast, Bytes: 1 << 20})
			if err != nil {
				return 0, err
			}
			for _, run := range s.Runs {
				for scan := run.Scanner(); scan.Scan(); {
					offsets = append(offsets, scan.Record.Offset)
				}
			}
			offsets = offsets[max(0, int64(len(offsets))-count):]
			next = s.Next
		}
		count -= int64(len(offsets))
		to = from
		if count == 0 {
			return offsets[0], nil
		}
	}
	return to, nil
}
