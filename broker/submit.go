package broker

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Sequence is a batch's place among those of an idempotent producer.
type Sequence = partition.Sequence

// The refusals of a batch that has a Sequence.
var (
	ErrOutOfSequence = partition.ErrOutOfSequence
	ErrStaleEpoch    = partition.ErrStaleEpoch
	ErrNoTransaction = partition.ErrNoTransaction
)

// Outcome is what became of a Share.
type Outcome = cluster.Outcome

// Share is records on their way to one partition, which this node must lead. They are encoded as they are added.
type Share struct {
	call      *Call
	partition meta.Partition
	encoded   cluster.Share
	// draft is the pooled buffer in which the records are encoded, if there is one.
	draft *memory.Buffer
	// producer is noProducer unless the share has a sequence.
	producer ProducerID
	sequence Sequence
	// transactional is nil unless the share is part of a transaction.
	transactional *partition.Transactional
	// hasStrayKey says that a key of a compacted topic is not where its partitioner would put it.
	hasStrayKey bool
}

// NewShare needs produce on the topic, which it never creates.
func (c *Call) NewShare(topic string, index int) (*Share, error) {
	t, err := c.allowedTopic(topic, ActionProduce)
	if err != nil {
		return nil, err
	}
	p, err := t.Partition(index)
	if err != nil {
		return nil, err
	}
	node := c.broker.node
	if err := node.RequireVersion(c.current, meta.VersionStrict, "Kafka's protocol"); err != nil {
		return nil, err
	}
	if err := node.CheckLeads(p); err != nil {
		return nil, err
	}
	return &Share{call: c, partition: p, producer: noProducer, encoded: cluster.Share{Partition: index, MaxTimestampMs: math.MinInt64}}, nil
}

// Topic returns the topic's settings.
func (s *Share) Topic() *meta.Topic { return s.partition.Topic }

// SetSequence makes the share safe to repeat.
func (s *Share) SetSequence(producer ProducerID, sequence Sequence) {
	s.producer = producer
	s.sequence = sequence
}

// SetTransaction makes a share that has a sequence part of its producer's open transaction. It needs transaction on the id.
func (s *Share) SetTransaction(transactionalID string) error {
	if err := s.call.Require(transactionalID, ActionTransaction); err != nil {
		return err
	}
	s.transactional = &partition.Transactional{Producer: int64(s.producer), IDHash: partition.HashTransactionalID(transactionalID)}
	return nil
}

// Reserve makes room for that many records, whose fields and their lengths take about that many bytes. Call it before Add.
func (s *Share) Reserve(records, bytes int) error {
	if records > record.MaxRequestRecords {
		return problem.New(problem.TooLarge, "one batch stores at most %d records, not %d; split it", record.MaxRequestRecords, records)
	}
	// A stored record holds its whole timestamp.
	const timestampBytes = 8
	size := bytes + records*timestampBytes
	if err := s.call.RequestMemory.Grow(int64(size)); err != nil {
		return err
	}
	if size < minDraftBytes || size > maxDraftBytes {
		s.encoded.Run.Data = make([]byte, 0, size)
		return nil
	}
	s.draft = memory.NewBuffer(size)
	s.encoded.Run.Data = s.draft.B
	return nil
}

// A share between these sizes is encoded in a pooled buffer, so that only its compressed form is allocated.
const (
	minDraftBytes = 4 << 10
	maxDraftBytes = 256 << 10
)

// finish gives the records the form in which they are stored.
func (s *Share) finish() {
	s.call.broker.node.Compress(&s.encoded)
	run := &s.encoded.Run
	// The loop's queue counts a share by its length, so one that has shrunk must let go of its buffer too.
	if s.draft != nil || record.BeginsWithBlock(run.Data) {
		run.Data = bytes.Clone(run.Data)
	}
	if s.draft != nil {
		s.draft.Free()
		s.draft = nil
	}
}

// Add copies a record, unless the topic cannot take it. A compacted topic takes a key in any partition, unless it has index_keys.
func (s *Share) Add(in *record.Input) error {
	t := s.partition.Topic
	in.Partition = record.AnyPartition
	if err := t.Check(in, func() string { return "a record" }); err != nil {
		return err
	}
	if t.Keyed() && !t.StrayKeys {
		home := t.Partitioner.Partition(in.Key, t.Partitions)
		if home != s.partition.Index && t.IndexKeys {
			return problem.Invalid("a record was sent to partition %d, but its key belongs in partition %d of topic %s, which has index_keys; "+
				"set the producer's partitioner to %s", s.partition.Index, home, t.Name, t.Partitioner)
		}
		s.hasStrayKey = s.hasStrayKey || home != s.partition.Index
	}
	name := func() string { return fmt.Sprintf("record %d of the batch", s.encoded.Run.Count) }
	if err := s.call.schemas.Check(t.Name, t.Schema, &in.Record, name); err != nil {
		return err
	}
	e := &s.encoded
	e.Run.Data = record.Append(e.Run.Data, &in.Record, 0)
	e.Run.Count++
	e.SizeBytes += int64(in.Size())
	e.MaxTimestampMs = max(e.MaxTimestampMs, in.TimestampMs)
	return nil
}

func (s *Share) command() partition.Command {
	if s.producer == noProducer {
		return &partition.Append{Share: s.encoded, ExpectedOffset: partition.NoOffset}
	}
	// Nodes' clocks may differ, so the edge of the partition's memory is taken to be an hour nearer.
	rememberedSinceMs := time.Now().Add(time.Hour - partition.ProducerMemory).UnixMilli()
	return &partition.SequencedAppend{
		Share:          s.encoded,
		Producer:       s.producer.hashed(s.call.principal),
		Sequence:       s.sequence,
		Transactional:  s.transactional,
		MayBeForgotten: s.producer.issuedAtMs() < rememberedSinceMs && s.Topic().ID.CreatedAtMs() < rememberedSinceMs,
	}
}

// Submission is shares that are being stored.
type Submission struct {
	call      *Call
	shares    []*Share
	submitted *cluster.Submitted
}

// Submit starts to store the call's shares, at most one for each partition, and does not wait. They
// take effect after all that were submitted before, each by itself. After an error, none is stored.
func (c *Call) Submit(shares []*Share) (Submission, error) {
	node := c.broker.node
	commands := make([]cluster.Direct, len(shares))
	var encodedBytes int64
	for i, s := range shares {
		if s.hasStrayKey {
			if err := node.MarkStrayKeys(c.ctx(), s.Topic().ID); err != nil {
				return Submission{}, err
			}
		}
		s.finish()
		commands[i] = cluster.Direct{Partition: s.partition, Command: s.command()}
		encodedBytes += int64(cap(s.encoded.Run.Data))
	}
	// The shares are all that is left of the request.
	c.RequestMemory.Set(encodedBytes)
	submitted, err := node.Submit(c.ctx(), commands)
	return Submission{c, shares, submitted}, err
}

// Wait returns each share's outcome, once all are synced on a majority of their replicas or have failed.
func (s Submission) Wait() []Outcome {
	outcomes := s.submitted.Wait(s.call.ctx())
	for i, share := range s.shares {
		if outcomes[i].Err == nil && !outcomes[i].Duplicate {
			s.call.broker.telemetry.Stored(share.Topic().Name, share.encoded.Run.Count, share.encoded.SizeBytes)
		}
	}
	return outcomes
}
