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
	request  *request
	acks     int16
	response *kmsg.ProduceResponse
	// shares are the batches that passed their checks, and answers has the place in the response of each.
	shares  []*broker.Share
	answers []*kmsg.ProduceResponseTopicPartition
	// failure is the first partition's error.
	failure error
	// roomBytes is what the batches that remain may take once they are decompressed.
	roomBytes int
	// inflated holds the batch that is being decompressed. inflatedBytes is the most that it has had to hold.
	inflated      *memory.Buffer
	inflatedBytes int
}

// startProduce checks and submits each partition's batch, and leaves the wait to the writer.
func startProduce(r *request) error {
	q, err := r.decodeProduce()
	if err != nil {
		return err
	}
	p := &production{request: r, acks: q.Acks, response: kmsg.NewPtrProduceResponse(), roomBytes: int(r.conn.server.cfg.MaxRequestBytes)}
	p.response.Topics = make([]kmsg.ProduceResponseTopic, len(q.Topics))
	refusal := checkProduce(q)
	for i, t := range q.Topics {
		answers := make([]kmsg.ProduceResponseTopicPartition, len(t.Partitions))
		p.response.Topics[i] = kmsg.ProduceResponseTopic{Topic: t.Topic, Partitions: answers}
		for j, sent := range t.Partitions {
			answers[j].Default()
			answers[j].Partition = sent.Partition
			err := refusal
			if err == nil {
				err = p.add(t.Topic, sent.Records, &answers[j])
			}
			if err != nil {
				p.fail(&answers[j], err)
			}
		}
	}
	p.freeInflated()
	r.frame.free()
	p.submit()
	return nil
}

// checkProduce returns what is wrong with the request as a whole.
func checkProduce(q *kmsg.ProduceRequest) error {
	switch {
	case q.Version < 3:
		return refuse(kerr.UnsupportedVersion, "use a client for Kafka 0.11 or later")
	case q.Acks < -1 || q.Acks > 1:
		return refuse(kerr.InvalidRequiredAcks, "acks must be all, 1 or 0")
	case len(q.Topics) == 1 && len(q.Topics[0].Partitions) == 1:
		return nil
	}
	type target struct {
		topic     string
		partition int32
	}
	named := map[target]bool{}
	for _, t := range q.Topics {
		for _, sent := range t.Partitions {
			if named[target{t.Topic, sent.Partition}] {
				return refuse(kerr.InvalidRequest, "the request names a partition twice")
			}
			named[target{t.Topic, sent.Partition}] = true
		}
	}
	return nil
}

// add turns one partition's batch into a share.
func (p *production) add(topic string, sent []byte, answer *kmsg.ProduceResponseTopicPartition) error {
	if err := checkTopicName(topic); err != nil {
		return err
	}
	share, err := p.request.call.NewShare(topic, int(answer.Partition))
	if err != nil {
		return err
	}
	b, err := batch.Parse(sent)
	if err != nil {
		return err
	}
	if err := b.Decompress(p.roomBytes, p.allocate); err != nil {
		// The attempt counts, or a request of many bombs could have each one decompressed.
		p.roomBytes = max(p.roomBytes-p.inflatedBytes, 0)
		return err
	}
	p.roomBytes = max(p.roomBytes-b.RecordBytes(), 0)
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
	p.shares = append(p.shares, share)
	p.answers = append(p.answers, answer)
	return nil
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
	}
	return codeOf(err)
}

// initProducerID gives a new id also to a producer that asks for its next epoch, as Kafka does outside transactions.
func initProducerID(r *request, q *kmsg.InitProducerIDRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrInitProducerIDResponse()
	if q.TransactionalID != nil {
		response.ErrorCode = kerr.InvalidRequest.Code
		response.ProducerEpoch = -1
		return response, nil
	}
	id, err := r.call.NewProducerID()
	if err != nil {
		return nil, err
	}
	response.ProducerID = int64(id)
	return response, nil
}
