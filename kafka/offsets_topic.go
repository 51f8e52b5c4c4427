package kafka

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
)

// Brock keeps commits in no topic, but tools expect Kafka's to be listed, and ask for the configs and offsets of all that is.
// So it is shown, as an internal topic with one empty partition. To read it is refused: a lag monitor must not take it for no commits.
const offsetsTopic = "__consumer_offsets"

// offsetsTopicID has a time of 0, as no real topic's has.
var offsetsTopicID = [16]byte{15: 2}

var errOffsetsTopic = refuse(kerr.TopicAuthorizationFailed,
	"%s cannot be read or changed, since Brock keeps commits in no topic; ask for a group's offsets instead", offsetsTopic)

func asksForOffsetsTopic(asked kmsg.MetadataRequestTopic) bool {
	return asked.TopicID == offsetsTopicID || (asked.Topic != nil && *asked.Topic == offsetsTopic)
}

func maySeeOffsetsTopic(call *broker.Call) error {
	return call.Require(offsetsTopic, broker.TopicActions...)
}

func offsetsTopicMetadata(all nodes) kmsg.MetadataResponseTopic {
	leader := all.controller()
	described := kmsg.NewMetadataResponseTopic()
	described.Topic = new(offsetsTopic)
	described.TopicID = offsetsTopicID
	described.IsInternal = true
	described.Partitions = []kmsg.MetadataResponseTopicPartition{{Leader: leader, LeaderEpoch: noEpoch, Replicas: []int32{leader}, ISR: []int32{leader}}}
	return described
}

func offsetsTopicConfigs(call *broker.Call) ([]describedConfig, error) {
	if err := maySeeOffsetsTopic(call); err != nil {
		return nil, err
	}
	return describeTopicConfigs(call, configs{cleanupPolicy: "compact"})
}

func offsetsTopicOffset(call *broker.Call, timeMs int64) (broker.Stamp, error) {
	stamp := noStamp
	if timeMs == earliestOffset || timeMs == latestOffset {
		stamp.Offset = 0
	}
	return stamp, maySeeOffsetsTopic(call)
}
