package broker

import (
	"context"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

const (
	// sendCost is about what one stream's write takes. The streams that shared a batch wait that
	// long for each of them before the next. So a crowd gets several records a write, stays
	// together, and leaves the processor to producers.
	sendCost = 20 * time.Microsecond
	// A pause below minPause is not worth a timer.
	minPause = time.Millisecond
	maxPause = 100 * time.Millisecond
)

// streamPosition says which records a stream sends next.
type streamPosition struct {
	topicID   meta.TopicID
	topicName string
	partition int
	// next is a cursor, or a partition's next offset.
	next string
	// until is where a stream of one partition ends. A cursor holds its own end.
	until  record.Offset
	filter Filter
}

// batchKey is all that decides a batch's bytes.
type batchKey struct {
	at      streamPosition
	limits  Limits
	encoder Encoder
}

// batch is the encoded records that follow a position. Streams at the tail of a topic are
// at the same position, so however many there are, a record is read and encoded once.
//
//  1. Until ready is closed, only the goroutine that reads the batch uses the results. After that they never change.
//  2. It is pending, so that streams can join it, until it is done or all its streams have left.
//  3. Its memory is released once it is done and all its streams have left.
type batch struct {
	key    batchKey
	ready  chan struct{}
	memory memory.Hold

	// The results. encoded is nil if nothing came in time.
	encoded []byte
	next    string
	ended   bool
	err     error
	// sizes is the slices that were read, without their records.
	sizes []Slice
	// sharers is how many streams were waiting when it was done.
	sharers int

	// Guarded by sharedBatches.mu. cancel is nil once the batch is no longer pending.
	streams int
	done    bool
	cancel  context.CancelFunc
}

// sharedBatches is the batches that are being read. It is safe for concurrent use.
type sharedBatches struct {
	broker  *Broker
	mu      sync.Mutex
	pending map[batchKey]*batch
}

// join joins or starts the read of a batch. Call leave afterwards. sharers is that of the batch before.
func (s *sharedBatches) join(key batchKey, sharers int) *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.pending[key]
	if b == nil {
		ctx, cancel := context.WithCancel(context.Background())
		b = &batch{key: key, ready: make(chan struct{}), memory: s.broker.answers.Hold(), next: key.at.next, cancel: cancel}
		s.pending[key] = b
		go s.complete(ctx, b, sharers)
	}
	b.streams++
	return b
}

func (s *sharedBatches) leave(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b.streams--
	s.releaseUnused(b)
}

// complete runs in a goroutine of its own, so that the batch does not depend on the stream that started it.
func (s *sharedBatches) complete(ctx context.Context, b *batch, sharersBefore int) {
	pause := min(time.Duration(sharersBefore)*sendCost, maxPause)
	if pause >= minPause {
		time.Sleep(pause)
	}
	b.err = s.fill(ctx, b)

	s.mu.Lock()
	b.done = true
	b.sharers = b.streams
	s.releaseUnused(b)
	s.mu.Unlock()
	close(b.ready)
}

// releaseUnused keeps a batch's second and third invariants. The caller holds s.mu.
func (s *sharedBatches) releaseUnused(b *batch) {
	if b.cancel != nil && (b.done || b.streams == 0) {
		delete(s.pending, b.key)
		b.cancel()
		b.cancel = nil
	}
	if b.done && b.streams == 0 {
		b.memory.Release()
	}
}

// fill waits for records, or until the stream's wait is over, and sets the batch's results.
func (s *sharedBatches) fill(ctx context.Context, b *batch) (err error) {
	// No listener runs this goroutine, so nothing else would keep its panic from ending the process.
	defer func() {
		if cause := recover(); cause != nil {
			s.broker.log.Error("a stream's read panicked", "topic", b.key.at.topicName, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the read panicked: %v", cause)
		}
	}()
	// A stream outlives the metadata that it began with, and must know of every erasure since.
	if _, err := s.broker.node.CurrentMetadata(ctx); err != nil {
		return err
	}
	at, limits := b.key.at, b.key.limits
	var slices []Slice
	ended := false
	fetch := func(ctx context.Context, budget cluster.Budget, wait time.Duration) ([]Slice, bool, error) {
		got, err := s.fetch(ctx, at, budget, wait)
		slices = got.Slices
		at.next = got.Cursor
		ended = got.Ended
		return slices, hasRecords(slices) || got.CannotWait(), err
	}
	done, err := readNow(ctx, &b.memory, cluster.Budget{Records: limits.Records, Bytes: limits.Bytes}, fetch)
	if err == nil && !done {
		err = s.broker.readAfterWait(ctx, &b.memory, limits, fetch)
	}
	if problem.Is(err, problem.Overloaded) {
		// The read has already waited for memory. The stream stays open and asks again.
		return nil
	}
	b.ended = ended
	if err != nil || at.next == b.key.at.next {
		return err
	}
	b.next = at.next
	b.sizes = withoutRecords(slices)
	b.encoded, err = b.key.encoder.Encode(slices, at.next)
	b.memory.Set(int64(cap(b.encoded)))
	return err
}

// fetch reads from a position. The result's Cursor is the one that follows what it read.
func (s *sharedBatches) fetch(ctx context.Context, at streamPosition, budget cluster.Budget, wait time.Duration) (TopicFetched, error) {
	node := s.broker.node
	topic, exists := node.Metadata().TopicByID(at.topicID)
	if !exists {
		return TopicFetched{}, problem.New(problem.TopicNotFound, "topic %s was deleted", at.topicName)
	}
	if at.partition == wholeTopic {
		return node.FetchTopic(ctx, cluster.TopicFetch{Topic: topic, Cursor: at.next, Filter: at.filter, Budget: budget, Wait: wait})
	}
	offset, err := strconv.ParseInt(at.next, 10, 64)
	if err != nil {
		return TopicFetched{}, err
	}
	fetched, err := node.Fetch(ctx, cluster.Fetch{
		Partition:   meta.Partition{Topic: topic, Index: at.partition},
		Offset:      new(record.Offset(offset)),
		UntilOffset: &at.until,
		Filter:      at.filter,
		Budget:      budget,
		Wait:        wait,
	})
	return TopicFetched{Slices: []Slice{fetched.Slice}, Cursor: formatOffset(fetched.Next), Progress: fetched.Progress}, err
}

// withoutRecords keeps what is counted of slices, and lets go of the rest.
func withoutRecords(slices []Slice) []Slice {
	var sizes []Slice
	for _, s := range slices {
		if s.Count > 0 {
			s.Runs = nil
			sizes = append(sizes, s)
		}
	}
	return sizes
}
