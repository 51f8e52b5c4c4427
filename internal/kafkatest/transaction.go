package kafkatest

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Init returns the request of a new producer for a transactional id.
func Init(id string, timeout time.Duration) *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{
		Version: 4, TransactionalID: &id, TransactionTimeoutMillis: int32(timeout.Milliseconds()), ProducerID: NoProducer, ProducerEpoch: -1,
	}
}

// Transactor makes the requests of one transactional producer.
type Transactor struct {
	ID       string
	Producer int64
	Epoch    int16

	sequences map[topicPartition]int32
}

type topicPartition struct {
	topic string
	index int
}

// NewTransactor returns the producer that the answer to Init names.
func NewTransactor(id string, answer *kmsg.InitProducerIDResponse) *Transactor {
	return &Transactor{id, answer.ProducerID, answer.ProducerEpoch, map[topicPartition]int32{}}
}

// AddPartitions begins a transaction if none is open.
func (t *Transactor) AddPartitions(topic string, partitions ...int32) *kmsg.AddPartitionsToTxnRequest {
	return &kmsg.AddPartitionsToTxnRequest{
		Version: 3, TransactionalID: t.ID, ProducerID: t.Producer, ProducerEpoch: t.Epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: partitions}},
	}
}

// Produce returns the partition's next batch.
func (t *Transactor) Produce(topic string, partition int, records ...kmsg.Record) *kmsg.ProduceRequest {
	const transactional = 1 << 4
	at := topicPartition{topic, partition}
	batch := NewBatch(t.Producer, t.sequences[at], records...)
	batch.ProducerEpoch = t.Epoch
	batch.Attributes = transactional
	t.sequences[at] += int32(len(records))
	request := Produce(topic, partition, Encode(batch))
	request.TransactionID = &t.ID
	return request
}

// AddGroup must come before CommitOffsets.
func (t *Transactor) AddGroup(group string) *kmsg.AddOffsetsToTxnRequest {
	return &kmsg.AddOffsetsToTxnRequest{Version: 3, TransactionalID: t.ID, ProducerID: t.Producer, ProducerEpoch: t.Epoch, Group: group}
}

// CommitOffsets takes offsets by partition. It names no member of the group.
func (t *Transactor) CommitOffsets(group, topic string, offsets map[int]int64) *kmsg.TxnOffsetCommitRequest {
	commits := kmsg.TxnOffsetCommitRequestTopic{Topic: topic}
	for index, offset := range offsets {
		commits.Partitions = append(commits.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: int32(index), Offset: offset})
	}
	return &kmsg.TxnOffsetCommitRequest{
		Version: 3, TransactionalID: t.ID, ProducerID: t.Producer, ProducerEpoch: t.Epoch,
		Group: group, Generation: -1, Topics: []kmsg.TxnOffsetCommitRequestTopic{commits},
	}
}

// End commits or aborts.
func (t *Transactor) End(commit bool) *kmsg.EndTxnRequest {
	return &kmsg.EndTxnRequest{Version: 3, TransactionalID: t.ID, ProducerID: t.Producer, ProducerEpoch: t.Epoch, Commit: commit}
}

// StableOffset asks for a group's commit in one partition, unless an open transaction may change it.
func StableOffset(group, topic string, partition int) *kmsg.OffsetFetchRequest {
	topics := []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{int32(partition)}}}
	return &kmsg.OffsetFetchRequest{Version: 7, Group: group, Topics: topics, RequireStable: true}
}

// ErrorCode returns the error of an answer that a transactional client gets, or that of its first partition.
func ErrorCode(answer kmsg.Response) int16 {
	switch a := answer.(type) {
	case *kmsg.InitProducerIDResponse:
		return a.ErrorCode
	case *kmsg.AddPartitionsToTxnResponse:
		return a.Topics[0].Partitions[0].ErrorCode
	case *kmsg.ProduceResponse:
		return a.Topics[0].Partitions[0].ErrorCode
	case *kmsg.AddOffsetsToTxnResponse:
		return a.ErrorCode
	case *kmsg.TxnOffsetCommitResponse:
		return a.Topics[0].Partitions[0].ErrorCode
	case *kmsg.EndTxnResponse:
		return a.ErrorCode
	case *kmsg.OffsetFetchResponse:
		return a.Topics[0].Partitions[0].ErrorCode
	case *kmsg.FetchResponse:
		return a.Topics[0].Partitions[0].ErrorCode
	case *kmsg.JoinGroupResponse:
		return a.ErrorCode
	case *kmsg.SyncGroupResponse:
		return a.ErrorCode
	case *kmsg.HeartbeatResponse:
		return a.ErrorCode
	}
	panic("no error code is known in the answer to " + kmsg.NameForKey(answer.Key()))
}
