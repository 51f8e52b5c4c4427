package cluster

import (
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// The operations of cluster version 1 share one layout for requests and one for answers, in which each uses some
// of the fields. Those layouts stay for as long as a cluster can be upgraded from that version. Only this file knows them.

type v1Request struct {
	log      meta.LogName
	from, to record.Offset
	argument int64
	budget   Budget
	data     []byte
	share    partition.Share
	fence    int
	// completing and receipt are sent only if keepMs is above 0.
	keepMs     int64
	completing bool
	receipt    engine.Receipt
}

type v1Answer struct {
	err       error
	hint      meta.NodeID
	offset    record.Offset
	number    int64
	duplicate bool
	bounds    bounds
	inSync    []meta.NodeID
	chunk     engine.Chunk
	bytes     []byte
}

// direction says which way a form copies.
type direction bool

const (
	toWire   direction = true
	fromWire direction = false
)

func carry[T any](d direction, typed, field *T) {
	if d == toWire {
		*field = *typed
	} else {
		*typed = *field
	}
}

func carryNumber[T ~int | ~int64 | ~uint64](d direction, typed *T, field *int64) {
	if d == toWire {
		*field = int64(*typed)
	} else {
		*typed = T(*field)
	}
}

// v1Form is a codec that pairs an operation's fields with those of the shared layouts.
type v1Form[Q, A any] struct {
	request func(direction, *Q, *v1Request)
	answer  func(direction, *A, *v1Answer)
}

var (
	appendForm = v1Form[partition.Append, partition.Result]{func(d direction, a *partition.Append, q *v1Request) {
		carry(d, &a.Share, &q.share)
		carry(d, &a.ExpectedOffset, &q.from)
		carry(d, &a.Completing, &q.completing)
		carryIdempotency(d, &a.Idempotency, q)
	}, carryResult}

	rollForwardForm = v1Form[partition.RollForward, partition.Result]{func(d direction, f *partition.RollForward, q *v1Request) {
		if d == toWire {
			q.from = partition.NoOffset
			q.keepMs = partition.RollForwardMemory.Milliseconds()
			q.receipt = f.Receipt()
		}
		carry(d, &f.Share, &q.share)
		carry(d, &f.Source, &q.receipt.Transaction.Source)
		carry(d, &f.Index, &q.receipt.Transaction.Index)
	}, carryResult}

	lookUpForm = v1Form[partition.LookUp, partition.Result]{func(d direction, u *partition.LookUp, q *v1Request) {
		carry(d, &u.Fence, &q.fence)
		carryIdempotency(d, &u.Idempotency, q)
	}, carryResult}

	trimForm = v1Form[partition.Trim, partition.Result]{
		func(d direction, t *partition.Trim, q *v1Request) { carry(d, &t.Before, &q.from) },
		carryResult,
	}

	changeForm = v1Form[changeRequest, changeAnswer]{
		func(d direction, c *changeRequest, q *v1Request) { carry(d, &c.entry, &q.data) },
		func(d direction, c *changeAnswer, a *v1Answer) { carryNumber(d, &c.version, &a.number) },
	}

	boundsForm = v1Form[none, bounds]{
		carryNothing[v1Request],
		func(d direction, b *bounds, a *v1Answer) {
			carry(d, b, &a.bounds)
			// These are zero until a transaction has touched the partition.
			carry(d, &b.heldBack, &a.offset)
			carryNumber(d, &b.unreadable, &a.number)
			carry(d, &b.transactional, &a.duplicate)
		},
	}

	offsetAtForm = v1Form[offsetAtRequest, offsetAtAnswer]{
		func(d direction, o *offsetAtRequest, q *v1Request) { carry(d, &o.timeMs, &q.argument) },
		func(d direction, o *offsetAtAnswer, a *v1Answer) {
			carry(d, &o.bounds, &a.bounds)
			carry(d, &o.offset, &a.offset)
		},
	}

	latestForm = v1Form[latestRequest, readAnswer]{
		func(d direction, l *latestRequest, q *v1Request) { carry(d, &l.key, &q.data) },
		carryRead,
	}

	describeForm = v1Form[none, description]{carryNothing[v1Request], func(d direction, s *description, a *v1Answer) {
		carry(d, &s.bounds, &a.bounds)
		carry(d, &s.sizeBytes, &a.number)
		carry(d, &s.inSync, &a.inSync)
	}}

	storedAtForm = v1Form[fromOffset, storedAtAnswer]{carryFrom, func(d direction, s *storedAtAnswer, a *v1Answer) {
		carry(d, &s.bounds, &a.bounds)
		carry(d, &s.storedAtMs, &a.number)
	}}

	awaitForm = v1Form[fromOffset, none]{carryFrom, carryNothing[v1Answer]}

	readForm = v1Form[readRequest, readAnswer]{func(d direction, r *readRequest, q *v1Request) {
		carry(d, &r.from, &q.from)
		carry(d, &r.to, &q.to)
		carry(d, &r.budget, &q.budget)
		carryNumber(d, &r.erasure, &q.argument)
	}, carryRead}

	exportForm = v1Form[sessionID, exportBytes]{
		func(d direction, id *sessionID, q *v1Request) { carryNumber(d, id, &q.argument) },
		func(d direction, b *exportBytes, a *v1Answer) { carry(d, (*[]byte)(b), &a.bytes) },
	}
)

func carryNothing[T any](direction, *none, *T) {}

func carryFrom(d direction, f *fromOffset, q *v1Request) { carry(d, &f.from, &q.from) }

func carryIdempotency(d direction, id *partition.Idempotency, q *v1Request) {
	carry(d, &id.KeepMs, &q.keepMs)
	carry(d, &id.Key, &q.receipt.Key)
	carry(d, &id.Request, &q.receipt.Request)
	carry(d, &id.Partitions, &q.receipt.Partitions)
}

func carryResult(d direction, r *partition.Result, a *v1Answer) {
	carry(d, &r.Offset, &a.offset)
	carry(d, &r.Duplicate, &a.duplicate)
	carryNumber(d, &r.SplitAmong, &a.number)
}

func carryRead(d direction, r *readAnswer, a *v1Answer) {
	carry(d, &r.bounds, &a.bounds)
	carry(d, &r.chunk, &a.chunk)
}

// fieldBytes is about what a request or an answer takes besides its records.
const fieldBytes = 96

func (f v1Form[Q, A]) WriteRequests(w *wire.Writer, calls []*call[Q, A]) {
	requests := make([]v1Request, len(calls))
	size := 0
	for i, c := range calls {
		q := &requests[i]
		q.log = c.log
		f.request(toWire, &c.request, q)
		size += fieldBytes + len(q.data) + len(q.share.Run.Data)
	}
	w.B = slices.Grow(w.B, size)
	w.Len(len(requests))
	for i := range requests {
		requests[i].write(w)
	}
}

func (f v1Form[Q, A]) ReadRequests(r *wire.Reader) (calls []*call[Q, A]) {
	var q v1Request
	for left := r.Len(); left > 0 && r.Err() == nil; left-- {
		q = readV1Request(r)
		c := &call[Q, A]{log: q.log}
		f.request(fromWire, &c.request, &q)
		calls = append(calls, c)
	}
	return calls
}

func (f v1Form[Q, A]) WriteAnswers(w *wire.Writer, calls []*call[Q, A]) {
	answers := make([]v1Answer, len(calls))
	size := 0
	for i, c := range calls {
		a := &answers[i]
		a.err = c.err
		a.hint = c.hint
		f.answer(toWire, &c.answer, a)
		size += fieldBytes + len(a.bytes)
		for _, run := range a.chunk.Runs {
			size += 16 + len(run.Data)
		}
	}
	w.B = slices.Grow(w.B, size)
	for i := range answers {
		answers[i].write(w)
	}
}

func (f v1Form[Q, A]) ReadAnswers(r *wire.Reader, calls []*call[Q, A]) {
	var a v1Answer
	for _, c := range calls {
		a = readV1Answer(r)
		c.err = a.err
		c.hint = a.hint
		f.answer(fromWire, &c.answer, &a)
	}
}

func (q *v1Request) write(w *wire.Writer) {
	w.Uint(uint64(q.log))
	w.Int(int64(q.from))
	w.Int(int64(q.to))
	w.Int(q.argument)
	w.Int(int64(q.budget.Records))
	w.Int(q.budget.Bytes)
	w.Int(q.share.SizeBytes)
	w.Int(q.share.MaxTimestampMs)
	w.Int(int64(q.fence))
	w.Int(q.keepMs)
	w.Bytes(q.data)
	q.share.Run.Write(w)
	if q.keepMs > 0 {
		w.Bool(q.completing)
		q.receipt.Write(w)
	}
}

func readV1Request(r *wire.Reader) (q v1Request) {
	q.log = meta.LogName(r.Uint())
	q.from = record.Offset(r.Int())
	q.to = record.Offset(r.Int())
	q.argument = r.Int()
	q.budget.Records = int(r.Int())
	q.budget.Bytes = r.Int()
	q.share.SizeBytes = r.Int()
	q.share.MaxTimestampMs = r.Int()
	q.fence = int(r.Int())
	q.keepMs = r.Int()
	q.data = r.Bytes()
	q.share.Run = record.ReadRun(r)
	if q.keepMs > 0 {
		q.completing = r.Bool()
		q.receipt = engine.ReadReceipt(r)
	}
	return q
}

func (a *v1Answer) write(w *wire.Writer) {
	writeError(w, a.err)
	w.Int(int64(a.hint))
	w.Int(int64(a.offset))
	w.Int(a.number)
	w.Int(int64(a.bounds.start))
	w.Int(int64(a.bounds.end))
	w.Int(int64(a.chunk.Count))
	w.Int(a.chunk.SizeBytes)
	w.Int(int64(a.chunk.Next))
	w.Bool(a.duplicate)
	w.Bool(a.bounds.lost)
	w.Bytes(a.bytes)
	w.Len(len(a.inSync))
	for _, node := range a.inSync {
		w.Uint(uint64(node))
	}
	w.Len(len(a.chunk.Runs))
	for _, run := range a.chunk.Runs {
		run.Write(w)
	}
}

func readV1Answer(r *wire.Reader) (a v1Answer) {
	a.err = readError(r)
	a.hint = meta.NodeID(r.Int())
	a.offset = record.Offset(r.Int())
	a.number = r.Int()
	a.bounds.start = record.Offset(r.Int())
	a.bounds.end = record.Offset(r.Int())
	a.chunk.Count = int(r.Int())
	a.chunk.SizeBytes = r.Int()
	a.chunk.Next = record.Offset(r.Int())
	a.duplicate = r.Bool()
	a.bounds.lost = r.Bool()
	a.bytes = r.Bytes()
	for range r.Len() {
		a.inSync = append(a.inSync, meta.NodeID(r.Uint()))
	}
	for range r.Len() {
		a.chunk.Runs = append(a.chunk.Runs, record.ReadRun(r))
	}
	return a
}
