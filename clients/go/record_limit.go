package brock

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brocklog/brock/internal/record"
)

const (
	// smallRecordBytes is what a topic is taken to allow until it is asked, so that most producers never ask.
	smallRecordBytes = 8 << 10
	// largestRecordBytes is the most that any topic allows.
	largestRecordBytes = 8 << 20
)

// recordLimit refuses a record that its topic would refuse for its size, before it can fail a batch.
type recordLimit struct {
	client *Client
	topic  string
	// allowedBytes is the size up to which a record passes without a look at the topic's settings.
	allowedBytes atomic.Int64
}

func (l *recordLimit) check(ctx context.Context, r RecordInput) error {
	if len(r.Key) > record.MaxKeyBytes {
		return clientError(ErrTooLarge, nil, "the key is %d bytes; the limit is %d", len(r.Key), record.MaxKeyBytes)
	}
	if headers := max(len(r.Headers), len(r.HeaderList)); headers > record.MaxHeaders {
		return clientError(ErrTooLarge, nil, "the record has %d headers; the limit is %d", headers, record.MaxHeaders)
	}
	if r.sizeBytes() <= l.allowedBytes.Load() {
		return nil
	}
	if r.Value != nil {
		// The server drops whitespace between tokens before it measures.
		value := jsontext.Value(slices.Clone(r.Value))
		_ = value.Compact() // The value has been checked.
		r.Value = []byte(value)
	}
	size := r.sizeBytes()
	if size <= l.allowedBytes.Load() {
		return nil
	}
	// The topic is asked before each refusal, since its limit may have been raised.
	allowed, err := l.lookUp(ctx)
	if err != nil {
		return err
	}
	l.allowedBytes.Store(allowed)
	if size > allowed {
		return clientError(ErrTooLarge, nil, "the record is %d bytes, over the max_record_bytes of topic %s, %d; make it smaller, or raise that setting",
			size, l.topic, allowed)
	}
	return nil
}

func (l *recordLimit) lookUp(ctx context.Context) (int64, error) {
	topic, err := l.client.Topic(ctx, l.topic)
	if retriable(err) || ctx.Err() != nil {
		return 0, cmp.Or(err, ctx.Err())
	}
	if err != nil || topic.MaxRecordBytes == 0 {
		// The first write may create the topic, or a proxy may pass only writes. The server is the judge then.
		return largestRecordBytes, nil
	}
	return topic.MaxRecordBytes, nil
}

// forget makes the next record ask the topic again.
func (l *recordLimit) forget() { l.allowedBytes.Store(0) }
