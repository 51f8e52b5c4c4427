package kafka

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
)

// describeProducers shows only the producers that have a transaction open in the partition, and not their sequences.
func describeProducers(r *request, q *kmsg.DescribeProducersRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrDescribeProducersResponse()
	for _, t := range q.Topics {
		topic := kmsg.DescribeProducersResponseTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			open, err := r.call.Topics().LedTransactions(t.Topic, int(index))
			answer := kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: codeOf(err), ErrorMessage: messageOf(err)}
			for _, o := range open {
				producer := kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
					ProducerID:            o.Producer,
					ProducerEpoch:         int32(o.Epoch),
					LastSequence:          -1,
					LastTimestamp:         o.OpenedAtMs,
					CoordinatorEpoch:      -1,
					CurrentTxnStartOffset: -1,
				}
				if o.HasRecords() {
					producer.CurrentTxnStartOffset = int64(o.First)
				}
				answer.ActiveProducers = append(answer.ActiveProducers, producer)
			}
			topic.Partitions = append(topic.Partitions, answer)
		}
		response.Topics = append(response.Topics, topic)
	}
	return response, nil
}

func describeTransactions(r *request, q *kmsg.DescribeTransactionsRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range q.TransactionalIDs {
		response.TransactionStates = append(response.TransactionStates, r.describeTransaction(id))
	}
	return response, nil
}

func (r *request) describeTransaction(name string) kmsg.DescribeTransactionsResponseTransactionState {
	answer := kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: name, StartTimestamp: -1, ProducerID: -1, ProducerEpoch: -1}
	var t *broker.KafkaTransaction
	id, err := r.call.TransactionalID(name)
	if err == nil {
		t, err = id.Describe()
	}
	switch {
	case err != nil:
		answer.ErrorCode = r.transactionCodeOf(err)
		return answer
	case t == nil:
		answer.ErrorCode = kerr.TransactionalIDNotFound.Code
		return answer
	}
	answer.State = string(t.State)
	answer.TimeoutMillis = int32(t.Timeout.Milliseconds())
	answer.ProducerID = t.Producer.ID
	answer.ProducerEpoch = t.Producer.Epoch
	if t.Began != 0 {
		answer.StartTimestamp = t.BeganMs
	}
	for _, p := range t.Partitions {
		if len(answer.Topics) == 0 || answer.Topics[len(answer.Topics)-1].Topic != p.Topic {
			answer.Topics = append(answer.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: p.Topic})
		}
		last := &answer.Topics[len(answer.Topics)-1]
		last.Partitions = append(last.Partitions, int32(p.Partition))
	}
	return answer
}

// transactionStates is all that Kafka has. No id is ever in the last two here.
var transactionStates = []broker.TransactionState{
	broker.TransactionEmpty, broker.TransactionOpen, broker.TransactionCommitting, broker.TransactionAborting,
	broker.TransactionCommitted, broker.TransactionAborted, "Dead", "PrepareEpochFence",
}

func listTransactions(r *request, q *kmsg.ListTransactionsRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrListTransactionsResponse()
	states := map[broker.TransactionState]bool{}
	for _, name := range q.StateFilters {
		state := broker.TransactionState(name)
		states[state] = true
		if !slices.Contains(transactionStates, state) {
			response.UnknownStateFilters = append(response.UnknownStateFilters, name)
		}
	}
	producers := map[int64]bool{}
	for _, id := range q.ProducerIDFilters {
		producers[id] = true
	}
	all, err := r.call.ListTransactionalIDs()
	response.ErrorCode = r.transactionCodeOf(err)
	nowMs := time.Now().UnixMilli()
	for _, t := range all {
		switch {
		case len(states) > 0 && !states[t.State]:
		case len(producers) > 0 && !producers[t.Producer.ID]:
		case q.DurationFilterMillis >= 0 && (t.Began == 0 || nowMs-t.BeganMs <= q.DurationFilterMillis):
		default:
			response.TransactionStates = append(response.TransactionStates,
				kmsg.ListTransactionsResponseTransactionState{TransactionalID: t.ID, ProducerID: t.Producer.ID, TransactionState: string(t.State)})
		}
	}
	return response, nil
}
