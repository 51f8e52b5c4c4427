package cli

import (
	"errors"
	"sync"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/record"
)

// A batch is full at batchBytes of request body. With one more record of the largest size, it still fits in a request.
const (
	batchBytes = 2 << 20
	// recordOverhead is about what a record's field names and timestamp add to a request.
	recordOverhead = 64
)

var errQueueClosed = errors.New("no more records are taken")

// batch is the records of one request, and the lines on which the first and the last began.
type batch struct {
	records             []brock.RecordInput
	firstLine, lastLine int
	arena               []byte
	bytes               int
}

func (b *batch) add(in *record.Input, line int) {
	out := brock.RecordInput{Key: b.keep(in.Key), BinaryKey: in.KeyBinary}
	switch in.Kind {
	case record.JSON:
		out.Value = b.keep(in.Value)
	case record.Binary:
		out.Bytes = append([]byte{}, in.Value...)
	case record.Tombstone:
		out.Tombstone = true
	}
	for _, h := range in.Headers {
		out.Headers = append(out.Headers, brock.Header{Name: string(h.Name), Value: string(h.Value)})
	}
	if in.TimestampMs != record.NoTimestamp {
		// The extra nanosecond, which is not sent, keeps 0001-01-01 from being the zero Time, which means "now".
		out.Timestamp = time.UnixMilli(in.TimestampMs).Add(1)
	}
	if in.Partition != record.AnyPartition {
		out.Partition = new(in.Partition)
	}
	if len(b.records) == 0 {
		b.firstLine = line
	}
	b.records, b.lastLine = append(b.records, out), line
	b.bytes += in.Size() + recordOverhead*(1+len(in.Headers))
}

// keep copies data, and keeps nil apart from empty. When the arena grows, earlier copies stay where they are.
func (b *batch) keep(data []byte) []byte {
	if len(data) == 0 {
		return data[:0:0]
	}
	b.arena = append(b.arena, data...)
	return b.arena[len(b.arena)-len(data):]
}

// queue passes records from the goroutine that parses to the one that sends. One batch fills while
// another is sent, and the sender takes whatever there is: a slow pipe's records leave at once, and a file's in full batches.
type queue struct {
	mu      sync.Mutex
	changed sync.Cond
	filling *batch
	closed  bool
	// cause is why the queue was closed, or nil at the input's end.
	cause error
	about aboutInput
}

// aboutInput is what the parser has learned so far.
type aboutInput struct {
	Format   ingest.Format `json:"format,omitempty"`
	Skipped  int64         `json:"skipped"`
	Warnings []string      `json:"warnings"`
}

func newQueue() *queue {
	q := &queue{filling: &batch{}, about: aboutInput{Warnings: []string{}}}
	q.changed.L = &q.mu
	return q
}

// add copies the parser's last record into the queue, and waits while that is full.
func (q *queue) add(in *record.Input, parser *ingest.Reader) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.filling.bytes >= batchBytes && !q.closed {
		q.changed.Wait()
	}
	if q.closed {
		return errQueueClosed
	}
	if q.filling.add(in, parser.Line()); len(q.filling.records) == 1 {
		// The sender may end while the parser waits for input, and cannot ask it then.
		q.about.Format, q.about.Warnings = parser.Format(), parser.Warnings()
		q.changed.Broadcast()
	}
	return nil
}

func (q *queue) skip() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.about.Skipped++
}

func (q *queue) describe(parser *ingest.Reader) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.about.Format, q.about.Warnings = parser.Format(), parser.Warnings()
}

// close refuses further records; those in the queue can still be taken. The first cause is kept.
func (q *queue) close(cause error) aboutInput {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.closed, q.cause = true, cause
		q.changed.Broadcast()
	}
	return q.about
}

// take waits for records, and reuses spent for the next ones. At the end it returns nil and the cause.
func (q *queue) take(spent *batch) (*batch, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.filling.records) == 0 {
		if q.closed {
			return nil, q.cause
		}
		q.changed.Wait()
	}
	clear(spent.records)
	*spent = batch{records: spent.records[:0], arena: spent.arena[:0]}
	taken := q.filling
	q.filling = spent
	q.changed.Broadcast()
	return taken, nil
}
