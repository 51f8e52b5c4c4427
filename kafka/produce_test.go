package kafka

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/internal/noise"
)

func (n *testNode) dial() *kafkatest.Conn {
	socket := must(net.Dial("tcp", n.address))
	n.rig.t.Cleanup(func() { _ = socket.Close() })
	return &kafkatest.Conn{Conn: socket, Timeout: patience}
}

// wordOf gives an offset, or the name of an error.
func wordOf(code int16, offset int64) string {
	if code != 0 {
		return kerr.TypedErrorForCode(code).Message
	}
	return fmt.Sprint(offset)
}

// send produces a batch to partition 0 of a topic. It asks again while the node has yet to lead that.
func (r *rig) send(conn *kafkatest.Conn, topic string, batch []byte) (word string) {
	r.t.Helper()
	r.eventually("the node leads", func() bool {
		p := must(kafkatest.Do[*kmsg.ProduceResponse](conn, kafkatest.Produce(topic, 0, batch))).Topics[0].Partitions[0]
		if p.ErrorCode != 0 && p.BaseOffset != -1 {
			r.t.Errorf("an error came with offset %d", p.BaseOffset)
		}
		word = wordOf(p.ErrorCode, p.BaseOffset)
		return p.ErrorCode != kerr.NotLeaderForPartition.Code
	})
	return word
}

// sequenced is a batch of two records.
func sequenced(producer int64, epoch int16, sequence int32) []byte {
	b := kafkatest.NewBatch(producer, sequence, kmsg.Record{Key: []byte("k"), Value: []byte("1")}, kmsg.Record{Key: []byte("k"), Value: []byte("2")})
	b.ProducerEpoch = epoch
	return kafkatest.Encode(b)
}

func newProducer(conn *kafkatest.Conn) int64 {
	return must(kafkatest.Do[*kmsg.InitProducerIDResponse](conn, kmsg.NewPtrInitProducerIDRequest())).ProducerID
}

const outOfOrder = "OUT_OF_ORDER_SEQUENCE_NUMBER"

func TestSequencesSurviveRestartsAndTheLossOfTheirRecords(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{node: cluster.Config{SegmentBytes: engine.MinSegmentBytes, CleanupInterval: 50 * time.Millisecond}})
	r.createTopic("t", 1)
	n := r.nodes[0]
	conn := n.dial()
	id := newProducer(conn)
	expect := func(epoch int16, sequence int32, want string) {
		t.Helper()
		if got := r.send(conn, "t", sequenced(id, epoch, sequence)); got != want {
			t.Fatalf("epoch %d, sequence %d: got %s, want %s", epoch, sequence, got, want)
		}
	}
	expect(0, 2, outOfOrder)
	for sequence := int32(0); sequence < 14; sequence += 2 {
		expect(0, sequence, fmt.Sprint(sequence))
	}
	remembered := func() {
		t.Helper()
		for sequence := int32(4); sequence < 14; sequence += 2 {
			expect(0, sequence, fmt.Sprint(sequence))
		}
		expect(0, 2, outOfOrder)
		expect(0, 16, outOfOrder)
	}
	remembered()

	filler := kafkatest.Encode(kafkatest.NewBatch(kafkatest.NoProducer, -1, kmsg.Record{Value: []byte(noise.Text(900_000))}))
	for range 6 {
		r.send(conn, "t", filler)
	}
	r.asAdmin(func(call *broker.Call) error { return call.Topics().Trim("t", 0, 20) })
	r.eventually("the first segment is rewritten", func() bool { return n.node.Stats().ReclaimedBytes > 0 })
	n.restart()
	conn = n.dial()
	remembered()

	expect(0, 14, "20")
	expect(1, 16, outOfOrder)
	expect(1, 0, "22")
	expect(0, 14, "INVALID_PRODUCER_EPOCH")
	n.restart()
	conn = n.dial()
	expect(1, 0, "22")
	expect(1, 2, "24")
	if next := newProducer(conn); next <= id {
		t.Errorf("producer id %d follows %d", next, id)
	}
}

func TestAnOldProducerIsRefusedOnANewTopic(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 1)
	conn := r.nodes[0].dial()
	r.send(conn, "t", sequenced(newProducer(conn), 0, 0))
	if got := r.send(conn, "t", sequenced(7, 0, math.MaxInt32)); got != outOfOrder {
		t.Errorf("got %s", got)
	}
}

