package kafka

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/kafka/batch"
)

const (
	maxFetchBytes = 8 << 20
	maxFetchWait  = time.Minute
	// overloadPause holds back the empty answer of a node that has no wait or memory to spare. The client would ask again at once.
	overloadPause = 500 * time.Millisecond
)

// fetch keeps no sessions, so every request names all its partitions.
func fetch(r *request, q *kmsg.FetchRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrFetchResponse()
	if q.SessionID != 0 {
		response.ErrorCode = kerr.FetchSessionIDNotFound.Code
		return response, nil
	}
	reads := readsOf(r, q)
	limits := broker.FetchLimits{
		MinBytes:    int64(q.MinBytes),
		MaxBytes:    min(int64(q.MaxBytes), maxFetchBytes),
		Wait:        min(time.Duration(q.MaxWaitMillis)*time.Millisecond, maxFetchWait),
		Uncommitted: q.IsolationLevel != readCommitted,
	}
	err := r.call.FetchLed(reads, limits)
	if err == nil {
		err = answerFetch(r, q, reads, response)
	}
	if problem.Is(err, problem.Overloaded) {
		select {
		case <-time.After(overloadPause):
		case <-r.conn.ctx.Done():
		}
		err = answerFetch(r, q, withoutRecords(reads), response)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// readsOf lists the request's partitions, in order.
func readsOf(r *request, q *kmsg.FetchRequest) []broker.PartitionRead {
	count := 0
	for _, t := range q.Topics {
		count += len(t.Partitions)
	}
	reads := make([]broker.PartitionRead, 0, count)
	for _, t := range q.Topics {
		name, err := fetchedTopicName(r, q.Version, t)
		for _, p := range t.Partitions {
			reads = append(reads, broker.PartitionRead{
				Topic: name, Index: int(p.Partition), From: record.Offset(p.FetchOffset), MaxBytes: int64(p.PartitionMaxBytes), Err: err,
			})
		}
	}
	return reads
}

func fetchedTopicName(r *request, version int16, t kmsg.FetchRequestTopic) (string, error) {
	const firstWithIDs = 13
	if version < firstWithIDs {
		return t.Topic, checkTopicName(t.Topic)
	}
	found, err := topicByID(r.call, t.TopicID)
	if err != nil {
		return "", err
	}
	return found.Name, nil
}

// withoutRecords makes each read answer that it found nothing, and never that the log ends before the reader's place.
func withoutRecords(reads []broker.PartitionRead) []broker.PartitionRead {
	for i := range reads {
		read := &reads[i]
		read.Slice = broker.Slice{Next: read.From}
		read.End = max(read.End, read.From)
		read.Written = max(read.Written, read.From)
	}
	return reads
}

func answerFetch(r *request, q *kmsg.FetchRequest, reads []broker.PartitionRead, response *kmsg.FetchResponse) error {
	size := encodedSize(reads)
	// The batches are held twice: by themselves, and in the frame.
	if err := r.call.AnswerMemory.Grow(2 * int64(size)); err != nil {
		return err
	}
	r.batches = memory.NewBuffer(size)
	out := r.batches.B
	const firstWithZstd = 10
	encoder := batch.Encoder{NoZstd: q.Version < firstWithZstd}
	response.Topics = make([]kmsg.FetchResponseTopic, len(q.Topics))
	for i, t := range q.Topics {
		answers := make([]kmsg.FetchResponseTopicPartition, len(t.Partitions))
		response.Topics[i] = kmsg.FetchResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: answers}
		for j := range answers {
			out = answerPartition(&answers[j], &reads[j], q.IsolationLevel, &encoder, out)
			r.errorCode = cmp.Or(r.errorCode, answers[j].ErrorCode)
		}
		reads = reads[len(answers):]
	}
	return nil
}

// encodedSize is enough for the usual batches. Rare ones, such as many with one record, make the buffer grow.
func encodedSize(reads []broker.PartitionRead) (size int) {
	for i := range reads {
		size += len(reads[i].Spans) * batch.MarkerBytes
		for _, run := range reads[i].Runs {
			size += batch.HeaderBytes + len(run.Data) + 2*run.Count
		}
	}
	return size
}

// answerPartition appends the read's batches to out, and returns that.
func answerPartition(answer *kmsg.FetchResponseTopicPartition, read *broker.PartitionRead, isolation int8, encoder *batch.Encoder, out []byte) []byte {
	answer.Default()
	answer.Partition = int32(read.Index)
	answer.HighWatermark = -1
	answer.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
	answer.RecordBatches = []byte{}
	if read.Err != nil {
		answer.ErrorCode = codeOf(read.Err)
		return out
	}
	if isolation == readCommitted {
		answer.AbortedTransactions = listAborted(read)
	}
	grown, err := encoder.Append(out, read.Runs, read.From, read.Next, spansOf(read)...)
	if err != nil {
		answer.ErrorCode = kerr.KafkaStorageError.Code
		return out
	}
	answer.RecordBatches = grown[len(out):]
	answer.HighWatermark = int64(read.Written)
	answer.LastStableOffset = int64(read.End)
	answer.LogStartOffset = int64(read.Start)
	return grown
}
