package skew

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// The number of records that a skew report reads.
const (
	DefaultSample = 20_000
	MaxSample     = 1_000_000
)

const (
	// maxReadBytes bounds what one report reads, however large the records are.
	maxReadBytes = 64 << 20
	// It holds only a step of that for each of its readers.
	stepBytes  = 2 << 20
	maxReaders = 8
	// The shares of one request are stored at slightly different moments, and a window that
	// held only some would show skew that is not there. So the window's start moves back to
	// a pause of pauseMs, trying up to pauseTries times.
	pauseMs    = 100
	pauseTries = 3
)

// Source is the part of a cluster.Node that sampling needs.
type Source interface {
	Bounds(ctx context.Context, ps []meta.Partition) []cluster.Bounds
	StoredAt(ctx context.Context, p meta.Partition, offset record.Offset) (int64, error)
	Read(ctx context.Context, p meta.Partition, from, end record.Offset, b cluster.Budget) (cluster.Slice, error)
}

// Analyse reports on up to about sample of the topic's newest records. It reads
// them from the log, so producing pays nothing for it and a restart forgets nothing.
func Analyse(ctx context.Context, source Source, t *meta.Topic, sample int) (Report, error) {
	if sample < 1 || sample > MaxSample {
		return Report{}, problem.Invalid("sample is %d; use 1 to %d records", sample, MaxSample)
	}
	s, err := sampleTopic(ctx, source, t, int64(sample), time.Now().UnixMilli())
	if err != nil {
		return Report{}, err
	}
	return s.report(), nil
}

// partitionTail is the end of one partition. The window holds its last recent records.
type partitionTail struct {
	source    Source
	partition meta.Partition
	end       record.Offset
	depth     int64
	recent    int64
}

type partitionTails []*partitionTail

// sampleTopic finds the window of time that holds the newest records, counts each
// partition's records in it, and reads from each in proportion.
func sampleTopic(ctx context.Context, source Source, t *meta.Topic, sample, nowMs int64) (*topicSample, error) {
	all := t.All()
	s := &topicSample{topic: t, tallies: make([]keyTally, len(all))}
	tails := make(partitionTails, len(all))
	for p, b := range source.Bounds(ctx, all) {
		if b.Err != nil {
			return nil, b.Err
		}
		tails[p] = &partitionTail{source: source, partition: all[p], end: b.End, depth: int64(b.End - b.Start)}
		s.depths = append(s.depths, tails[p].depth)
	}
	sinceMs, err := tails.reach(ctx, sample, nowMs)
	if err != nil {
		return nil, err
	}
	for range pauseTries {
		before := sumCounts(tails.recent())
		sinceMs -= pauseMs
		if err := tails.widen(ctx, sinceMs); err != nil {
			return nil, err
		}
		if sumCounts(tails.recent()) == before {
			break
		}
	}
	s.recent = tails.recent()

	// Records from before partitions were added say nothing of how keys are placed now.
	if last := len(t.Growths) - 1; last >= 0 && t.Growths[last].AtMs >= sinceMs {
		grownMs := t.Growths[last].AtMs + 1
		for _, tail := range tails {
			tail.recent = 0
		}
		if err := tails.widen(ctx, grownMs); err != nil {
			return nil, err
		}
		if s.predatesGrowth = sumCounts(tails.recent()) < minRecords; !s.predatesGrowth {
			s.recent, sinceMs = tails.recent(), grownMs
		}
	}
	s.windowMs = max(nowMs-sinceMs, pauseMs)

	total := float64(max(sumCounts(s.recent), 1))
	return s, tails.each(ctx, func(ctx context.Context, p int, tail *partitionTail) (err error) {
		if s.recent[p] > 0 {
			share := float64(s.recent[p]) / total
			records := min(s.recent[p], int64(share*float64(sample))+1)
			s.tallies[p], err = tail.tally(ctx, records, int64(share*maxReadBytes)+1)
		}
		return err
	})
}

func (tails partitionTails) each(ctx context.Context, do func(context.Context, int, *partitionTail) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxReaders)
	for p, tail := range tails {
		g.Go(func() error { return do(ctx, p, tail) })
	}
	return g.Wait()
}

