package server

import (
	"crypto/sha256"
	"maps"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
	"github.com/zeebo/xxh3"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

const maxIdempotencyKey = 255

// Produce stores records in the partitions that they or their keys choose.
func (s *Server) Produce(c echo.Context, topic api.TopicName, params api.ProduceParams) error {
	rq := requestOf(c)
	if expected := orZero(params.ExpectedKeyOffset); expected < -1 {
		return problem.Invalid("expected_key_offset must be an offset, or -1 for a key that has no record, not %d", expected)
	}
	p, err := rq.readProduce(params.IdempotencyKey)
	if err != nil {
		return err
	}
	producer, err := rq.call.Producer(topic)
	if err != nil {
		return err
	}
	p.ExpectedKeyOffset = (*record.Offset)(params.ExpectedKeyOffset)
	return rq.produce(producer, p)
}

// ProducePartition stores records in one partition.
func (s *Server) ProducePartition(c echo.Context, topic api.TopicName, partition api.Partition, params api.ProducePartitionParams) error {
	rq := requestOf(c)
	if err := notNegative("expected_offset", params.ExpectedOffset); err != nil {
		return err
	}
	p, err := rq.readProduce(params.IdempotencyKey)
	if err != nil {
		return err
	}
	producer, err := rq.call.Producer(topic)
	if err != nil {
		return err
	}
	if _, err := producer.Topic().Partition(partition); err != nil {
		return err
	}
	for i := range p.Records {
		in := &p.Records[i]
		if in.Partition != record.AnyPartition && in.Partition != partition {
			return problem.Invalid("%s has partition %d, but the path names partition %d; leave one of them out", rq.parser.Name(i), in.Partition, partition)
		}
		in.Partition = partition
	}
	p.ExpectedOffset = (*record.Offset)(params.ExpectedOffset)
	return rq.produce(producer, p)
}

func (rq *request) readProduce(idempotencyKey *string) (p broker.Produce, err error) {
	mediaType := rq.mediaType()
	lines := isNDJSON(mediaType)
	if !lines && !isJSON(mediaType) {
		return p, problem.New(problem.UnsupportedMediaType,
			"Content-Type %.100q is not supported here; send application/json or application/x-ndjson, or POST plain data to /v1/topics/{topic}/ingest", mediaType)
	}
	body, err := rq.body()
	if err != nil {
		return p, err
	}
	p.Idempotency, err = rq.idempotency(idempotencyKey, body)
	if err != nil {
		return p, err
	}
	if lines {
		p.Records, err = rq.parser.Lines(body)
	} else {
		p.Records, err = rq.parser.Document(body)
	}
	return p, err
}

func (rq *request) produce(producer broker.Producer, p broker.Produce) error {
	if producer.Topic().Schema != "" {
		p.Name = rq.parser.Name
	}
	produced, err := producer.Produce(p)
	if err != nil {
		return rq.nameLine(producer.Topic(), p.Records, err)
	}
	rq.releaseBody()
	a := rq.newAnswer(typeJSON, int64((len(produced.Records)+1)*placedBytes))
	a.raw(`{"records":`)
	if err := a.places(produced.Records); err != nil {
		return err
	}
	a.raw(`,"duplicate":`)
	a.boolean(produced.Duplicate)
	a.raw("}\n")
	return a.finish()
}

// nameLine words the refusal of an NDJSON record again, with its line for its index.
func (rq *request) nameLine(topic *meta.Topic, records []record.Input, err error) error {
	if !isNDJSON(rq.mediaType()) {
		return err
	}
	for i := range records {
		refusal := topic.Check(&records[i], func() string { return rq.parser.Name(i) })
		if refusal != nil && problem.From(refusal).Code == problem.From(err).Code {
			return refusal
		}
	}
	return err
}

// idempotency identifies the request under the caller's key, which may be absent. Call it before
// the parser overwrites the body. The hash is stored, so how it is made can never change.
func (rq *request) idempotency(key *string, body []byte) (broker.Idempotency, error) {
	if key == nil {
		return broker.Idempotency{}, nil
	}
	if n := utf8.RuneCountInString(*key); n == 0 || n > maxIdempotencyKey {
		return broker.Idempotency{}, problem.Invalid("Idempotency-Key must have 1 to %d characters, not %d", maxIdempotencyKey, n)
	}
	// The body gets a fast hash. Only the same token can reuse the key, so a
	// collision made on purpose would mislead nobody but its maker.
	content := xxh3.Hash128(body).Bytes()
	text := make([]byte, 0, 512)
	text = append(text, content[:]...)
	text = append(text, rq.Request().URL.Path...)
	if rq.Request().URL.RawQuery != "" {
		query := maps.Clone(rq.QueryParams())
		delete(query, "access_token")
		if len(query) > 0 {
			text = append(text, '?')
			text = append(text, query.Encode()...)
		}
	}
	sum := sha256.Sum256(text)
	return broker.Idempotency{Key: *key, Request: [16]byte(sum[:])}, nil
}
