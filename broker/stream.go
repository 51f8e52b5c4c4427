package broker

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/brocklog/brock/internal/record"
)

// A stream's batch is encoded whole, so it is kept well below what a fetch may ask for.
const (
	maxBatchRecords = 4096
	maxBatchBytes   = 1 << 20
)

// wholeTopic is the partition of a stream that follows all of them.
const wholeTopic = -1

// endless is where a stream ends that was given no end.
const endless record.Offset = math.MaxInt64

// Encoder puts a stream's records into a listener's form. It must be comparable: streams
// with equal Encoders at the same position share what it returns, and must not change that.
type Encoder interface {
	// Encode is given the records that were read, which may be none, and the position after them.
	Encode(slices []Slice, next string) ([]byte, error)
}

// Stream follows a topic or a partition, up to its read's end if that has one. It has its Call's wait.
type Stream struct {
	call *Call
	// ctx ends when the client leaves or the broker stops.
	ctx   context.Context
	at    streamPosition
	ended bool
}

// ErrEnded is the reason why a stream stops at its read's end.
var ErrEnded = errors.New("the stream has reached its end")

// Follow opens a stream of one partition. Its positions are offsets, in decimal.
func (r Reader) Follow(start PartitionStart) (*Stream, error) {
	fetch, err := r.fetchAt(start)
	if err != nil {
		return nil, err
	}
	// With no budget, a fetch only finds and checks its start.
	found, err := r.call.broker.node.Fetch(r.call.ctx(), fetch)
	if err != nil {
		return nil, err
	}
	at := streamPosition{partition: start.Partition, next: formatOffset(found.Next), until: endless, filter: start.Filter}
	if found.UntilOffset != nil {
		at.until = *found.UntilOffset
	}
	return r.openStream(at, found.Ended)
}

// FollowTopic opens a stream of all partitions. Its positions are cursors.
func (r Reader) FollowTopic(start TopicStart) (*Stream, error) {
	fetch, err := r.topicFetchAt(start)
	if err != nil {
		return nil, err
	}
	found, err := r.call.broker.node.FetchTopic(r.call.ctx(), fetch)
	if err != nil {
		return nil, err
	}
	return r.openStream(streamPosition{partition: wholeTopic, next: found.Cursor, filter: start.Filter}, found.Ended)
}

func formatOffset(offset record.Offset) string { return strconv.FormatInt(int64(offset), 10) }

func (r Reader) openStream(at streamPosition, ended bool) (*Stream, error) {
	ctx, err := r.call.wait()
	if err != nil {
		return nil, err
	}
	at.topicID = r.topic.ID
	at.topicName = r.topic.Name
	return &Stream{call: r.call, ctx: ctx, at: at, ended: ended}, nil
}

// Position is where the stream's next record is, or will be.
func (s *Stream) Position() string { return s.at.next }

// UntilOffset is where a stream of one partition ends, if it was given an end.
func (s *Stream) UntilOffset() record.Offset { return s.at.until }

// Ended reports whether the stream has reached its read's end.
func (s *Stream) Ended() bool { return s.ended }

// Run passes each encoded batch to send, and passes nil whenever limits.Wait goes by with nothing new.
// It returns nil once send returns false, and otherwise the reason why the stream had to end.
func (s *Stream) Run(limits Limits, encoder Encoder, send func(encoded []byte) bool) error {
	limits.Records = min(limits.Records, maxBatchRecords)
	limits.Bytes = min(limits.Bytes, maxBatchBytes)
	batches := s.call.broker.batches
	sharers := 0
	for !s.ended {
		b := batches.join(batchKey{s.at, limits, encoder}, sharers)
		if err := s.await(b); err != nil {
			batches.leave(b)
			return err
		}
		s.call.broker.telemetry.Fetched(b.sizes)
		open := send(b.encoded)
		s.at.next = b.next
		s.ended = b.ended
		sharers = b.sharers
		batches.leave(b)
		if !open {
			return nil
		}
	}
	return ErrEnded
}

// await waits for a batch that the principal may still read. It checks the
// token after every wake-up, so nothing that is read after a revocation is sent.
func (s *Stream) await(b *batch) error {
	node := s.call.broker.node
	ready := false
	for {
		m := node.Metadata()
		if err := s.call.principal.checkNotRevoked(m); err != nil {
			return err
		}
		if ready {
			return b.err
		}
		select {
		case <-b.ready:
			ready = true
		case <-m.Withdrawn():
		case <-s.ctx.Done():
			return errStopping
		}
	}
}
