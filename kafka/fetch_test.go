package kafka

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/kafkatest"
)

// counts gives each partition's number of records, or its error.
func counts(answer *kmsg.FetchResponse) string {
	var words []string
	for _, p := range answer.Topics[0].Partitions {
		var count int64
		for _, b := range must(kafkatest.Batches(p.RecordBatches)) {
			count += int64(b.NumRecords)
		}
		words = append(words, wordOf(p.ErrorCode, count))
	}
	return strings.Join(words, " ")
}

func TestFetchLimits(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 3)
	store := func(partition int) {
		r.http("POST", "/v1/topics/t/records", fmt.Sprintf(`{"partition":%d,"value":"%s"}`, partition, strings.Repeat("x", 1000)))
	}
	for _, partition := range []int{1, 1, 1, 2} {
		store(partition)
	}
	conn := r.nodes[0].dial()
	request := func(maxBytes, partitionBytes int32, offsets ...int64) *kmsg.FetchRequest {
		q := kafkatest.Fetch("t", 0, 0, patience)
		q.MaxBytes = maxBytes
		q.Topics[0].Partitions = nil
		for i, offset := range offsets {
			q.Topics[0].Partitions = append(q.Topics[0].Partitions, kmsg.FetchRequestTopicPartition{Partition: int32(i), FetchOffset: offset, PartitionMaxBytes: partitionBytes})
		}
		return q
	}
	for want, q := range map[string]*kmsg.FetchRequest{
		"0 3 1": request(1e6, 1e6, 0, 0, 0),
		"0 2 1": request(1e6, 2500, 0, 0, 0),
		"0 2 0": request(2500, 1e6, 0, 0, 0),
		"0 1 0": request(0, 0, 0, 0, 0),
		"OFFSET_OUT_OF_RANGE OFFSET_OUT_OF_RANGE 0 UNKNOWN_TOPIC_OR_PARTITION": request(1e6, 1e6, -5, 4, 1, 0),
	} {
		if got := counts(must(kafkatest.Do[*kmsg.FetchResponse](conn, q))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	waiting := request(1e6, 1e6, 0, 3, 1)
	waiting.MinBytes = 2500
	_ = conn.Send(waiting)
	r.eventually("the fetch waits", func() bool { return r.nodes[0].broker.Usage().Waits == 1 })
	for _, partition := range []int{0, 2, 0} {
		store(partition)
	}
	if got := counts(must(kafkatest.Receive[*kmsg.FetchResponse](conn, waiting))); got != "2 0 1" {
		t.Errorf("with min_bytes, got %s", got)
	}

	_ = conn.Send(request(1e6, 1e6, 2))
	r.eventually("the fetch waits", func() bool { return r.nodes[0].broker.Usage().Waits == 1 })
	_ = conn.Close()
	r.awaitIdle()
}

// awaitIdle waits until the first node holds no memory and no wait for any client.
func (r *rig) awaitIdle() {
	r.t.Helper()
	r.eventually("all is given back", func() bool { return r.nodes[0].broker.Usage() == broker.Usage{} })
}

func TestCompactionLeavesGapsThatAReaderPasses(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{node: cluster.Config{SegmentBytes: engine.MinSegmentBytes, CleanupInterval: 50 * time.Millisecond}})
	client := r.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	r.create(client, "t", 1, "cleanup.policy=compact", "delete.retention.ms=0")
	r.create(client, "young", 1, "cleanup.policy=compact", "min.compaction.lag.ms=3600000")
	r.createTopic("filler", 1)
	large := make([]byte, 100_000)
	for _, topic := range []string{"young", "t"} {
		r.produce(client, &kgo.Record{Topic: topic, Key: []byte("kept"), Value: []byte("1")})
		for range 5 {
			r.produce(client, &kgo.Record{Topic: topic, Key: []byte("gone"), Value: large})
		}
		r.produce(client, &kgo.Record{Topic: topic, Key: []byte("gone")})
	}
	conn := r.nodes[0].dial()
	layout := func(topic string, offset int64) (text string) {
		answer := must(kafkatest.Do[*kmsg.FetchResponse](conn, kafkatest.Fetch(topic, 0, offset, 0)))
		for _, b := range must(kafkatest.Batches(answer.Topics[0].Partitions[0].RecordBatches)) {
			text += fmt.Sprintf("%d in %d-%d;", b.NumRecords, b.FirstOffset, b.FirstOffset+int64(b.LastOffsetDelta))
		}
		return text
	}
	r.eventually("the last batch stretches over the gap", func() bool {
		r.produce(client, &kgo.Record{Topic: "filler", Value: large})
		return layout("t", 0) == "1 in 0-6;"
	})
	if got := layout("t", 2); got != "0 in 2-6;" {
		t.Errorf("within the gap, got %s", got)
	}
	if got := layout("young", 0); got != "7 in 0-6;" {
		t.Errorf("within min.compaction.lag.ms, got %s", got)
	}
}

func TestOffsets(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 1)
	client := r.client()
	for _, ms := range []int64{1000, 3000, 9000, 2000, 9000} {
		r.produce(client, &kgo.Record{Topic: "t", Timestamp: time.UnixMilli(ms)})
	}
	trim := func(offset int64) string {
		q := kmsg.NewPtrDeleteRecordsRequest()
		q.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
		p := ask[*kmsg.DeleteRecordsResponse](r, client, q).Topics[0].Partitions[0]
		return wordOf(p.ErrorCode, p.LowWatermark)
	}
	if got := trim(1) + " " + trim(0) + " " + trim(6); got != "1 1 OFFSET_OUT_OF_RANGE" {
		t.Errorf("DeleteRecords gave %s", got)
	}
	for timeMs, want := range map[int64]string{-2: "1 at -1", -1: "5 at -1", -3: "2 at 9000", 0: "1 at 3000", 3001: "2 at 9000", 9001: "-1 at -1"} {
		q := kmsg.NewPtrListOffsetsRequest()
		q.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: "t", Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: timeMs}}}}
		p := ask[*kmsg.ListOffsetsResponse](r, client, q).Topics[0].Partitions[0]
		if got := fmt.Sprint(wordOf(p.ErrorCode, p.Offset), " at ", p.Timestamp); got != want {
			t.Errorf("time %d: got %s, want %s", timeMs, got, want)
		}
	}
}
