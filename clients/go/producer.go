package brock

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
)

// ErrClosed is returned by a [Producer] or [Consumer] after its Close.
var ErrClosed = errors.New("brock: closed")

// ProducerOptions adjusts a [Producer].
type ProducerOptions struct {
	// BatchBytes is the request size at which Send waits. The default is 1 MiB, and the most is 4 MiB.
	// If a proxy or the server refuses a batch as too large, it goes in halves, and later ones are smaller.
	BatchBytes int
	// Concurrency is how many requests may be under way at once. The default, 1, keeps all records in
	// the order of their Sends. More keeps only each key's order, and that of keyless records that name
	// the same Partition.
	Concurrency int
	// KeepGoing suits a producer that unrelated callers share. A failure is then only that of the records
	// concerned, and later records are sent, also those of the same key. Learn each record's result from
	// SendAndWait or SendFunc; Flush and Close fail only if a record of Send has ever failed.
	KeepGoing bool
}

// Producer stores a stream of records in one topic. It is safe for concurrent use.
//
// A record leaves at once if no request is under way, and otherwise joins the next batch, so batches
// grow with the load. Each is retried under one Idempotency-Key. Memory stays at about two batches
// for each concurrent request.
//
// A batch that fails for good stops the producer, so that no record is stored ahead of a lost one of the
// same key. Queued records fail with the same error, and later Sends with [ErrProducerStopped]. To go on,
// make a new producer, or set KeepGoing.
type Producer struct {
	client     *Client
	topic      string
	batchBytes atomic.Int64
	keepGoing  bool
	limit      recordLimit
	seed       maphash.Seed
	lanes      []lane
	// unordered counts the records that may take any lane.
	unordered atomic.Uint64
	// sendCtx ends at Close. A failure does not end it, so that requests under way get a definite result.
	sendCtx context.Context
	abandon context.CancelCauseFunc
	// ctx ends with the reason that the producer stopped: the first failure, or Close.
	ctx  context.Context
	stop context.CancelCauseFunc
}

// lane sends its batches one after another.
type lane struct {
	mu sync.Mutex
	// filling takes new records, and sending is under way. If filling is set, so is sending.
	filling, sending *batch
	closed           bool
	// err is the failure that Flush reports.
	err error
}

// Producer returns a producer for a topic. Close it to learn whether everything was stored.
func (c *Client) Producer(topic string, o ProducerOptions) *Producer {
	if o.BatchBytes <= 0 {
		o.BatchBytes = 1 << 20
	}
	p := &Producer{
		client: c, topic: topic, keepGoing: o.KeepGoing, limit: recordLimit{client: c, topic: topic},
		seed: maphash.MakeSeed(), lanes: make([]lane, max(o.Concurrency, 1)),
	}
	p.batchBytes.Store(int64(min(o.BatchBytes, 4<<20)))
	p.limit.allowedBytes.Store(smallRecordBytes)
	p.sendCtx, p.abandon = context.WithCancelCause(context.Background())
	p.ctx, p.stop = context.WithCancelCause(p.sendCtx)
	return p
}

// Send copies r into a batch, and waits while that batch is full. The record is durable once Flush or
// Close has returned nil. A malformed or oversized record is refused here, and does not stop the producer.
// The first record over 8 KiB waits for the topic's max_record_bytes to be looked up.
func (p *Producer) Send(ctx context.Context, r RecordInput) error { return p.SendFunc(ctx, r, nil) }

