package server

import (
	"context"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

const (
	keepAliveInterval = 15 * time.Second
	// wholeTopic is the partition of a stream that follows all of them.
	wholeTopic = -1
	// sendCost is about what one stream's write takes. The streams that shared a batch wait that long for each of
	// them before the next, so a crowd gets several records a write, stays together, and leaves the processor to producers.
	sendCost = 20 * time.Microsecond
	// A pause below minPause is not worth a timer.
	minPause, maxPause = time.Millisecond, 100 * time.Millisecond
)

var keepAlive = []byte(": keep-alive\n\n")

// streamPosition is all that decides which events a stream sends next.
type streamPosition struct {
	topic     cluster.TopicID
	name      string
	partition int
	// id is the last event id: a cursor, or a partition's next offset.
	id      string
	options readOptions
}

// batch is the events that follow a position. Streams at the tail of a topic are
// at the same position, so however many there are, a record is read and encoded once.
type batch struct {
	// ready is closed once events and next, or err, are set.
	ready  chan struct{}
	events []byte
	next   string
	err    error
	// sizes is the slices that were read, without their records.
	sizes []cluster.Slice
	// crowd is the streams that waited for it.
	crowd int

	at     streamPosition
	memory hold
	cancel context.CancelFunc
	// Guarded by sharedBatches.mu. The memory is released once done and no stream is left.
	streams int
	done    bool
}

// sharedBatches is the batches that are being read.
type sharedBatches struct {
	mu      sync.Mutex
	pending map[streamPosition]*batch
}

// batchAt joins or starts the read at a position. Call leaveBatch afterwards. crowd is that of the batch before.
func (s *Server) batchAt(at streamPosition, crowd int) *batch {
	shared := &s.batches
	shared.mu.Lock()
	defer shared.mu.Unlock()
	b := shared.pending[at]
	if b == nil {
		ctx, cancel := context.WithCancel(context.Background())
		b = &batch{ready: make(chan struct{}), at: at, memory: hold{budget: s.answers}, cancel: cancel}
		if shared.pending == nil {
			shared.pending = map[streamPosition]*batch{}
		}
		shared.pending[at] = b
		go func() {
			if pause := min(time.Duration(crowd)*sendCost, maxPause); pause >= minPause {
				time.Sleep(pause)
			}
			b.err = s.fillBatch(ctx, b)
			shared.update(b, func() { b.done, b.crowd = true, b.streams })
			close(b.ready)
		}()
	}
	b.streams++
	return b
}

func (s *Server) leaveBatch(b *batch) { s.batches.update(b, func() { b.streams-- }) }

// update makes a change to b, and then lets go of what is no longer needed.
func (shared *sharedBatches) update(b *batch, change func()) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	change()
	if b.cancel != nil && (b.done || b.streams == 0) {
		delete(shared.pending, b.at)
		b.cancel()
		b.cancel = nil
	}
	if b.done && b.streams == 0 {
		b.memory.release()
	}
}

// fillBatch waits for records, or for the time to send a comment.
func (s *Server) fillBatch(ctx context.Context, b *batch) (err error) {
	// This goroutine is no handler's, so nothing else would keep its panic from ending the process.
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a stream's read panicked", "topic", b.at.name, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the read panicked: %v", cause)
		}
	}()
	at := b.at
	b.next, b.events = at.id, keepAlive
	next := at.id
	var slices []cluster.Slice
	fetch := func(ctx context.Context, budget cluster.Budget, wait time.Duration) (_ []cluster.Slice, _ bool, err error) {
		slices, next, err = s.fetchAfter(ctx, at, next, budget, wait)
		return slices, hasRecords(slices), err
	}
	done, err := b.memory.readNow(ctx, at.options.budget, fetch)
	if err == nil && !done {
		err = b.memory.readAfterWait(ctx, at.options, s.waits.Load(), fetch)
	}
	if problem.Is(err, problem.Overloaded) {
		// The read has already waited for memory. The stream stays open and asks again.
		return nil
	}
	if err != nil || next == at.id {
		return err
	}
	b.next = next
	b.events, err = encodeEvents(slices, at, next)
	b.sizes = withoutRecords(slices)
	b.memory.set(int64(cap(b.events)))
	return err
}

// fetchAfter reads from the event id, and returns the id that follows what it read.
func (s *Server) fetchAfter(ctx context.Context, at streamPosition, id string, b cluster.Budget, wait time.Duration) ([]cluster.Slice, string, error) {
	t, exists := s.node.Metadata().TopicByID(at.topic)
	if !exists {
		return nil, "", problem.New(problem.TopicNotFound, "topic %s was deleted", at.name)
	}
	if at.partition == wholeTopic {
		got, err := s.node.FetchTopic(ctx, cluster.TopicFetch{Topic: t, Cursor: id, Budget: b, Wait: wait})
		return got.Slices, got.Cursor, err
	}
	offset, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return nil, "", err
	}
	got, err := s.node.Fetch(ctx, cluster.Fetch{
		Partition: cluster.Partition{Topic: t, Index: at.partition}, Offset: new(record.Offset(offset)), Budget: b, Wait: wait,
	})
	return []cluster.Slice{got.Slice}, strconv.FormatInt(int64(got.Next), 10), err
}

// encodeEvents puts the id inside the last record's event, so that a client has
// both or neither. On one partition every record has an id, and a resume repeats nothing.
func encodeEvents(slices []cluster.Slice, at streamPosition, next string) ([]byte, error) {
	if !hasRecords(slices) {
		return positionEvent(next), nil
	}
	events := make([]byte, 0, encodedSize(slices, at.options.base64)+int64(len(next))+recordjson.Overhead)
	var after record.Offset
	err := eachRecord(slices, at.options.base64, func(encoder *recordjson.Encoder, r *record.Record) error {
		if len(events) > 0 {
			if at.partition != wholeTopic {
				events = append(strconv.AppendInt(append(events, "id: "...), int64(after), 10), '\n')
			}
			events = append(events, '\n')
		}
		events = append(encoder.Append(append(events, "data: "...), r), '\n')
		after = r.Offset + 1
		return nil
	})
	return append(append(append(events, "id: "...), next...), "\n\n"...), err
}
