package queues

import (
	"fmt"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/queues/rules"
)

const (
	deliverAtHeader = "brock-deliver-at"
	// maxKeptBytes is the largest record that is kept from its first reading. A larger one costs little more to read again.
	maxKeptBytes = 16 << 10
)

// chunk is what a scanner found in a span of its lane.
type chunk struct {
	lane int
	span rules.Span
	jobs []rules.Ready
	// ops pass over or reject the rest of the span, in order.
	ops []rules.Op
	// start is the partition's, if retention has overtaken the scanner.
	start record.Offset
	// erasure is the partition's ErasureMark as it was before the read.
	erasure uint64
}

// sift makes a chunk of the records that were read from an offset.
func (s *scanner) sift(slice cluster.Slice, from record.Offset, storedMs int64) (*chunk, error) {
	c := &chunk{span: rules.Span{From: from, To: slice.Next}, jobs: make([]rules.Ready, 0, slice.Count), erasure: slice.Partition.ErasureMark()}
	nowMs := time.Now().UnixMilli()
	backlog := *s.backlog // A failure must leave the scanner's own where it was.
	unclaimed := from
	passUpTo := func(to record.Offset) {
		if unclaimed < to {
			c.ops = append(c.ops, rules.Op{Kind: rules.Pass, Ref: rules.RefOf(s.lane, unclaimed), N: int64(to)})
		}
		unclaimed = to + 1
	}
	var kept []byte
	for _, run := range slice.Runs {
		scan := run.Scanner()
		for scan.Scan() {
			r := &scan.Record
			if backlog.Seek(r.Offset) != r.Offset || (s.match != nil && !s.match.Match(r.Value)) {
				continue
			}
			passUpTo(r.Offset)
			job, err := s.jobOf(r, min(max(r.TimestampMs, storedMs), nowMs))
			if err != nil {
				c.ops = append(c.ops, rules.Op{Kind: rules.Reject, Ref: job.Ref, Text: err.Error()})
				continue
			}
			ready := rules.Ready{Job: job}
			if job.DueMs <= nowMs && r.Size() <= maxKeptBytes {
				kept, ready.Data = keep(kept, r)
			}
			c.jobs = append(c.jobs, ready)
		}
		if err := scan.Err(); err != nil {
			return nil, problem.New(problem.DataCorrupt, "the records of %s from offset %d cannot be decoded: %v", slice.Partition, run.Base, err)
		}
	}
	passUpTo(slice.Next)
	return c, nil
}

// keep encodes a record into a block that a few others share, and returns the block and the record's part.
func keep(block []byte, r *record.Record) (_, data []byte) {
	const blockBytes = 2 << 10
	if size := r.EncodedSize(); cap(block)-len(block) < size {
		block = make([]byte, 0, max(size, blockBytes))
	}
	start := len(block)
	block = record.Append(block, r, 0)
	return block, block[start:len(block):len(block)]
}

// jobOf fails if the record's brock-deliver-at is not a time. A redriven letter is never held back.
func (s *scanner) jobOf(r *record.Record, storedMs int64) (rules.Job, error) {
	job := rules.Job{Ref: rules.RefOf(s.lane, r.Offset), DueMs: storedMs, Size: rules.SizeOf(r.Size())}
	if s.ordered {
		job.Key = rules.KeyOf(r.Key)
	}
	for _, h := range r.Headers {
		if s.letters || string(h.Name) != deliverAtHeader {
			continue
		}
		atMs, err := timeparse.Time(string(h.Value))
		if err != nil {
			return job, fmt.Errorf("%s is %.100q, which is not a time such as 2026-03-04T10:00:00Z", deliverAtHeader, h.Value)
		}
		job.DueMs = max(storedMs, atMs)
		job.Timed = atMs > storedMs
	}
	return job, nil
}

// admit puts a chunk's records into the schedule, and its ops into the batch.
func (r *runner) admit(b *batch, c *chunk) {
	s := r.scanners[c.lane]
	s.admitted = c.span.To
	s.kept.admit(c)
	b.noteStart(s, c.start)
	b.scanOps = append(b.scanOps, c.ops...)
	b.chunks++
	nowMs := time.Now().UnixMilli()
	for _, job := range c.jobs {
		if job.Ref.Offset() >= s.expired {
			r.schedule.Admit(job, nowMs)
		}
	}
}