func TestProducesInFlightShareASync(t *testing.T) {
	t.Parallel()
	var stalled atomic.Bool
	var syncs atomic.Int64
	resume := make(chan struct{})
	r := startRig(t, options{node: cluster.Config{BeforeSync: func() {
		if stalled.Load() {
			syncs.Add(1)
			<-resume
		}
	}}})
	r.createTopic("t", 1)
	conn := r.nodes[0].dial()
	id := newProducer(conn)
	stalled.Store(true)
	var requests []kmsg.Request
	var held int64
	for i := range int32(20) {
		requests = append(requests, kafkatest.Produce("t", 0, sequenced(id, 0, 2*i)))
		_ = conn.Send(requests[i])
		// A request that has been submitted holds only its records, which are far smaller than its entry in the answer.
		r.eventually("the request is submitted", func() bool {
			now := r.nodes[0].broker.Usage().RequestBytes
			if now <= held || now > held+40 {
				return false
			}
			held = now
			return true
		})
	}
	close(resume)
	for i, request := range requests {
		p := must(kafkatest.Receive[*kmsg.ProduceResponse](conn, request)).Topics[0].Partitions[0]
		if got := wordOf(p.ErrorCode, p.BaseOffset); got != fmt.Sprint(2*i) {
			t.Fatalf("request %d got %s", i, got)
		}
	}
	if syncs.Load() > 5 {
		t.Errorf("20 requests took %d syncs", syncs.Load())
	}
}

func TestNoAcksGetNoAnswer(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 1)
	r.produce(r.client(kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite()), &kgo.Record{Topic: "t", Value: []byte("x")})
	r.consume("t", 1)

	conn := r.nodes[0].dial()
	request := kafkatest.Produce("missing", 0, sequenced(1, 0, 0))
	request.Acks = 0
	if _, err := kafkatest.Do[*kmsg.ProduceResponse](conn, request); !errors.Is(err, io.EOF) {
		t.Errorf("a failed write gave %v, and not a closed connection", err)
	}
}

func TestAProducerGoesOnThroughAFailover(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{nodes: 3})
	r.createTopic("t", 3)
	client := r.client(kgo.DefaultProduceTopic("t"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.StopProducerOnDataLossDetected())
	const count = 900
	for i := range count {
		client.Produce(r.ctx(), &kgo.Record{Partition: int32(i % 3), Value: fmt.Append(nil, i/3)}, func(_ *kgo.Record, err error) {
			if err != nil {
				t.Error(err)
			}
		})
		time.Sleep(100 * time.Microsecond)
		if i == count/2 {
			_ = r.nodes[1].node.Close()
			r.nodes[1].stop()
		}
	}
	if err := client.Flush(r.ctx()); err != nil {
		t.Fatal(err)
	}
	for _, got := range r.consume("t", count) {
		if string(got.Value) != fmt.Sprint(got.Offset) {
			t.Fatalf("partition %d has %s at offset %d", got.Partition, got.Value, got.Offset)
		}
	}
}

func TestACompactedTopicTakesAKeyInAnyPartition(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopicWith("t", meta.SettingsPatch{Partitions: new(3), Compact: new(true)})
	client := r.client(kgo.DefaultProduceTopic("t"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for _, partition := range []int32{2, 0, 1, 0} {
		time.Sleep(2 * time.Millisecond) // Stored times count in milliseconds.
		r.produce(client, &kgo.Record{Partition: partition, Key: []byte("k"), Value: []byte("1")})
		if _, got := r.http("GET", "/v1/topics/t/latest?key=k", ""); !strings.Contains(got, fmt.Sprintf(`"partition":%d`, partition)) {
			t.Errorf("after a write to partition %d, got %s", partition, got)
		}
	}
	time.Sleep(2 * time.Millisecond)
	r.produce(client, &kgo.Record{Partition: 2, Key: []byte("k")})
	if status, got := r.http("GET", "/v1/topics/t/latest?key=k", ""); status != 404 {
		t.Errorf("after a tombstone, got %s", got)
	}
	if err := client.ProduceSync(r.ctx(), kgo.StringRecord("no key")).FirstErr(); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("a record with no key got %v", err)
	}
}

func TestARequestOverTheLimitIsTakenInParts(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{kafka: Config{MaxRequestBytes: 250_000}})
	for i, codec := range codecs[:2] {
		topic := fmt.Sprint("t", i)
		r.createTopic(topic, 8)
		client := r.client(kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(codec),
			kgo.ProducerLinger(100*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))
		var records []*kgo.Record
		for partition := range int32(8) {
			records = append(records, &kgo.Record{Partition: partition, Value: make([]byte, 100_000)})
		}
		r.produce(client, records...)
		r.consume(topic, len(records))
	}
}
