package brock

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// ErrClosed is returned by a [Producer] or [Consumer] after its Close.
var ErrClosed = errors.New("brock: closed")

// ProducerOptions adjusts a [Producer].
type ProducerOptions struct {
	// BatchBytes is the request size at which Send waits. The default is 1 MiB, and the most is 4 MiB.
	BatchBytes int
	// Concurrency is how many requests may be under way at once. The default, 1, keeps all records in
	// the order of their Sends. More keeps only each key's order, and that of keyless records that name
	// the same Partition.
	Concurrency int
}

// Producer stores a stream of records in one topic. It is safe for concurrent use.
//
// A record leaves at once if no request is under way, and otherwise joins the next batch, so batches
// grow with the load. Each is retried under one Idempotency-Key. Memory stays at about two batches
// for each concurrent request.
//
// A batch that fails for good stops the producer: later records fail with the same error, so that
// none is stored ahead of a lost one of the same key. Make a new producer to go on.
type Producer struct {
	client     *Client
	topic      string
	batchBytes int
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
	// err is the first batch's failure.
	err error
}

type batch struct {
	body      *[]byte
	count     int
	callbacks []callback
	// taken is closed when the batch stops filling, and done when it has its result.
	taken, done chan struct{}
}

type callback struct {
	index int
	fn    func(RecordPlace, error)
}

var bodies = sync.Pool{New: func() any { return new([]byte) }}

// Producer returns a producer for a topic. Close it to learn whether everything was stored.
func (c *Client) Producer(topic string, o ProducerOptions) *Producer {
	if o.BatchBytes <= 0 {
		o.BatchBytes = 1 << 20
	}
	p := &Producer{
		client: c, topic: topic, batchBytes: min(o.BatchBytes, 4<<20),
		seed: maphash.MakeSeed(), lanes: make([]lane, max(o.Concurrency, 1)),
	}
	p.sendCtx, p.abandon = context.WithCancelCause(context.Background())
	p.ctx, p.stop = context.WithCancelCause(p.sendCtx)
	return p
}

// Send copies r into a batch, and waits only while that batch is full. The record is durable once
// Flush or Close has returned nil. A malformed record is refused here, and does not stop the producer.
func (p *Producer) Send(ctx context.Context, r RecordInput) error { return p.SendFunc(ctx, r, nil) }

// SendFunc is Send with a callback, which gets the record's place or its error unless SendFunc itself
// fails. Callbacks hold up the next request, so they must be quick and must not call the producer.
func (p *Producer) SendFunc(ctx context.Context, r RecordInput, done func(RecordPlace, error)) error {
	if err := r.check(); err != nil {
		return clientError(ErrInvalidRequest, nil, "%v", err)
	}
	l := p.laneOf(&r)
	l.mu.Lock()
	for l.filling != nil && len(*l.filling.body) >= p.batchBytes {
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
		return context.Cause(p.ctx)
	}
	if l.closed {
		return ErrClosed
	}
	if l.filling == nil {
		l.filling = newBatch()
	}
	b := l.filling
	*b.body = append(r.appendMembers(append(*b.body, '{')), ',')
	if done != nil {
		b.callbacks = append(b.callbacks, callback{b.count, done})
	}
	b.count++
	if l.sending == nil {
		go p.drain(l, l.advance())
	}
	return nil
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

func newBatch() *batch {
	body := bodies.Get().(*[]byte)
	*body = append((*body)[:0], `{"records":[`...)
	return &batch{body: body, taken: make(chan struct{}), done: make(chan struct{})}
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
		places, err := p.store(b)
		if err != nil {
			p.stop(err)
		}
		for _, c := range b.callbacks {
			if err != nil {
				c.fn(RecordPlace{}, err)
			} else {
				c.fn(places[c.index], nil)
			}
		}
		l.mu.Lock()
		if l.err == nil {
			l.err = err
		}
		close(b.done)
		b = l.advance()
		l.mu.Unlock()
	}
}

func (p *Producer) store(b *batch) ([]RecordPlace, error) {
	if p.ctx.Err() != nil {
		return nil, context.Cause(p.ctx)
	}
	body := append((*b.body)[:len(*b.body)-1], "]}"...)
	k := produceCall(p.topic, body, ProduceOptions{})
	// After a failed attempt the HTTP transport may still be reading the body, so it cannot be reused.
	reusable := true
	k.onFailure = func() { reusable = false }
	defer func() {
		if reusable {
			bodies.Put(b.body)
		}
	}()
	if len(b.callbacks) == 0 {
		k.read = acknowledged
		return nil, p.client.send(p.sendCtx, k)
	}
	result, err := p.client.produce(p.sendCtx, k, b.count)
	if err != nil {
		return nil, err
	}
	return result.Records, nil
}

// acknowledged checks that an answer is Brock's, and not some other server's 200, without decoding its offsets.
func acknowledged(resp *http.Response) error {
	start, err := io.ReadAll(io.LimitReader(resp.Body, 256))
	if err != nil {
		return err
	}
	if !bytes.Contains(start, []byte(`"offset"`)) {
		return errors.New("the answer places no record; check the URL and any proxy")
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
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
