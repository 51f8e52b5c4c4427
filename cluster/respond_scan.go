package cluster

import (
	"context"
	"runtime"
	"time"

	"github.com/brocklog/brock/cluster/filter"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

const (
	// A step of a scan is short, so that the scans of one node take turns.
	scanStepBytes = 16 << 20
	scanStepTime  = 20 * time.Millisecond
	// firstScanBytes is what a step may look at without a turn. That is all that a tail needs, or a read through an index.
	firstScanBytes = 256 << 10
	// scanRest is how long a scan steps aside after each write.
	scanRest = time.Millisecond
	// scanPatience is how long a step waits for its turn.
	scanPatience = 2 * time.Second
)

// scanRequest asks for the records of a range that pass a filter, as far as one step gets.
type scanRequest struct {
	readRequest
	filter filter.Filter
}

type scanAnswer struct {
	readAnswer
	scanned, scannedBytes int64
}

// newScanTurns bounds the steps that run at once, so that scans leave half of the processors to everything else.
func newScanTurns() chan struct{} { return make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)) }

func answerScan(s *responder, ctx context.Context, r *replica.Replica, c *call[scanRequest, scanAnswer]) error {
	q := &c.request
	c.answer.bounds = boundsOf(r)
	if c.answer.end < q.to || !s.hasErased(ctx, r, q.erasure) {
		return replica.ErrBehind
	}
	limits := filter.Limits{Records: q.budget.Records, Bytes: q.budget.Bytes, ScanBytes: firstScanBytes, Deadline: time.Now().Add(scanStepTime)}
	sieve, err := filter.NewSieve(q.filter, limits)
	if err != nil {
		return err
	}
	next, err := s.sift(r, sieve, q.from, q.to)
	if err == nil && next < q.to && !sieve.Full() {
		next, err = s.siftInTurn(ctx, r, sieve, limits, next, q.to)
	}
	if err != nil {
		c.answer.bounds = boundsOf(r) // the start may have moved during the scan
		return err
	}
	c.answer.chunk = engine.Chunk{Count: sieve.Kept.Count, SizeBytes: sieve.SizeBytes, Next: next}
	if sieve.Kept.Count > 0 {
		c.answer.chunk.Runs = []record.Run{sieve.Kept}
	}
	c.answer.scanned = sieve.Scanned
	c.answer.scannedBytes = sieve.ScannedBytes
	return nil
}

func (s *responder) siftInTurn(ctx context.Context, r *replica.Replica, sieve *filter.Sieve, limits filter.Limits, from, to record.Offset) (record.Offset, error) {
	select {
	case s.scanTurns <- struct{}{}:
	case <-ctx.Done():
		return from, nil
	case <-time.After(scanPatience):
		return from, nil // The step has come a little way, and its reader asks again.
	}
	defer func() { <-s.scanTurns }()
	limits.ScanBytes = scanStepBytes
	limits.Deadline = time.Now().Add(scanStepTime)
	limits.GiveWay = s.restAfterWrites()
	sieve.Allow(limits)
	return s.sift(r, sieve, from, to)
}

// restAfterWrites returns a function that rests if the node has written since its last call. A scan
// never blocks by itself, so the writes of a busy node would otherwise queue behind it for a processor.
func (s *responder) restAfterWrites() func() {
	seen := s.engine.Progress()
	return func() {
		if s.engine.Progress() == seen {
			runtime.Gosched()
			return
		}
		time.Sleep(scanRest)
		seen = s.engine.Progress()
	}
}

// sift passes [from, to) through the sieve until that stops, and returns where to go on.
func (s *responder) sift(r *replica.Replica, sieve *filter.Sieve, from, to record.Offset) (next record.Offset, err error) {
	err = s.host.ReadFiles(r.Log, func() (err error) {
		next, err = r.Store.Scan(from, to, sieve.Key(), sieve.Take)
		return err
	})
	if sieve.Err != nil {
		return from, problem.New(problem.DataCorrupt, "the records of %s after offset %d cannot be decoded", s.Metadata().Describe(r.Log), from)
	}
	if sieve.Cut {
		return sieve.Next, err
	}
	return next, err
}

func answerOffsetStoredAt(s *responder, _ context.Context, r *replica.Replica, c *call[offsetAtRequest, offsetAtAnswer]) error {
	c.answer.bounds = boundsOf(r)
	return s.host.ReadFiles(r.Log, func() error {
		offset, err := r.Store.OffsetStoredAt(c.request.timeMs)
		c.answer.offset = min(offset, c.answer.end)
		return err
	})
}

// scanForm is the form of a read, and then what a scan adds to each call.
type scanForm struct{}

func readsOf(calls []*call[scanRequest, scanAnswer]) []*call[readRequest, readAnswer] {
	reads := readOp.newCalls(len(calls))
	for i, c := range calls {
		*reads[i] = call[readRequest, readAnswer]{log: c.log, request: c.request.readRequest, answer: c.answer.readAnswer, err: c.err, hint: c.hint}
	}
	return reads
}

func (scanForm) WriteRequests(w *wire.Writer, calls []*call[scanRequest, scanAnswer]) {
	readForm.WriteRequests(w, readsOf(calls))
	for _, c := range calls {
		c.request.filter.Write(w)
	}
}

func (scanForm) ReadRequests(r *wire.Reader) (calls []*call[scanRequest, scanAnswer]) {
	for _, read := range readForm.ReadRequests(r) {
		calls = append(calls, &call[scanRequest, scanAnswer]{log: read.log, request: scanRequest{read.request, filter.Read(r)}})
	}
	return calls
}

func (scanForm) WriteAnswers(w *wire.Writer, calls []*call[scanRequest, scanAnswer]) {
	readForm.WriteAnswers(w, readsOf(calls))
	for _, c := range calls {
		w.Int(c.answer.scanned)
		w.Int(c.answer.scannedBytes)
	}
}

func (scanForm) ReadAnswers(r *wire.Reader, calls []*call[scanRequest, scanAnswer]) {
	reads := readsOf(calls)
	readForm.ReadAnswers(r, reads)
	for i, c := range calls {
		c.err = reads[i].err
		c.hint = reads[i].hint
		c.answer = scanAnswer{readAnswer: reads[i].answer, scanned: r.Int(), scannedBytes: r.Int()}
	}
}
