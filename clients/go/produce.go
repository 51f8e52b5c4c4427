package brock

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// ProduceOptions adjusts [Client.ProduceWith].
type ProduceOptions struct {
	// IdempotencyKey defaults to a random one, which covers the client's own retries.
	// Give your own to cover yours too.
	IdempotencyKey string
	// Partition, if set, takes all the records.
	Partition *int
	// ExpectedOffset, which needs Partition, stores them only if the partition ends there.
	ExpectedOffset *int64
	// ExpectedKeyOffset stores records of one key only if that key's newest record is at this offset, or with -1 if it has none.
	// Otherwise the error is [ErrKeyConflict], and has KeyOffset. The topic needs IndexKeys or Compact.
	ExpectedKeyOffset *int64
}

// Produce stores records in one request, and returns once they are durable. Retries store no duplicates.
// For a stream of records, a [Producer] is faster.
func (c *Client) Produce(ctx context.Context, topic string, records ...RecordInput) (*ProduceResult, error) {
	return c.ProduceWith(ctx, topic, records, ProduceOptions{})
}

// ProduceWith is [Client.Produce] with options.
func (c *Client) ProduceWith(ctx context.Context, topic string, records []RecordInput, o ProduceOptions) (*ProduceResult, error) {
	body, err := appendRecords(append(make([]byte, 0, bodySize(records)), `{"records":`...), records)
	if err != nil {
		return nil, err
	}
	return c.produce(ctx, produceCall(topic, append(body, '}'), o), len(records))
}

func (c *Client) produce(ctx context.Context, k call, count int) (*ProduceResult, error) {
	result, err := answer[ProduceResult](ctx, c, k)
	if err == nil && len(result.Records) != count {
		return nil, clientError(ErrOutcomeUnknown, nil, "the server placed %d of %d records; check the URL and any proxy", len(result.Records), count)
	}
	return result, err
}

// bodySize is about what records take as JSON. Growing a large body by appending would copy it five times over.
func bodySize(records []RecordInput) int {
	const punctuationAndTime = 80
	size := punctuationAndTime
	for i := range records {
		size += punctuationAndTime + len(records[i].Key) + len(records[i].Value) + len(records[i].Bytes)*4/3
	}
	return size
}

func produceCall(topic string, body []byte, o ProduceOptions) call {
	var k call
	switch key := keyOrRandom(o.IdempotencyKey); {
	case o.Partition != nil && o.ExpectedKeyOffset != nil:
		k.err = clientError(ErrInvalidRequest, nil, "ExpectedKeyOffset takes no Partition, since the key chooses it")
	case o.Partition != nil:
		params := &api.ProducePartitionParams{IdempotencyKey: key, ExpectedOffset: o.ExpectedOffset}
		k = request(api.NewProducePartitionRequestWithBody(root, topic, *o.Partition, params, jsonType, bytes.NewReader(body)))
	case o.ExpectedOffset != nil:
		k.err = clientError(ErrInvalidRequest, nil, "ExpectedOffset needs a Partition")
	default:
		params := &api.ProduceParams{IdempotencyKey: key, ExpectedKeyOffset: o.ExpectedKeyOffset}
		k = request(api.NewProduceRequestWithBody(root, topic, params, jsonType, bytes.NewReader(body)))
	}
	return k.naming(topic).with(keyedWrite)
}

// jsonBody encodes a model that does not convert to the request builder's own type.
func jsonBody(model any) *bytes.Reader {
	body, _ := json.Marshal(model) // Models hold only strings, integers and booleans.
	return bytes.NewReader(body)
}

func keyOrRandom(key string) *string {
	if key == "" {
		key = rand.Text()
	}
	return &key
}

// Ingest stores plain data, such as a CSV file, of up to 16 MiB. Without an IdempotencyKey in params it takes a random one.
func (c *Client) Ingest(ctx context.Context, topic, contentType string, data []byte, params IngestParams) (*IngestResult, error) {
	if params.IdempotencyKey == nil {
		params.IdempotencyKey = keyOrRandom("")
	}
	k := request(api.NewIngestRequestWithBody(root, topic, (*api.IngestParams)(&params), contentType, bytes.NewReader(data)))
	return answer[IngestResult](ctx, c, k.naming(topic).with(keyedWrite))
}

// TopicRecords is one topic's part of a transaction.
type TopicRecords struct {
	Topic   string
	Records []RecordInput
}

// Transaction is records for several topics and, optionally, the commit of one poll.
type Transaction struct {
	Produce []TopicRecords
	Commit  *TransactionCommit
	// IdempotencyKey defaults to a random one.
	IdempotencyKey string
}

// Transact makes all of tx durable, or none of it. [Consumer.Transform] runs it in a loop.
func (c *Client) Transact(ctx context.Context, tx Transaction) (*TransactionResult, error) {
	const roomForCommit = 1 << 10
	size := roomForCommit
	for _, part := range tx.Produce {
		size += len(part.Topic) + bodySize(part.Records)
	}
	body := append(make([]byte, 0, size), `{"produce":[`...)
	for i, part := range tx.Produce {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(appendString(append(body, `{"topic":`...), part.Topic), `,"records":`...)
		var err error
		if body, err = appendRecords(body, part.Records); err != nil {
			return nil, fmt.Errorf("produce[%d].%w", i, err)
		}
		body = append(body, '}')
	}
	commit, err := json.Marshal(tx.Commit)
	if err != nil {
		return nil, err
	}
	body = fmt.Appendf(body, `],"commit":%s}`, commit)
	params := &api.TransactParams{IdempotencyKey: keyOrRandom(tx.IdempotencyKey)}
	k := request(api.NewTransactRequestWithBody(root, params, jsonType, bytes.NewReader(body)))
	return answer[TransactionResult](ctx, c, k.with(keyedWrite))
}
