package cli

import (
	"errors"
	"sync"

	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/record"
)

var errQueueClosed = errors.New("no more records are taken")

// queue passes records from the goroutine that parses to the one that sends. One batch fills while
// another is sent, and the sender takes whatever there is: a slow pipe's records leave at once, and a file's in full batches.
type queue struct {
	mu      sync.Mutex
	changed sync.Cond
	filling *batch
	// maxBytes bounds filling, unless it has only one record.
	maxBytes int
	closed   bool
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

func newQueue(maxBytes int) *queue {
	q := &queue{filling: &batch{}, maxBytes: maxBytes, about: aboutInput{Warnings: []string{}}}
	q.changed.L = &q.mu
	return q
}

// add copies the parser's last record into the queue, and waits while that is full.
func (q *queue) add(in *record.Input, parser *ingest.Reader) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	size := requestBytes(in)
	for len(q.filling.records) > 0 && q.filling.bytes+size > q.maxBytes && !q.closed {
		q.changed.Wait()
	}
	if q.closed {
		return errQueueClosed
	}
	q.filling.add(in, origin{line: parser.Line(), bytes: size})
	if len(q.filling.records) == 1 {
		// The sender may end while the parser waits for input, and cannot ask it then.
		q.about.Format, q.about.Warnings = parser.Format(), parser.Warnings()
		q.changed.Broadcast()
	}
	return nil
}

func (q *queue) shrink(maxBytes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.maxBytes = maxBytes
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
	*spent = batch{records: spent.records[:0], origins: spent.origins[:0], arena: spent.arena[:0]}
	taken := q.filling
	q.filling = spent
	q.changed.Broadcast()
	return taken, nil
}
