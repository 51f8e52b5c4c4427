package kafkatest

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// NoProducer is the producer id of a batch that is not idempotent.
const NoProducer = -1

// NewBatch returns an uncompressed batch, which is to be finished by Encode.
func NewBatch(producer int64, sequence int32, records ...kmsg.Record) kmsg.RecordBatch {
	nowMs := time.Now().UnixMilli()
	b := kmsg.RecordBatch{
		Magic: 2, ProducerID: producer, FirstSequence: sequence, FirstTimestamp: nowMs, MaxTimestamp: nowMs,
		NumRecords: int32(len(records)), LastOffsetDelta: int32(len(records) - 1),
	}
	for i, r := range records {
		r.OffsetDelta = int32(i)
		// With a length of 0, that takes one byte.
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records = r.AppendTo(b.Records)
	}
	return b
}

// Encode gives the batch its length and CRC, whatever else is wrong with it.
func Encode(b kmsg.RecordBatch) []byte {
	const lengthAt, crcAt = 8, 17
	out := b.AppendTo(nil)
	binary.BigEndian.PutUint32(out[lengthAt:], uint32(len(out)-lengthAt-4))
	binary.BigEndian.PutUint32(out[crcAt:], crc32.Checksum(out[crcAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return out
}

// Produce returns a request for one partition.
func Produce(topic string, partition int, batch []byte) *kmsg.ProduceRequest {
	partitions := []kmsg.ProduceRequestTopicPartition{{Partition: int32(partition), Records: batch}}
	return &kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 10_000, Topics: []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: partitions}}}
}

// Fetch returns a request for one partition, with the limits that clients have by default.
func Fetch(topic string, partition int, offset int64, wait time.Duration) *kmsg.FetchRequest {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition = int32(partition)
	p.FetchOffset = offset
	p.PartitionMaxBytes = 1 << 20
	request := kmsg.NewPtrFetchRequest()
	request.Version = 12
	request.MinBytes = 1
	request.MaxWaitMillis = int32(wait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	return request
}

// Batches splits what a fetch gave for a partition.
func Batches(fetched []byte) (batches []kmsg.RecordBatch, err error) {
	const lengthEnd = 12
	for len(fetched) > 0 {
		var b kmsg.RecordBatch
		if err := b.ReadFrom(fetched); err != nil {
			return nil, err
		}
		batches = append(batches, b)
		fetched = fetched[lengthEnd+b.Length:]
	}
	return batches, nil
}

// Records decodes an uncompressed batch.
func Records(b kmsg.RecordBatch) ([]kmsg.Record, error) {
	records := make([]kmsg.Record, b.NumRecords)
	rest := b.Records
	for i := range records {
		if err := records[i].ReadFrom(rest); err != nil {
			return nil, err
		}
		_, lengthBytes := binary.Varint(rest)
		rest = rest[lengthBytes+int(records[i].Length):]
	}
	return records, nil
}
