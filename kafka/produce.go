package kafka

import (
	"cmp"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/kafka/batch"
)

// production is a produce request under way.
type production struct {
	request         *request
	acks            int16
	transactionalID string
	response        *kmsg.ProduceResponse
	// shares are the batches that passed their checks, and answers has the place in the response of each.
	shares  []*broker.Share
	answers []*kmsg.ProduceResponseTopicPartition
	// failure is the first partition's error.
	failure error
	// takenBytes counts the batches so far, decompressed.
	takenBytes int64
	// inflated holds the batch that is being decompressed. inflatedBytes is the most that it has had to hold.
	inflated      *memory.Buffer
	inflatedBytes int
}

// errRequestFull answers the batches of a large request that come after its limit. Clients send them again.
var errRequestFull = refuse(kerr.NotLeaderForPartition, "the request holds more than the server takes at once; send this batch again")

// startProduce checks and submits each partition's batch, and leaves the wait to the writer.
func startProduce(r *request) error {
	q, err := r.readProduce()
	if err != nil {
		return err
	}
	p := &production{request: r, acks: q.acks, transactionalID: q.transactionalID, response: kmsg.NewPtrProduceResponse()}
	p.response.Topics = make([]kmsg.ProduceResponseTopic, len(q.topics))
	refusal := checkProduce(q, r.version)
	for i, t := range q.topics {
		answers := make([]kmsg.ProduceResponseTopicPartition, len(t.batches))
		p.response.Topics[i] = kmsg.ProduceResponseTopic{Topic: t.name, Partitions: answers}
		for j, sent := range t.batches {
			answers[j].Default()
			answers[j].Partition = sent.partition
			err := refusal
			if err == nil {
				err = p.add(t.name, sent, &answers[j])
			}
			if err != nil {
				p.fail(&answers[j], err)
			}
		}
	}
	p.freeInflated()
	r.freeBatches()
	p.submit()
	return nil
}

// checkProduce returns what is wrong with the request as a whole.
func checkProduce(q produceRequest, version int16) error {
	switch {
	case version < 3:
		return refuse(kerr.UnsupportedVersion, "use a client for Kafka 0.11 or later")
	case q.acks < -1 || q.acks > 1:
		return refuse(kerr.InvalidRequiredAcks, "acks must be all, 1 or 0")
	case len(q.topics) == 1 && len(q.topics[0].batches) == 1:
		return nil
	}
	type target struct {
		topic     string
		partition int32
	}
	named := map[target]bool{}
	for _, t := range q.topics {
		for _, sent := range t.batches {
			if named[target{t.name, sent.partition}] {
				return refuse(kerr.InvalidRequest, "the request names a partition twice")
			}
			named[target{t.name, sent.partition}] = true
		}
	}
	return nil
}

// add turns one partition's batch into a share.
func (p *production) add(topic string, sent sentBatch, answer *kmsg.ProduceResponseTopicPartition) error {
	if err := checkTopicName(topic); err != nil {
		return err
	}
	share, err := p.request.call.NewShare(topic, int(answer.Partition))
	if err != nil {
		return err
	}
	b, err := p.open(sent)
	if err != nil {
		return err
	}
	if err := share.Reserve(b.Count, b.RecordBytes()); err != nil {
		return err
	}
	nowMs := time.Now().UnixMilli()
	appendTime := usesAppendTime(share.Topic())
	if err := b.Each(nowMs, appendTime, share.Add); err != nil {
		return err
	}
	if appendTime {
		answer.LogAppendTime = nowMs
	}
	if b.ProducerID >= 0 {
		share.SetSequence(broker.ProducerID(b.ProducerID), broker.Sequence{Epoch: b.ProducerEpoch, First: b.BaseSequence})
	}
	if b.Transactional {
		if err := p.joinTransaction(share); err != nil {
			return err
		}
	}
	p.shares = append(p.shares, share)
	p.answers = append(p.answers, answer)
	return nil
}

