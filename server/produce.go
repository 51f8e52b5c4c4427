package server

import (
	"crypto/sha256"
	"maps"
	"strconv"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
	"github.com/zeebo/xxh3"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

const maxIdempotencyKey = 255

// Produce stores records in the partitions that they or their keys choose.
func (s *Server) Produce(c echo.Context, topic api.TopicName, params api.ProduceParams) error {
	rq := requestOf(c)
	p, err := rq.readProduce(topic, params.IdempotencyKey)
	if err != nil {
		return err
	}
	return rq.produce(p)
}

// ProducePartition stores records in one partition.
func (s *Server) ProducePartition(c echo.Context, topic api.TopicName, partition api.Partition, params api.ProducePartitionParams) error {
	rq := requestOf(c)
	if err := notNegative("expected_offset", params.ExpectedOffset); err != nil {
		return err
	}
	p, err := rq.readProduce(topic, params.IdempotencyKey)
	if err != nil {
		return err
	}
	if _, err := p.Topic.Partition(partition); err != nil {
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
	return rq.produce(p)
}

func (rq *request) readProduce(topic string, idempotencyKey *string) (p cluster.Produce, err error) {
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
	if p.Idempotency, err = rq.idempotency(idempotencyKey, body); err != nil {
		return p, err
	}
	if lines {
		p.Records, err = rq.parser.Lines(body)
	} else {
		p.Records, err = rq.parser.Document(body)
	}
	if err != nil {
		return p, err
	}
	p.Topic, err = rq.topicToProduce(topic)
	return p, err
}

func isNDJSON(mediaType string) bool {
	return mediaType == "application/x-ndjson" || mediaType == "application/ndjson" || mediaType == "application/jsonl"
}

// topicToProduce is topic, but creates a missing one if the server is set to.
func (rq *request) topicToProduce(name string) (*cluster.Topic, error) {
	t, err := rq.topic(name)
	if err != nil && rq.server.cfg.AutoCreateTopics && problem.Is(err, problem.TopicNotFound) {
		t, _, _, err = rq.server.node.CreateTopic(rq.ctx(), name, cluster.SettingsPatch{})
	}
	return t, err
}

func (rq *request) produce(p cluster.Produce) error {
	produced, err := rq.store(p)
	if err != nil {
		return rq.nameLine(p, err)
	}
	rq.releaseBody()
	a := rq.newAnswer(typeJSON, int64((len(produced.Records)+1)*placedBytes))
	a.b = append(a.b, `{"records":`...)
	if err := a.places(produced.Records); err != nil {
		return err
	}
	a.b = append(strconv.AppendBool(append(a.b, `,"duplicate":`...), produced.Duplicate), "}\n"...)
	return a.finish()
}

// nameLine words the refusal of an NDJSON record again, with its line for its index.
func (rq *request) nameLine(p cluster.Produce, err error) error {
	if !isNDJSON(rq.mediaType()) {
		return err
	}
	for i := range p.Records {
		refusal := p.Topic.Check(&p.Records[i], func() string { return rq.parser.Name(i) })
		if refusal != nil && problem.From(refusal).Code == problem.From(err).Code {
			return refusal
		}
	}
	return err
}

// idempotency identifies the request under the caller's key, or returns nil if
// there is no key. Call it before the parser overwrites the body. The hashes are
// stored, so how they are made can never change.
func (rq *request) idempotency(key *string, body []byte) (*cluster.Idempotency, error) {
	if key == nil {
		return nil, nil
	}
	if n := utf8.RuneCountInString(*key); n == 0 || n > maxIdempotencyKey {
		return nil, problem.Invalid("Idempotency-Key must have 1 to %d characters, not %d", maxIdempotencyKey, n)
	}
	var id cluster.Idempotency
	scratch := make([]byte, 0, 512)
	// No token name holds a NUL, so no two pairs give the same bytes.
	sum := sha256.Sum256(append(append(append(scratch, rq.token...), 0), *key...))
	copy(id.Key[:], sum[:])

	// The body gets a fast hash. Only the same token can reuse the key, so a
	// collision made on purpose would mislead nobody but its maker.
	content := xxh3.Hash128(body).Bytes()
	request := append(append(scratch, content[:]...), rq.Request().URL.Path...)
	if rq.Request().URL.RawQuery != "" {
		query := maps.Clone(rq.QueryParams())
		delete(query, "access_token")
		if len(query) > 0 {
			request = append(append(request, '?'), query.Encode()...)
		}
	}
	sum = sha256.Sum256(request)
	copy(id.Request[:], sum[:])
	return &id, nil
}
