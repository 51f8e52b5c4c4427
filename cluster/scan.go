package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/filter"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// What one filtered fetch may spend. It then answers with what it has, which may be nothing but a further position.
const (
	maxScanBytes = 256 << 20
	maxScanTime  = 250 * time.Millisecond
)

// scan is the reading of one fetch: with a filter, where the records are stored, and else as they are. One goroutine uses it.
type scan struct {
	reader *Reader
	filter filter.Filter
	// What it has spent. Waits for new records do not count.
	records, bytes int64
	elapsed        time.Duration
}

func (s *scan) exhausted() bool { return s.bytes >= maxScanBytes || s.elapsed >= maxScanTime }

func (s *scan) progress(caughtUp, ended bool) Progress {
	return Progress{CaughtUp: caughtUp, Ended: ended, Scanned: s.records, Exhausted: s.exhausted()}
}

// read is Reader.Read of the records that pass the filter.
func (s *scan) read(ctx context.Context, at Range, b Budget) (Slice, error) {
	if s.filter.IsZero() {
		return s.reader.Read(ctx, at.Partition, at.From, at.End, b)
	}
	found := Slice{Partition: at.Partition, Next: at.From}
	for found.Next < at.End && found.Count < b.Records {
		rest := Budget{Records: b.Records - found.Count, Bytes: b.Bytes - found.SizeBytes}
		step, err := s.step(ctx, Range{at.Partition, found.Next, at.End}, rest)
		if err != nil && found.Next == at.From {
			return Slice{}, err
		}
		// After an error, what was found is still good, and the next fetch meets the error again.
		if err != nil || (found.Count > 0 && step.SizeBytes > rest.Bytes) {
			break
		}
		stuck := step.Next <= found.Next
		found.Runs = append(found.Runs, step.Runs...)
		found.Count += step.Count
		found.SizeBytes += step.SizeBytes
		found.Next = step.Next
		full := found.Count > 0 && found.SizeBytes >= b.Bytes
		if stuck || full || s.exhausted() || ctx.Err() != nil {
			break
		}
	}
	return found, nil
}

// step has the nearest replica scan the beginning of a range.
func (s *scan) step(ctx context.Context, at Range, b Budget) (Slice, error) {
	began := time.Now()
	request := scanRequest{readRequest{from: at.From, to: at.End, budget: b, erasure: s.reader.erasureMark(at.Partition)}, s.filter}
	answer, err := askNearest(ctx, s.reader, scanOp, at.Partition, request)
	s.elapsed += time.Since(began)
	s.records += answer.scanned
	s.bytes += answer.scannedBytes
	if problem.Is(err, problem.OffsetExpired) {
		return Slice{}, errExpired(at.Partition, at.From, answer.start, answer.end)
	}
	return sliceOf(at.Partition, answer.chunk), err
}

// readTopic reads the ranges of a topic in which a cursor is behind. It returns how far it
// came in each range, and the slices that have records, in the order in which to give them.
func (s *scan) readTopic(ctx context.Context, t *meta.Topic, at standing, first int, b Budget) (reached, found []Slice, err error) {
	if s.filter.IsZero() {
		reached, err = s.reader.ReadMany(ctx, at.behind, first, b)
		return reached, withRecords(reached), err
	}
	reached = make([]Slice, len(at.behind))
	places := make(map[int]int, len(at.behind))
	for i, r := range at.behind {
		reached[i] = Slice{Partition: r.Partition, Next: r.From}
		places[r.Partition.Index] = i
	}
	if b.Records <= 0 {
		return reached, nil, nil
	}
	plan := route{unordered: slices.Concat(at.behind[first:], at.behind[:first])}
	if s.filter.HasKey {
		plan, err = s.reader.routeOfKey(ctx, t, []byte(s.filter.Key), plan.unordered, at.unavailable)
		if err != nil {
			return nil, nil, err
		}
	}
	read, err := s.follow(ctx, plan, b)
	for _, slice := range read {
		reached[places[slice.Partition.Index]].Next = slice.Next
	}
	for _, r := range plan.needless {
		reached[places[r.Partition.Index]].Next = r.End
	}
	return reached, withRecords(read), err
}

// follow reads a route's ranges one after the other, until the budget or the scan's work runs out.
func (s *scan) follow(ctx context.Context, plan route, b Budget) (read []Slice, err error) {
	var unavailable error
	count := 0
	for i, at := range slices.Concat(plan.ordered, plan.unordered) {
		slice, err := s.read(ctx, at, b)
		if problem.Is(err, problem.Unavailable) {
			unavailable = err
		} else if err != nil && !problem.Is(err, problem.OffsetExpired) { // the next bounds will show an expiry
			return nil, err
		}
		if err != nil && i < len(plan.ordered) {
			break
		}
		if err != nil {
			continue
		}
		if count > 0 && slice.SizeBytes > b.Bytes {
			break
		}
		read = append(read, slice)
		count += slice.Count
		b.Records -= slice.Count
		b.Bytes -= slice.SizeBytes
		if slice.Next < at.End || b.Records <= 0 || s.exhausted() {
			break
		}
	}
	if len(read) == 0 {
		return nil, unavailable
	}
	return read, nil
}

func withRecords(read []Slice) []Slice {
	var found []Slice
	for _, s := range read {
		if s.Count > 0 {
			found = append(found, s)
		}
	}
	return found
}
