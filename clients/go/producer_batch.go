package brock

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
)

const bodyStart, bodyEnd = `{"records":[`, `]}`

// batch is records that a producer sends in one request, or in several if that is refused.
type batch struct {
	*buffers
	// wantsPlaces says that some record has a callback.
	wantsPlaces bool
	// inUse says that the HTTP transport may still be reading body, as it may after a failed attempt.
	inUse bool
	// taken is closed when the batch stops filling, and done when it has its result.
	taken, done chan struct{}
}

// buffers is the part of a batch that later batches reuse.
type buffers struct {
	// body is bodyStart and then each record's JSON, followed by a comma.
	body    []byte
	records []queuedRecord
}

type queuedRecord struct {
	// start is where the record begins in the batch's body.
	start int
	done  func(RecordPlace, error)
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func newBatch() *batch {
	spare := spareBuffers.Get().(*buffers)
	spare.body = append(spare.body[:0], bodyStart...)
	spare.records = spare.records[:0]
	return &batch{buffers: spare, taken: make(chan struct{}), done: make(chan struct{})}
}

func (b *batch) add(r *RecordInput, done func(RecordPlace, error)) {
	b.records = append(b.records, queuedRecord{start: len(b.body), done: done})
	b.wantsPlaces = b.wantsPlaces || done != nil
	b.body = append(r.appendMembers(append(b.body, '{')), ',')
}

// request returns the body that stores records[from:to].
func (b *batch) request(from, to int) []byte {
	body := b.body
	end := len(body) - 1
	if to < len(b.records) {
		end = b.records[to].start - 1
	}
	if from == 0 && to == len(b.records) {
		// In place, over the last comma, which no part's body includes.
		return append(body[:end], bodyEnd...)
	}
	return slices.Concat([]byte(bodyStart), body[b.records[from].start:end], []byte(bodyEnd))
}

func (b *batch) release() {
	if !b.inUse {
		clear(b.records)
		spareBuffers.Put(b.buffers)
	}
}

// store gives each of records[from:to] its result, and reports whether all are stored.
func (p *Producer) store(l *lane, b *batch, from, to int) bool {
	if p.ctx.Err() != nil {
		p.fail(l, b.records[from:to], context.Cause(p.ctx))
		return false
	}
	body := b.request(from, to)
	places, err := p.post(b, body, to-from)
	if err == nil {
		for i, r := range b.records[from:to] {
			if r.done != nil {
				r.done(places[i], nil)
			}
		}
		return true
	}
	if to-from == 1 || !p.worthHalving(err) {
		p.fail(l, b.records[from:to], err)
		return false
	}

	// A refused request stored nothing, so its halves can go under keys of their own.
	middle := (from + to) / 2
	firstStored := p.store(l, b, from, middle)
	secondStored := p.store(l, b, middle, to)
	if !firstStored || !secondStored {
		return false
	}
	// No record was at fault, so the request's size was. Later batches stay below it.
	p.batchBytes.Store(min(p.batchBytes.Load(), int64(len(body)/2)))
	return true
}

// worthHalving reports whether err refuses a request for its size or, with KeepGoing, for one of its records.
func (p *Producer) worthHalving(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	badRecord := e.Is(ErrPartitionNotFound) || e.Is(ErrSchemaViolation) || (e.Is(ErrInvalidRequest) && e.Status == http.StatusBadRequest)
	return e.Is(ErrTooLarge) || (p.keepGoing && badRecord)
}

func (p *Producer) fail(l *lane, records []queuedRecord, err error) {
	if errors.Is(err, ErrTooLarge) {
		p.limit.forget()
	}
	if !p.keepGoing {
		p.stop(err)
	}
	forFlush := !p.keepGoing
	for _, r := range records {
		if r.done == nil {
			forFlush = true
		} else {
			r.done(RecordPlace{}, err)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// An unknown outcome replaces a plain refusal, which would say that no failed record is stored.
	if forFlush && (l.err == nil || errors.Is(err, ErrOutcomeUnknown)) {
		l.err = err
	}
}

// post sends one request. It decodes the records' places only if some callback wants them.
func (p *Producer) post(b *batch, body []byte, count int) ([]RecordPlace, error) {
	k := produceCall(p.topic, body, ProduceOptions{})
	k.onFailure = func() { b.inUse = true }
	if !b.wantsPlaces {
		k.read = acknowledged
		return nil, p.client.send(p.sendCtx, k)
	}
	result, err := p.client.produce(p.sendCtx, k, count)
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
