package kafka

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/record"
)

// offsetCommit ignores the request's retention time and leader epochs.
func offsetCommit(r *request, q *kmsg.OffsetCommitRequest) (kmsg.Response, error) {
	var commits []broker.Commit
	for _, t := range q.Topics {
		for _, p := range t.Partitions {
			commits = append(commits, broker.Commit{
				TopicPartition: broker.TopicPartition{Topic: t.Topic, Partition: int(p.Partition)},
				Offset:         record.Offset(p.Offset),
				Metadata:       textOf(p.Metadata),
			})
		}
	}
	var errs []error
	group, err := r.call.KafkaGroup(q.Group)
	if err == nil {
		who := broker.GroupIdentity{MemberID: q.MemberID, InstanceID: textOf(q.InstanceID), Generation: q.Generation}
		errs, err = group.Commit(who, commits)
	}
	response := kmsg.NewPtrOffsetCommitResponse()
	index := 0
	for _, t := range q.Topics {
		answer := kmsg.OffsetCommitResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			answer.Partitions = append(answer.Partitions,
				kmsg.OffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: r.groupCodeAt(err, errs, index)})
			index++
		}
		response.Topics = append(response.Topics, answer)
	}
	return response, nil
}

// offsetFetch answers the layouts of one group in terms of that of several.
func offsetFetch(r *request, q *kmsg.OffsetFetchRequest) (kmsg.Response, error) {
	const firstBatchedVersion = 8
	response := kmsg.NewPtrOffsetFetchResponse()
	if q.Version >= firstBatchedVersion {
		for _, asked := range q.Groups {
			response.Groups = append(response.Groups, r.fetchCommits(asked, q.RequireStable))
		}
		return response, nil
	}
	asked := kmsg.OffsetFetchRequestGroup{Group: q.Group}
	if q.Topics != nil {
		asked.Topics = []kmsg.OffsetFetchRequestGroupTopic{}
	}
	for _, t := range q.Topics {
		asked.Topics = append(asked.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: t.Topic, Partitions: t.Partitions})
	}
	answer := r.fetchCommits(asked, q.RequireStable)
	response.ErrorCode = answer.ErrorCode
	for _, t := range answer.Topics {
		topic := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		response.Topics = append(response.Topics, topic)
	}
	return response, nil
}

// fetchCommits gives all the group's commits if asked.Topics is null. An error is also put on
// each partition: version 1 has no other place for it, and a bare -1 would make a consumer reset.
func (r *request) fetchCommits(asked kmsg.OffsetFetchRequestGroup, requireStable bool) kmsg.OffsetFetchResponseGroup {
	var commits []broker.Commit
	var unstable map[broker.TopicPartition]bool
	group, err := r.call.KafkaGroup(asked.Group)
	if err == nil && requireStable {
		unstable, err = group.Unstable()
	}
	if err == nil {
		commits, err = group.Commits()
	}
	topics := asked.Topics
	if topics == nil && err == nil {
		topics = topicsOf(commits)
	}
	byPartition := make(map[broker.TopicPartition]broker.Commit, len(commits))
	for _, c := range commits {
		byPartition[c.TopicPartition] = c
	}
	answer := kmsg.OffsetFetchResponseGroup{Group: asked.Group, ErrorCode: r.groupCodeOf(err)}
	answered := map[broker.TopicPartition]bool{}
	for _, t := range topics {
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			tp := broker.TopicPartition{Topic: t.Topic, Partition: int(index)}
			// Repeating a partition must not multiply its metadata.
			if answered[tp] {
				continue
			}
			answered[tp] = true
			commit, exists := byPartition[tp]
			code := answer.ErrorCode
			if unstable[tp] && err == nil {
				code = kerr.UnstableOffsetCommit.Code
			}
			if !exists || code != 0 {
				commit = broker.Commit{Offset: -1}
			}
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{
				Partition:   index,
				Offset:      int64(commit.Offset),
				LeaderEpoch: -1,
				Metadata:    new(commit.Metadata),
				ErrorCode:   code,
			})
		}
		answer.Topics = append(answer.Topics, topic)
	}
	return answer
}

// topicsOf asks for exactly these commits, which are in the order of their topics.
func topicsOf(commits []broker.Commit) (topics []kmsg.OffsetFetchRequestGroupTopic) {
	for _, c := range commits {
		if len(topics) == 0 || topics[len(topics)-1].Topic != c.Topic {
			topics = append(topics, kmsg.OffsetFetchRequestGroupTopic{Topic: c.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, int32(c.Partition))
	}
	return topics
}

func offsetDelete(r *request, q *kmsg.OffsetDeleteRequest) (kmsg.Response, error) {
	var partitions []broker.TopicPartition
	for _, t := range q.Topics {
		for _, p := range t.Partitions {
			partitions = append(partitions, broker.TopicPartition{Topic: t.Topic, Partition: int(p.Partition)})
		}
	}
	var errs []error
	group, err := r.call.KafkaGroup(q.Group)
	if err == nil {
		errs, err = group.RemoveCommits(partitions)
	}
	response := kmsg.NewPtrOffsetDeleteResponse()
	if err != nil {
		response.ErrorCode = r.groupCodeOf(err)
		return response, nil
	}
	index := 0
	for _, t := range q.Topics {
		answer := kmsg.OffsetDeleteResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			answer.Partitions = append(answer.Partitions,
				kmsg.OffsetDeleteResponseTopicPartition{Partition: p.Partition, ErrorCode: r.groupCodeOf(errs[index])})
			index++
		}
		response.Topics = append(response.Topics, answer)
	}
	return response, nil
}
