package pgsource

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/checkpoint"
)

const (
	defaultBatchBytes  = 2 << 20
	smallestBatchBytes = 1 << 10
	// maxBatchTopics leaves room for the checkpoint among the 100 topics that a transaction may name.
	maxBatchTopics = 99
	// idleWriteEvery is how often a position with no events is stored. That is what lets the slot of an
	// idle table move on, and PostgreSQL remove the WAL of other tables and databases.
	idleWriteEvery = 5 * time.Second
)

// batch is events, and the position after them.
type batch struct {
	output         []brock.TopicRecords
	records, bytes int
	position       position
	// moved says that position is set.
	moved bool
}

// outbox passes batches from the reader to the writer. A batch grows for as long as the writer is busy, so a lone
// change leaves at once, and a backlog in large requests. When it is full the reader waits, and so does PostgreSQL.
type outbox struct {
	maxBytes int
	// due and taken each hold at most one signal.
	due, taken chan struct{}

	mu     sync.Mutex
	batch  batch
	closed bool
}

func newOutbox(maxBytes int) *outbox {
	return &outbox{maxBytes: maxBytes, due: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// put adds records that must be stored together, and the position after them.
func (o *outbox) put(ctx context.Context, topic string, records []brock.RecordInput, after position) error {
	for !o.tryPut(topic, records, after) {
		o.flush()
		select {
		case <-o.taken:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (o *outbox) tryPut(topic string, records []brock.RecordInput, after position) bool {
	bytes := 0
	for i := range records {
		bytes += recordBytes(&records[i])
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	b := &o.batch
	if b.records > 0 && (b.bytes+bytes > o.maxBytes || len(b.output) == maxBatchTopics) {
		return false
	}
	if len(records) > 0 {
		at := slices.IndexFunc(b.output, func(part brock.TopicRecords) bool { return part.Topic == topic })
		if at < 0 {
			at = len(b.output)
			b.output = append(b.output, brock.TopicRecords{Topic: topic})
		}
		part := &b.output[at]
		if len(part.Records)+len(records) > cap(part.Records) {
			// Left to append, a large slice grows by a quarter, and is copied five times over.
			part.Records = slices.Grow(part.Records, len(part.Records)+len(records))
		}
		part.Records = append(part.Records, records...)
	}
	b.records += len(records)
	b.bytes += bytes
	b.position = after
	b.moved = true
	return true
}

// recordBytes is about what a record takes in a request.
func recordBytes(r *brock.RecordInput) int {
	const membersAndTime = 80
	return membersAndTime + len(r.Key) + len(r.Value)
}

// move sets the position, where no event lies between it and the last one.
func (o *outbox) move(to position) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.batch.position = to
	o.batch.moved = true
}

// flush asks for the batch to be stored as soon as the writer is free.
func (o *outbox) flush() { signal(o.due) }

// close says that nothing more will be put.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.flush()
}

func (o *outbox) take() (b batch, last bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b, o.batch = o.batch, batch{}
	signal(o.taken)
	return b, o.closed
}

// write stores the outbox's batches, one at a time, until it is closed.
func (se *session) write(ctx context.Context, box *outbox, wal *walStream) error {
	idle := time.NewTicker(idleWriteEvery)
	defer idle.Stop()
	for {
		select {
		case <-box.due:
		case <-idle.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		b, last := box.take()
		if err := se.store(ctx, b); err != nil {
			return err
		}
		if b.moved {
			wal.stored.Store(uint64(b.position.LSN))
		}
		se.job.Advance(b.records)
		if last {
			return nil
		}
	}
}

func (se *session) store(ctx context.Context, b batch) error {
	if !b.moved {
		return se.log.Renew(ctx)
	}
	err := se.log.Write(ctx, b.output, checkpoint.Entry{Key: positionKey, Value: b.position})
	if errors.Is(err, brock.ErrTooLarge) && se.batchBytes > smallestBatchBytes {
		se.batchBytes = min(se.batchBytes, b.bytes) / 2
		return connect.Temporary("sending smaller batches, after: %w", err)
	}
	return err
}