// SendFunc is Send with a callback, which gets the record's place or its error unless SendFunc itself
// fails. Callbacks hold up the next request, so they must be quick and must not call the producer.
func (p *Producer) SendFunc(ctx context.Context, r RecordInput, done func(RecordPlace, error)) error {
	if err := r.check(); err != nil {
		return clientError(ErrInvalidRequest, nil, "%v", err)
	}
	if p.ctx.Err() != nil {
		return p.stoppedError()
	}
	if err := p.limit.check(ctx, r); err != nil {
		return err
	}
	l := p.laneOf(&r)
	l.mu.Lock()
	for l.filling != nil && int64(len(l.filling.body)) >= p.batchBytes.Load() {
		taken := l.filling.taken
		l.mu.Unlock()
		select {
		case <-taken:
		case <-ctx.Done():
			return ctx.Err()
		}
		l.mu.Lock()
	}
	defer l.mu.Unlock()
	if p.ctx.Err() != nil {
		return p.stoppedError()
	}
	if l.closed {
		return ErrClosed
	}
	if l.filling == nil {
		l.filling = newBatch()
	}
	l.filling.add(&r, done)
	if l.sending == nil {
		go p.drain(l, l.advance())
	}
	return nil
}

// SendAndWait is Send, but returns once r is durable or has failed. Concurrent callers share batches.
func (p *Producer) SendAndWait(ctx context.Context, r RecordInput) (RecordPlace, error) {
	type result struct {
		place RecordPlace
		err   error
	}
	done := make(chan result, 1)
	err := p.SendFunc(ctx, r, func(place RecordPlace, err error) { done <- result{place, err} })
	if err != nil {
		return RecordPlace{}, err
	}
	select {
	case got := <-done:
		return got.place, got.err
	case <-ctx.Done():
		return RecordPlace{}, clientError(ErrOutcomeUnknown, ctx.Err(), "the record is still on its way: %v", ctx.Err())
	}
}

func (p *Producer) stoppedError() error {
	cause := context.Cause(p.ctx)
	if errors.Is(cause, ErrClosed) {
		return ErrClosed
	}
	return clientError(ErrProducerStopped, cause,
		"this record was not sent, because the producer stopped at an earlier failure; make a new producer, or set KeepGoing. The failure: %v", cause)
}

func (p *Producer) laneOf(r *RecordInput) *lane {
	var n uint64
	switch {
	case len(p.lanes) == 1:
	case r.Key != nil:
		n = maphash.Bytes(p.seed, r.Key)
	case r.Partition != nil:
		n = uint64(*r.Partition)
	default:
		n = p.unordered.Add(1)
	}
	return &p.lanes[n%uint64(len(p.lanes))]
}

// advance makes the filling batch, if any, the one under way. The caller holds l.mu.
func (l *lane) advance() *batch {
	l.sending, l.filling = l.filling, nil
	if l.sending != nil {
		close(l.sending.taken)
	}
	return l.sending
}

func (p *Producer) drain(l *lane, b *batch) {
	for b != nil {
		p.store(l, b, 0, len(b.records))
		b.release()
		l.mu.Lock()
		close(b.done)
		b = l.advance()
		l.mu.Unlock()
	}
}

// Flush waits until every record sent so far has its result. It returns nil if all are durable.
// An error that matches [ErrOutcomeUnknown] means that some of the failed records may be stored.
func (p *Producer) Flush(ctx context.Context) error {
	var errs []error
	for i := range p.lanes {
		l := &p.lanes[i]
		l.mu.Lock()
		last := cmp.Or(l.filling, l.sending)
		l.mu.Unlock()
		if last != nil {
			select {
			case <-last.done:
			case <-ctx.Done():
				return clientError(ErrOutcomeUnknown, ctx.Err(), "records are still on their way: %v", ctx.Err())
			}
		}
		l.mu.Lock()
		if l.err != nil && !slices.Contains(errs, l.err) {
			errs = append(errs, l.err)
		}
		l.mu.Unlock()
	}
	return errors.Join(errs...)
}

// Close refuses further records and flushes. If ctx ends first, it abandons what is left.
func (p *Producer) Close(ctx context.Context) error {
	for i := range p.lanes {
		l := &p.lanes[i]
		l.mu.Lock()
		l.closed = true
		l.mu.Unlock()
	}
	err := p.Flush(ctx)
	p.abandon(ErrClosed)
	return err
}
