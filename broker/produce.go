package broker

import (
	"crypto/sha256"
	"fmt"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Idempotency makes a write safe to repeat. The zero value asks for no such protection.
type Idempotency struct {
	// Key is the client's name for the write. Each token has keys of its own.
	Key string
	// Request is a hash of the write, by which a repeat is told from another use of the key.
	Request [16]byte
}

// hashed returns nil if there is no key. The hash is stored, so how it is made can never change.
func (id Idempotency) hashed(p Principal) *cluster.Idempotency {
	if id.Key == "" {
		return nil
	}
	// No token's name holds a NUL, so no two pairs of name and key give the same bytes.
	text := make([]byte, 0, 512)
	text = append(text, p.tokenName()...)
	text = append(text, 0)
	text = append(text, id.Key...)
	sum := sha256.Sum256(text)
	return &cluster.Idempotency{Key: [16]byte(sum[:]), Request: id.Request}
}

// Produce is a request to store records.
type Produce struct {
	// Records may be changed, and are not kept.
	Records []record.Input
	// Name says where a record is in the request. If it is nil, the record is named by its index.
	Name        func(index int) string
	Idempotency Idempotency
	// ExpectedOffset, if set, must be the end of the one partition that the records name.
	ExpectedOffset *record.Offset
	// ExpectedKeyOffset, if set, must be where the newest record of the records' one key is, or -1 if it has none.
	ExpectedKeyOffset *record.Offset
}

// Producer is the right to store records in one topic, until its Call ends.
type Producer struct {
	call  *Call
	topic *meta.Topic
}

// Producer needs produce on the topic. It creates a missing one if the broker is set to,
// so check the form of a request first.
func (c *Call) Producer(topic string) (Producer, error) {
	t, err := c.allowedTopic(topic, ActionProduce)
	if c.broker.autoCreateTopics && problem.Is(err, problem.TopicNotFound) {
		t, _, _, err = c.broker.node.CreateTopic(c.ctx(), topic, meta.SettingsPatch{})
	}
	if err != nil {
		return Producer{}, err
	}
	return Producer{c, t}, nil
}

// Topic returns the topic's settings.
func (p Producer) Topic() *meta.Topic { return p.topic }

// Produce returns once the records are synced on a majority of their replicas.
func (p Producer) Produce(request Produce) (Produced, error) {
	c := p.call
	if err := p.checkSchema(request.Records, request.Name); err != nil {
		return Produced{}, err
	}
	if request.ExpectedKeyOffset != nil {
		if err := c.broker.node.RequireVersion(c.current, meta.VersionStrict, "expected_key_offset"); err != nil {
			return Produced{}, err
		}
	}
	return c.produce(cluster.Produce{
		Topic:             p.topic,
		Records:           request.Records,
		Idempotency:       request.Idempotency.hashed(c.principal),
		ExpectedOffset:    request.ExpectedOffset,
		ExpectedKeyOffset: request.ExpectedKeyOffset,
	})
}

// checkSchema refuses records if any does not meet the topic's schema.
func (p Producer) checkSchema(records []record.Input, name func(index int) string) error {
	if p.topic.Schema == "" {
		return nil
	}
	if name == nil {
		name = func(index int) string { return fmt.Sprintf("records[%d]", index) }
	}
	for i := range records {
		if err := p.call.schemas.Check(p.topic.Name, p.topic.Schema, &records[i].Record, func() string { return name(i) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) produce(write cluster.Produce) (Produced, error) {
	if err := c.prepareWrites(write); err != nil {
		return Produced{}, err
	}
	produced, err := c.broker.node.Produce(c.ctx(), write)
	if err == nil && !produced.Duplicate {
		c.broker.telemetry.Produced(write.Topic.Name, write.Records)
	}
	return produced, err
}

// prepareWrites adds trace headers, and then makes the call count for at least the stored form
// of the records, which can be a hundred times the request. It refuses what is too large to store.
func (c *Call) prepareWrites(writes ...cluster.Produce) error {
	if err := c.checkHeaderLists(writes); err != nil {
		return err
	}
	c.broker.telemetry.AddTraceHeaders(c.ctx(), writes...)
	var encodedBytes int64
	for _, write := range writes {
		encodedBytes += record.EncodedSize(write.Records)
	}
	if err := cluster.CheckEncodedSize(encodedBytes); err != nil {
		return err
	}
	return c.RequestMemory.GrowTo(encodedBytes)
}

// checkHeaderLists refuses headers that only header_list can hold, while some node could not read them.
func (c *Call) checkHeaderLists(writes []cluster.Produce) error {
	node := c.broker.node
	m := node.Metadata()
	if m.ClusterVersion() >= meta.VersionStrict {
		return nil
	}
	for _, write := range writes {
		for i := range write.Records {
			if !record.FitObject(write.Records[i].Headers) {
				return node.RequireVersion(m, meta.VersionStrict, "header_list")
			}
		}
	}
	return nil
}