func (tails partitionTails) recent() []int64 {
	counts := make([]int64, len(tails))
	for p, tail := range tails {
		counts[p] = tail.recent
	}
	return counts
}

// reach walks back through all partitions in steps, newest first, until the window
// holds sample records or all that there are. It returns when the oldest was stored.
func (tails partitionTails) reach(ctx context.Context, sample, nowMs int64) (sinceMs int64, err error) {
	step := max(1, sample/int64(2*len(tails)))
	// nextMs is when the oldest record of each partition's next step was stored; 0 if there is none.
	nextMs := make([]int64, len(tails))
	look := func(ctx context.Context, p int, tail *partitionTail) (err error) {
		nextMs[p] = 0
		if tail.recent < tail.depth {
			nextMs[p], err = tail.storedAt(ctx, min(tail.recent+step, tail.depth))
		}
		return err
	}
	if err := tails.each(ctx, look); err != nil {
		return 0, err
	}
	sinceMs = nowMs
	for total := int64(0); total < sample && slices.Max(nextMs) > 0; {
		sinceMs = slices.Max(nextMs)
		p := slices.Index(nextMs, sinceMs)
		taken := min(step, tails[p].depth-tails[p].recent)
		tails[p].recent += taken
		total += taken
		if err := look(ctx, p, tails[p]); err != nil {
			return 0, err
		}
	}
	return sinceMs, nil
}

// widen extends the window to every record stored at or after sinceMs.
func (tails partitionTails) widen(ctx context.Context, sinceMs int64) error {
	return tails.each(ctx, func(ctx context.Context, _ int, tail *partitionTail) error {
		// The stride doubles until it overshoots, and from then on the gap is halved.
		tooFar := tail.depth + 1
		for stride := int64(1); tail.recent+1 < tooFar; stride = min(2*stride, tail.depth) {
			back := tail.recent + min(stride, (tooFar-tail.recent)/2)
			ms, err := tail.storedAt(ctx, back)
			if err != nil {
				return err
			}
			if ms >= sinceMs {
				tail.recent = back
			} else {
				tooFar = back
			}
		}
		return nil
	})
}

// storedAt is when the record back places from the end was stored, or 0 if it is gone.
func (t *partitionTail) storedAt(ctx context.Context, back int64) (int64, error) {
	ms, err := t.source.StoredAt(ctx, t.partition, t.end-record.Offset(back))
	if problem.Is(err, problem.OffsetExpired) {
		return 0, nil
	}
	return ms, err
}

// tally counts the keys of the partition's last records.
func (t *partitionTail) tally(ctx context.Context, records, maxBytes int64) (keyTally, error) {
	tally := keyTally{keys: map[string]*keyCount{}}
	for next := t.end - record.Offset(records); next < t.end && maxBytes > 0; {
		slice, err := t.source.Read(ctx, t.partition, next, t.end, cluster.Budget{Records: int(t.end - next), Bytes: min(maxBytes, stepBytes)})
		if problem.Is(err, problem.OffsetExpired) {
			// Retention is at the reader's heels, so settle for the newer half.
			next += (t.end - next + 1) / 2
			continue
		}
		if err != nil || slice.Next <= next {
			return tally, err
		}
		for _, run := range slice.Runs {
			scanner := run.Scanner()
			for scanner.Scan() {
				tally.add(&scanner.Record)
			}
			if err := scanner.Err(); err != nil {
				return tally, fmt.Errorf("sample %s/%d: %w", t.partition.Topic.Name, t.partition.Index, err)
			}
		}
		next = slice.Next
		maxBytes -= slice.SizeBytes
	}
	return tally, nil
}

func (t *keyTally) add(r *record.Record) {
	t.records++
	if r.Key == nil {
		t.keyless++
	} else if count := t.keys[string(r.Key)]; count != nil {
		count.records++
	} else {
		t.keys[string(r.Key)] = &keyCount{records: 1, binary: r.KeyBinary}
	}
}
