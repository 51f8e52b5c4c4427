package queues

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

// The headers that a dead letter gains.
const (
	queueHeader    = "brock-queue"
	sourceHeader   = "brock-source"
	attemptsHeader = "brock-attempts"
	errorHeader    = "brock-error"
)

var letterHeaders = []string{queueHeader, sourceHeader, attemptsHeader, errorHeader}

// letterOverheadBytes is more than those headers take.
const letterOverheadBytes = 2 << 10

// dyingRecord is a record whose letter has yet to be written.
type dyingRecord struct {
	rules.Letter
	ref    rules.Ref
	source rules.PartitionID
	// redriven says that the record is itself a letter.
	redriven bool
}

func (c dyingRecord) op(kind rules.Kind, n int64) rules.Op {
	return rules.Op{Kind: kind, Ref: c.ref, Delivery: c.Delivery, N: n}
}

// read returns the record and where it first came from, such as emails/4@17. With no error, nil means that it is gone.
func (c dyingRecord) read(ctx context.Context, node *cluster.Node) (r *record.Record, source string, err error) {
	p, err := partitionOf(node, c.source)
	if errors.Is(err, errTopicDeleted) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	one := []Lease{{Offset: c.ref.Offset()}}
	if err := readRow(ctx, node, p, one); err != nil || one[0].Data == nil {
		return nil, "", err
	}
	r = new(one[0].Record())
	source = fmt.Sprintf("%s@%d", p, r.Offset)
	for _, h := range r.Headers {
		if c.redriven && string(h.Name) == sourceHeader {
			source = string(h.Value)
		}
	}
	return r, source, nil
}

// ownHeaders returns a record's headers without those of an earlier letter, and with room for the new ones.
func ownHeaders(headers []record.Header) []record.Header {
	headers = slices.DeleteFunc(headers, func(h record.Header) bool { return slices.Contains(letterHeaders, string(h.Name)) })
	return headers[:min(len(headers), record.MaxHeaders-len(letterHeaders))]
}

// burial writes some letters into one partition exactly once, in three steps. An entry of the queue's log decides on them.
// The partition takes that entry's letters, unless it already has. Another entry finishes the records. A new leader
// finds the first entry's index with the letters, and takes the last two steps again.
type burial struct {
	*runner
	to rules.PartitionID
	// refs never changes. letters is in the order of their refs, as it is for any leader.
	refs    []rules.Ref
	letters []dyingRecord
}

func (b *burial) run() {
	resumed := b.letters[0].Index != 0
	if !resumed {
		b.decide()
	}
	if len(b.letters) == 0 {
		return
	}
	var ops []rules.Op
	err := b.troubles.retry(b.ctx, b.task(), func() (err error) {
		ops, err = b.write(resumed)
		resumed = true
		return err
	})
	if err == nil {
		_, _ = b.apply(ops) // It fails only once the runner has stopped.
	}
}

func (b *burial) task() string { return fmt.Sprintf("write dead letters to partition %d", b.to.Index) }

// decide keeps the letters that an entry has decided on. It waits while another queue of this log is writing to the partition.
func (b *burial) decide() {
	var ops []rules.Op
	for _, c := range b.letters {
		ops = append(ops, rules.BuryOp(c.ref, c.Delivery, b.to))
	}
	var decided []dyingRecord
	// It fails only once the runner has stopped, and then none is decided.
	_ = b.troubles.retry(b.ctx, b.task(), func() error {
		outcomes, err := b.apply(ops)
		for i, out := range outcomes {
			if out.Effect == rules.Busy {
				return errors.New("the letters of another queue have yet to be written there")
			}
			if out.Effect == rules.Changed {
				b.letters[i].Index = uint64(out.N)
				decided = append(decided, b.letters[i])
			}
		}
		return err
	})
	b.letters = decided
}

// write stores the letters, and returns the ops that end the burial. repeated says that an earlier try may have stored them.
func (b *burial) write(repeated bool) (ops []rules.Op, err error) {
	if _, err := partitionOf(b.node, b.to); errors.Is(err, errTopicDeleted) {
		for _, c := range b.letters {
			ops = append(ops, c.op(rules.Unbury, 0))
		}
		return ops, nil
	}
	share := cluster.Share{Partition: b.to.Index, MaxTimestampMs: math.MinInt64}
	var written []dyingRecord
	for _, c := range b.letters {
		r, source, err := c.read(b.ctx, b.node)
		if err != nil {
			return nil, err
		}
		if r == nil {
			ops = append(ops, c.op(rules.Missing, 0))
			continue
		}
		b.addLetter(&share, r, c, source)
		written = append(written, c)
	}
	if len(written) == 0 {
		return ops, nil
	}
	first, err := b.log.RollForward(b.ctx, b.to.Topic, written[0].Index, share)
	if err != nil {
		return nil, err
	}
	// If a record has gone since an earlier try, the stored letters may not be these, and a redrive must not guess.
	placed := first >= 0 && (!repeated || len(written) == len(b.letters))
	if !placed {
		b.troubles.log.Warn("dead letters were written, but the queue does not know where, so a redrive will leave them out", "letters", len(written))
	}
	for i, c := range written {
		offset := int64(-1)
		if placed {
			offset = int64(first) + int64(i)
		}
		ops = append(ops, c.op(rules.Buried, offset))
	}
	return ops, nil
}

func (b *burial) addLetter(share *cluster.Share, r *record.Record, c dyingRecord, source string) {
	r.Origin = record.Origin{}
	r.Headers = ownHeaders(r.Headers)
	for i, value := range []string{b.name, source, strconv.Itoa(int(c.Attempts)), c.Reason} {
		r.Headers = append(r.Headers, record.Header{Name: []byte(letterHeaders[i]), Value: []byte(value)})
	}
	share.Run.Data = record.Append(share.Run.Data, r, 0)
	share.Run.Count++
	share.SizeBytes += int64(r.Size())
	share.MaxTimestampMs = max(share.MaxTimestampMs, r.TimestampMs)
}
