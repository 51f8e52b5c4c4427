package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/brocklog/brock/cluster/filter"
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
	// The read ends before UntilOffset if that is set, else at Until if that is. Last counts back from there.
	UntilOffset *record.Offset
	Until       *Position
	Filter      filter.Filter
	Budget      Budget
	Wait        time.Duration
}

// Fetched is a slice and its partition's bounds.
type Fetched struct {
	Slice
	Progress
	Start, End record.Offset
	// UntilOffset is where the read ends, if it has an end.
	UntilOffset *record.Offset
}

// Progress says how far a fetch has come.
type Progress struct {
	// CaughtUp says that there is nothing more to read just now, and Ended that there never will be.
	CaughtUp, Ended bool
	// Scanned counts the records that a filter was tried on. Exhausted says that the fetch may try it on no more.
	Scanned   int64
	Exhausted bool
}

// CannotWait reports whether the fetch must answer even if it has no records.
func (p Progress) CannotWait() bool { return p.Ended || p.Exhausted }

// Fetch waits for a first record for up to f.Wait. If ctx ends during the wait, the answer is empty.
func (r *Reader) Fetch(ctx context.Context, f Fetch) (Fetched, error) {
	deadline := time.Now().Add(f.Wait)
	if err := r.resolveEnds(ctx, &f); err != nil {
		return Fetched{}, err
	}
	s := &scan{reader: r, filter: f.Filter}
	for {
		got, err := r.fetchNow(ctx, &f, s)
		if f.Offset == nil && problem.Is(err, problem.OffsetExpired) {
			continue // retention moved the start that the position stood for
		}
		if err != nil || got.Count > 0 || f.Budget.Records <= 0 || got.CannotWait() || !time.Now().Before(deadline) {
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

// resolveEnds turns a start that is a time, and any end, into offsets.
func (r *Reader) resolveEnds(ctx context.Context, f *Fetch) error {
	if f.Offset == nil && f.Last == nil && f.From.timed() {
		offsets, err := r.Resolve(ctx, []meta.Partition{f.Partition}, f.From)
		if err != nil {
			return err
		}
		f.Offset = &offsets[0]
	}
	if f.UntilOffset == nil && f.Until != nil {
		offsets, err := r.Resolve(ctx, []meta.Partition{f.Partition}, *f.Until)
		if err != nil {
			return err
		}
		f.UntilOffset = &offsets[0]
	}
	return nil
}

func (r *Reader) fetchNow(ctx context.Context, f *Fetch, s *scan) (Fetched, error) {
	p := f.Partition
	b := r.Bounds(ctx, []meta.Partition{p})[0]
	wanted := b
	if f.UntilOffset != nil {
		wanted.End = min(b.End, *f.UntilOffset)
	}
	from, err := b.Start, b.Err
	switch {
	case err != nil:
	case f.Offset != nil:
		from = *f.Offset
	case f.Last != nil:
		from, err = r.startOfLast(ctx, p, wanted, *f.Last)
	case f.From.Kind == Latest:
		from = b.End
	}
	// A read that has ended misses nothing if retention overtakes it.
	overtakenAfterEnd := from < b.Start && f.endsBy(from)
	if !overtakenAfterEnd {
		err = cmp.Or(err, checkOffset(p, from, b))
	}
	if err != nil {
		return Fetched{}, err
	}
	slice, err := s.read(ctx, Range{p, from, wanted.End}, f.Budget)
	progress := s.progress(slice.Next >= wanted.End, f.endsBy(slice.Next))
	return Fetched{Slice: slice, Progress: progress, Start: b.Start, End: b.End, UntilOffset: f.UntilOffset}, err
}

func (f *Fetch) endsBy(offset record.Offset) bool {
	return f.UntilOffset != nil && offset >= *f.UntilOffset
}

// maxCountedLast bounds the records that are counted to find the last ones. Beyond it, offsets are.
const maxCountedLast = 100_000

// startOfLast returns the offset of the count-th record from the end. Compaction, transactions and erasure leave gaps, so there it must count.
func (r *Reader) startOfLast(ctx context.Context, p meta.Partition, b Bounds, count int64) (record.Offset, error) {
	mayHaveGaps := p.Topic.Compact || b.transactional || p.ErasureMark() > 0
	if !mayHaveGaps || count > maxCountedLast {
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
