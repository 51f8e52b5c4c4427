package workload

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/simulation/history"
)

// inFlight is how many requests an idempotent producer may have unanswered.
const inFlight = 5

// pipeliner is an idempotent producer of Kafka's, for one partition.
type pipeliner struct {
	*client
	partition history.Partition
	id        int64
	// window has the batches that are not yet acknowledged, oldest first.
	window       []*sentBatch
	nextSequence int32
	// end is the offset after the last record that was acknowledged.
	end          int64
	acknowledged func(b *sentBatch, first int64)

	conn   *kafkatest.Conn
	hangUp func()
}

type sentBatch struct {
	records  []Record
	sequence int32
	request  *kmsg.ProduceRequest
	made     time.Duration
}

func (c *client) newPipeliner(p history.Partition) *pipeliner {
	for {
		answer, ok := askAnyNode[*kmsg.InitProducerIDResponse](c, kmsg.NewPtrInitProducerIDRequest())
		if ok {
			return &pipeliner{client: c, partition: p, id: answer.ProducerID}
		}
		if !c.pace(50 * time.Millisecond) {
			return &pipeliner{client: c, partition: p}
		}
	}
}

// sendWindow makes five batches, and sends what is left of them again and again until all are acknowledged.
func (p *pipeliner) sendWindow() {
	for len(p.window) < inFlight {
		p.window = append(p.window, p.newBatch())
	}
	for !p.attemptWindow() {
		p.close()
		if !p.pace(20 * time.Millisecond) {
			return
		}
	}
}

func (p *pipeliner) newBatch() *sentBatch {
	b := &sentBatch{sequence: p.nextSequence, made: p.Now()}
	var records []kmsg.Record
	for range 1 + p.random.IntN(3) {
		r := p.newRecord(p.someKey(), 400)
		b.records = append(b.records, r)
		records = append(records, kmsg.Record{Key: []byte(r.Key), Value: r.Value, Headers: []kmsg.Header{{Key: "id", Value: []byte(r.Headers["id"])}}})
	}
	p.nextSequence += int32(len(records))
	b.request = kafkatest.Produce(p.partition.Topic, p.partition.Index, kafkatest.Encode(kafkatest.NewBatch(p.id, b.sequence, records...)))
	return b
}

// attemptWindow stops at the first refusal, as a client does. Now and then it hangs up with answers unread.
func (p *pipeliner) attemptWindow() (done bool) {
	if p.conn == nil {
		p.conn, p.hangUp = p.dialLeader(p.partition)
	}
	if p.conn == nil {
		return false
	}
	for _, b := range p.window {
		if p.conn.Send(b.request) != nil {
			return false
		}
	}
	for len(p.window) > 0 {
		if !p.calm.Load() && p.oneIn(30) {
			return false
		}
		b := p.window[0]
		answer, err := kafkatest.Receive[*kmsg.ProduceResponse](p.conn, b.request)
		if err != nil {
			return false
		}
		result := answer.Topics[0].Partitions[0]
		// All before this batch are acknowledged, so it cannot be out of sequence.
		if !p.judgeKafka("sequence", fmt.Sprint("Produce ", p.partition, " #", b.sequence), result.ErrorCode) {
			return false
		}
		if result.BaseOffset < p.end {
			p.History.Report("order", "%s is at %d of %s, before its producer's earlier batch", b.records[0].Headers["id"], result.BaseOffset, p.partition)
		}
		p.end = result.BaseOffset + int64(len(b.records))
		p.acknowledged(b, result.BaseOffset)
		p.window = p.window[1:]
	}
	return true
}

func (p *pipeliner) close() {
	if p.conn != nil {
		p.hangUp()
		p.conn = nil
	}
}
