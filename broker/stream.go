package broker

import (
	"context"
	"strconv"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/record"
)

// A stream's batch is encoded whole, so it is kept well below what a fetch may ask for.
const (
	maxBatchRecords = 4096
	maxBatchBytes   = 1 << 20
)

// wholeTopic is the partition of a stream that follows all of them.
const wholeTopic = -1

// Encoder puts a stream's records into a listener's form. It must be comparable: streams
// with equal Encoders at the same position share what it returns, and must not change that.
type Encoder interface {
	// Encode is given the records that were read, which may be none, and the position after them.
	Encode(slices []Slice, next string) ([]byte, error)
}

// Stream follows a topic or a partition without end. It has its Call's wait.
type Stream struct {
	call *Call
	// ctx ends when the client leaves or the broker stops.
	ctx context.Context
	at  streamPosition
}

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
	return r.openStream(start.Partition, formatOffset(found.Next))
}

// FollowTopic opens a stream of all partitions. Its positions are cursors.
func (r Reader) FollowTopic(start TopicStart) (*Stream, error) {
	fetch := cluster.TopicFetch{Topic: r.topic, Cursor: start.Cursor, From: start.From}
	found, err := r.call.broker.node.FetchTopic(r.call.ctx(), fetch)
	if err != nil {
		return nil, err
	}
	return r.openStream(wholeTopic, found.Cursor)
}

func formatOffset(offset record.Offset) string { return strconv.FormatInt(int64(offset), 10) }

func (r Reader) openStream(partition int, position string) (*Stream, error) {
	ctx, err := r.call.wait()
	if err != nil {
		return nil, err
	}
	at := streamPosition{topicID: r.topic.ID, topicName: r.topic.Name, partition: partition, next: position}
	return &Stream{call: r.call, ctx: ctx, at: at}, nil
}

// Position is where the stream's next record is, or will be.
func (s *Stream) Position() string { return s.at.next }

// Run passes each encoded batch to send, and passes nil whenever limits.Wait goes by with nothing new.
// It returns nil once send returns false, and otherwise the reason why the stream had to end.
func (s *Stream) Run(limits Limits, encoder Encoder, send func(encoded []byte) bool) error {
	limits.Records = min(limits.Records, maxBatchRecords)
	limits.Bytes = min(limits.Bytes, maxBatchBytes)
	batches := s.call.broker.batches
	sharers := 0
	for {
		b := batches.join(batchKey{s.at, limits, encoder}, sharers)
		if err := s.await(b); err != nil {
			batches.leave(b)
			return err
		}
		s.call.broker.telemetry.Fetched(b.sizes)
		open := send(b.encoded)
		s.at.next = b.next
		sharers = b.sharers
		batches.leave(b)
		if !open {
			return nil
		}
	}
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