func (p *production) joinTransaction(share *broker.Share) error {
	if p.transactionalID == "" {
		return refuse(kerr.TransactionalIDAuthorizationFailed, "the batch is transactional, so its request must name the transactional id")
	}
	err := share.SetTransaction(p.transactionalID)
	if problem.Is(err, problem.Forbidden) {
		return refuse(kerr.TransactionalIDAuthorizationFailed, "%v", err)
	}
	return err
}

// open checks and decompresses a batch, if the request has room for it.
func (p *production) open(sent sentBatch) (batch.Batch, error) {
	limit := p.request.conn.server.cfg.MaxRequestBytes
	switch {
	case sent.sizeBytes > limit:
		return batch.Batch{}, refuse(kerr.MessageTooLarge, "the batch has %d bytes, and the server's --max-body-bytes is %d", sent.sizeBytes, limit)
	case sent.bytes == nil || p.takenBytes >= limit:
		return batch.Batch{}, errRequestFull
	}
	b, err := batch.Parse(sent.bytes)
	if err != nil {
		return b, err
	}
	if err := b.Decompress(int(limit), p.allocate); err != nil {
		// The attempt counts, or a request of many bombs could have each one decompressed.
		p.takenBytes += int64(p.inflatedBytes)
		return b, err
	}
	p.takenBytes += int64(b.RecordBytes())
	return b, nil
}

// allocate gives a batch memory to be decompressed into, within the node's budget.
func (p *production) allocate(bytes int) ([]byte, error) {
	p.freeInflated()
	if err := p.request.call.RequestMemory.Grow(int64(bytes - p.inflatedBytes)); err != nil {
		return nil, err
	}
	p.inflatedBytes = max(p.inflatedBytes, bytes)
	p.inflated = memory.NewBuffer(bytes)
	return p.inflated.B, nil
}

func (p *production) freeInflated() {
	if p.inflated != nil {
		p.inflated.Free()
		p.inflated = nil
	}
}

func (p *production) submit() {
	submission, err := p.request.call.Submit(p.shares)
	if err != nil {
		for _, answer := range p.answers {
			p.fail(answer, err)
		}
		p.request.finish = p.answer
		return
	}
	p.request.finish = func() (kmsg.Response, error) {
		for i, outcome := range submission.Wait() {
			p.answers[i].BaseOffset = int64(outcome.Offset)
			p.answers[i].LogStartOffset = int64(outcome.Start)
			if outcome.Err != nil {
				p.fail(p.answers[i], outcome.Err)
			}
		}
		return p.answer()
	}
}

func (p *production) answer() (kmsg.Response, error) {
	if p.acks == 0 {
		// A closed connection is the only way to tell such a client.
		return nil, p.failure
	}
	return p.response, nil
}

func (p *production) fail(answer *kmsg.ProduceResponseTopicPartition, err error) {
	p.failure = cmp.Or(p.failure, err)
	answer.BaseOffset = -1
	answer.LogAppendTime = -1
	answer.ErrorCode = produceCodeOf(err)
	answer.ErrorMessage = messageOf(err)
	p.request.errorCode = answer.ErrorCode
}

func produceCodeOf(err error) int16 {
	switch {
	case errors.Is(err, batch.ErrCorrupt):
		return kerr.CorruptMessage.Code
	case errors.Is(err, batch.ErrInvalid), problem.Is(err, problem.InvalidRequest):
		return kerr.InvalidRecord.Code
	case errors.Is(err, batch.ErrTooLarge):
		return kerr.MessageTooLarge.Code
	case errors.Is(err, broker.ErrOutOfSequence):
		return kerr.OutOfOrderSequenceNumber.Code
	case errors.Is(err, broker.ErrStaleEpoch):
		return kerr.InvalidProducerEpoch.Code
	case errors.Is(err, broker.ErrNoTransaction):
		return kerr.InvalidTxnState.Code
	}
	return codeOf(err)
}
