package kafka

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// firstVersionWithFenced is when each request learned PRODUCER_FENCED. Older ones call it INVALID_PRODUCER_EPOCH.
var firstVersionWithFenced = map[kmsg.Key]int16{kmsg.InitProducerID: 4, kmsg.AddPartitionsToTxn: 2, kmsg.AddOffsetsToTxn: 2, kmsg.EndTxn: 2}

// transactionCodeOf returns Kafka's code for an error about a transactional id, and 0 for nil.
func (r *request) transactionCodeOf(err error) int16 {
	if isDenied(err) {
		return kerr.TransactionalIDAuthorizationFailed.Code
	}
	code := r.groupCodeOf(err)
	if code == kerr.ProducerFenced.Code && r.version < firstVersionWithFenced[r.api.key] {
		return kerr.InvalidProducerEpoch.Code
	}
	return code
}

func isDenied(err error) bool {
	return problem.Is(err, problem.Forbidden) || problem.Is(err, problem.Unauthenticated)
}

// initProducerID gives a producer with no transactional id a new id also when it asks for its next epoch, as Kafka does.
func initProducerID(r *request, q *kmsg.InitProducerIDRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrInitProducerIDResponse()
	if q.TransactionalID == nil {
		id, err := r.call.NewProducerID()
		if err != nil {
			return nil, err
		}
		response.ProducerID = int64(id)
		return response, nil
	}
	const firstVersionWithProducer = 3
	none := broker.TransactionalProducer{ID: -1, Epoch: -1}
	current := none
	if q.Version >= firstVersionWithProducer && q.ProducerID >= 0 {
		current = broker.TransactionalProducer{ID: q.ProducerID, Epoch: q.ProducerEpoch}
	}
	next := none
	id, err := r.call.TransactionalID(*q.TransactionalID)
	if err == nil {
		next, err = id.Init(time.Duration(q.TransactionTimeoutMillis)*time.Millisecond, current)
	}
	response.ErrorCode = r.transactionCodeOf(err)
	response.ProducerID = next.ID
	response.ProducerEpoch = next.Epoch
	return response, nil
}

func addPartitionsToTxn(r *request, q *kmsg.AddPartitionsToTxnRequest) (kmsg.Response, error) {
	var partitions []broker.TopicPartition
	for _, t := range q.Topics {
		for _, index := range t.Partitions {
			partitions = append(partitions, broker.TopicPartition{Topic: t.Topic, Partition: int(index)})
		}
	}
	var each []error
	id, err := r.call.TransactionalID(q.TransactionalID)
	if err == nil {
		each, err = id.AddPartitions(r.conn.number, broker.TransactionalProducer{ID: q.ProducerID, Epoch: q.ProducerEpoch}, partitions)
	}
	wholeCode := r.transactionCodeOf(err)
	response := kmsg.NewPtrAddPartitionsToTxnResponse()
	for _, t := range q.Topics {
		answer := kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			code := wholeCode
			if each != nil {
				code = r.addedCodeOf(each[0])
				each = each[1:]
			}
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: index, ErrorCode: code})
		}
		response.Topics = append(response.Topics, answer)
	}
	return response, nil
}

// addedCodeOf words why one partition was not added to a transaction.
func (r *request) addedCodeOf(err error) int16 {
	switch {
	case errors.Is(err, broker.ErrNotAttempted):
		return kerr.OperationNotAttempted.Code
	case isDenied(err):
		return kerr.TopicAuthorizationFailed.Code
	}
	return r.groupCodeOf(err)
}

func addOffsetsToTxn(r *request, q *kmsg.AddOffsetsToTxnRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrAddOffsetsToTxnResponse()
	id, err := r.call.TransactionalID(q.TransactionalID)
	if err != nil {
		response.ErrorCode = r.transactionCodeOf(err)
		return response, nil
	}
	err = id.AddGroup(r.conn.number, broker.TransactionalProducer{ID: q.ProducerID, Epoch: q.ProducerEpoch}, q.Group)
	response.ErrorCode = r.transactionCodeOf(err)
	if isDenied(err) {
		response.ErrorCode = kerr.GroupAuthorizationFailed.Code
	}
	return response, nil
}

// txnOffsetCommit goes to the group's coordinator, which need not be the transaction's.
func txnOffsetCommit(r *request, q *kmsg.TxnOffsetCommitRequest) (kmsg.Response, error) {
	staging := broker.Staging{
		ID:       q.TransactionalID,
		Producer: broker.TransactionalProducer{ID: q.ProducerID, Epoch: q.ProducerEpoch},
		Over:     r.conn.number,
		Member:   broker.GroupIdentity{MemberID: q.MemberID, InstanceID: textOf(q.InstanceID), Generation: q.Generation},
	}
	for _, t := range q.Topics {
		for _, p := range t.Partitions {
			staging.Commits = append(staging.Commits, broker.Commit{
				TopicPartition: broker.TopicPartition{Topic: t.Topic, Partition: int(p.Partition)},
				Offset:         record.Offset(p.Offset),
				Metadata:       textOf(p.Metadata),
			})
		}
	}
	each, wholeCode, err := r.stage(q.Group, staging)
	if err != nil {
		return nil, err
	}
	response := kmsg.NewPtrTxnOffsetCommitResponse()
	for _, t := range q.Topics {
		answer := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			code := wholeCode
			if wholeCode == 0 {
				code = r.groupCodeOf(each[0])
				each = each[1:]
			}
			answer.Partitions = append(answer.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code})
		}
		response.Topics = append(response.Topics, answer)
	}
	return response, nil
}

// stage returns a code for the whole request, or else an error or nil for each commit. Its own error closes the connection.
func (r *request) stage(name string, staging broker.Staging) (each []error, wholeCode int16, err error) {
	if err := r.call.Require(staging.ID, broker.ActionTransaction); err != nil {
		return nil, r.transactionCodeOf(err), nil
	}
	group, err := r.call.KafkaGroup(name)
	if err == nil {
		each, err = group.Stage(staging)
	}
	if errors.Is(err, broker.ErrOvertaken) {
		return nil, 0, err
	}
	return each, r.groupCodeOf(err), nil
}

func endTxn(r *request, q *kmsg.EndTxnRequest) (kmsg.Response, error) {
	id, err := r.call.TransactionalID(q.TransactionalID)
	if err == nil {
		err = id.End(r.conn.number, broker.TransactionalProducer{ID: q.ProducerID, Epoch: q.ProducerEpoch}, q.Commit)
	}
	if errors.Is(err, broker.ErrOvertaken) {
		return nil, err
	}
	response := kmsg.NewPtrEndTxnResponse()
	response.ErrorCode = r.transactionCodeOf(err)
	return response, nil
}
