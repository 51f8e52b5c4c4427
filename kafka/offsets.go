package kafka

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/record"
)

// The times that ListOffsets gives a meaning of their own.
const (
	latestOffset   = -1
	earliestOffset = -2
	maxTimestamp   = -3
)

var noStamp = broker.Stamp{Offset: -1, TimestampMs: -1}

func listOffsets(r *request, q *kmsg.ListOffsetsRequest) (kmsg.Response, error) {
	// Without a majority, each partition would otherwise wait for one in turn.
	if _, err := r.call.Layout(); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrListOffsetsResponse()
	for _, t := range q.Topics {
		answers := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			stamp, err := findOffset(r.call, t.Topic, int(p.Partition), p.Timestamp, q.IsolationLevel)
			if err != nil {
				stamp = noStamp
			}
			answers.Partitions = append(answers.Partitions, kmsg.ListOffsetsResponseTopicPartition{
				Partition: p.Partition, ErrorCode: codeOf(err), Offset: int64(stamp.Offset), Timestamp: stamp.TimestampMs, LeaderEpoch: noEpoch,
			})
		}
		response.Topics = append(response.Topics, answers)
	}
	return response, nil
}

func findOffset(call *broker.Call, topic string, partition int, timeMs int64, isolation int8) (broker.Stamp, error) {
	if topic == offsetsTopic {
		return offsetsTopicOffset(call, timeMs)
	}
	if timeMs == earliestOffset || timeMs == latestOffset {
		bounds, err := call.Topics().LedBounds(topic, partition)
		switch {
		case timeMs == earliestOffset:
			return broker.Stamp{Offset: bounds.Start, TimestampMs: -1}, err
		case isolation == readCommitted:
			return broker.Stamp{Offset: bounds.End, TimestampMs: -1}, err
		}
		return broker.Stamp{Offset: bounds.Written, TimestampMs: -1}, err
	}
	reader, err := call.Reader(topic)
	switch {
	case err != nil:
		return noStamp, err
	case timeMs == maxTimestamp:
		return findMaxTimestamp(reader, partition)
	case timeMs < 0:
		return noStamp, kerr.UnsupportedVersion
	}
	stamp, found, err := reader.FirstAt(partition, timeMs)
	if !found {
		return noStamp, err
	}
	return stamp, err
}

// findMaxTimestamp halves the range of times. Each search reads the index, and at most one batch.
func findMaxTimestamp(reader broker.Reader, partition int) (broker.Stamp, error) {
	best := noStamp
	// No record is later than highest.
	for highest := int64(math.MaxInt64); best.TimestampMs < highest; {
		lowest := best.TimestampMs + 1
		middle := lowest + (highest-lowest)/2
		stamp, found, err := reader.FirstAt(partition, middle)
		switch {
		case err != nil:
			return noStamp, err
		case found:
			best = stamp
		default:
			highest = middle - 1
		}
	}
	return best, nil
}

// offsetForLeaderEpoch says that any epoch goes on to the end, since nothing that a reader has seen is ever truncated.
func offsetForLeaderEpoch(r *request, q *kmsg.OffsetForLeaderEpochRequest) (kmsg.Response, error) {
	if _, err := r.call.Layout(); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, t := range q.Topics {
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			answer := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition, LeaderEpoch: noEpoch, EndOffset: -1}
			bounds, err := r.call.Topics().LedBounds(t.Topic, int(p.Partition))
			answer.ErrorCode = codeOf(err)
			if err == nil {
				answer.LeaderEpoch = p.LeaderEpoch
				answer.EndOffset = int64(bounds.Written)
			}
			answers.Partitions = append(answers.Partitions, answer)
		}
		response.Topics = append(response.Topics, answers)
	}
	return response, nil
}

func deleteRecords(r *request, q *kmsg.DeleteRecordsRequest) (kmsg.Response, error) {
	if _, err := r.call.Layout(); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrDeleteRecordsResponse()
	for _, t := range q.Topics {
		answers := kmsg.DeleteRecordsResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			start, err := trim(r.call.Topics(), t.Topic, int(p.Partition), record.Offset(p.Offset))
			answers.Partitions = append(answers.Partitions, kmsg.DeleteRecordsResponseTopicPartition{
				Partition: p.Partition, LowWatermark: int64(start), ErrorCode: codeOf(err),
			})
		}
		response.Topics = append(response.Topics, answers)
	}
	return response, nil
}

// trim returns the partition's new start, or -1 with an error.
func trim(topics broker.Topics, topic string, partition int, before record.Offset) (record.Offset, error) {
	bounds, err := topics.LedBounds(topic, partition)
	switch {
	case err != nil:
		return -1, err
	case before == latestOffset:
		before = bounds.Written
	case before < 0:
		return -1, kerr.OffsetOutOfRange
	}
	if err := topics.Trim(topic, partition, before); err != nil {
		return -1, err
	}
	return max(bounds.Start, before), nil
}
