package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// noEpoch is every partition's leader epoch. What a reader has seen is never truncated, so clients have nothing to check.
const noEpoch = -1

// metadata closes the connection of a node that has no majority, which sends the client to another.
func metadata(r *request, q *kmsg.MetadataRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrMetadataResponse()
	wantsOffsetsTopic := wantsAllTopics(q) || slices.ContainsFunc(q.Topics, asksForOffsetsTopic)
	showsOffsetsTopic := wantsOffsetsTopic && maySeeOffsetsTopic(r.call) == nil
	topics, err := askedTopics(r, q, showsOffsetsTopic, response)
	if err != nil {
		return nil, err
	}
	all, err := r.nodes()
	if err != nil {
		return nil, err
	}
	response.ClusterID = &all.clusterID
	response.ControllerID = all.controller()
	for _, at := range all.reachable {
		response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: at.id, Host: at.host, Port: at.port})
	}
	leaders, err := r.call.Topics().Leaders(topics)
	if err != nil {
		return nil, err
	}
	for i, t := range topics {
		response.Topics = append(response.Topics, topicMetadata(t, leaders[i], all))
	}
	if showsOffsetsTopic {
		response.Topics = append(response.Topics, offsetsTopicMetadata(all))
	}
	return response, nil
}

func wantsAllTopics(q *kmsg.MetadataRequest) bool {
	return q.Topics == nil || (q.Version == 0 && len(q.Topics) == 0)
}

// askedTopics returns the topics to describe, each once, and adds the others' errors to the answer.
func askedTopics(r *request, q *kmsg.MetadataRequest, showsOffsetsTopic bool, response *kmsg.MetadataResponse) ([]*meta.Topic, error) {
	if wantsAllTopics(q) {
		visible, err := r.call.Topics().Visible()
		return slices.DeleteFunc(visible, func(t *meta.Topic) bool { return t.Name == offsetsTopic }), err
	}
	var topics []*meta.Topic
	listed := map[meta.TopicID]bool{}
	for _, asked := range q.Topics {
		if showsOffsetsTopic && asksForOffsetsTopic(asked) {
			continue
		}
		t, err := findOrCreate(r.call, asked, q.Version < 4 || q.AllowAutoTopicCreation)
		switch {
		case problem.Is(err, problem.Unavailable):
			return nil, err
		case err != nil:
			failed := kmsg.NewMetadataResponseTopic()
			failed.Topic = asked.Topic
			failed.TopicID = asked.TopicID
			failed.ErrorCode = codeOf(err)
			response.Topics = append(response.Topics, failed)
		case !listed[t.ID]:
			listed[t.ID] = true
			topics = append(topics, t)
		}
	}
	return topics, nil
}

func findOrCreate(call *broker.Call, asked kmsg.MetadataRequestTopic, mayCreate bool) (*meta.Topic, error) {
	if asked.Topic == nil || asked.TopicID != [16]byte{} {
		return topicByID(call, asked.TopicID)
	}
	name := *asked.Topic
	if err := checkTopicName(name); err != nil {
		return nil, err
	}
	t, err := call.Topics().Find(name)
	if !mayCreate || !problem.Is(err, problem.TopicNotFound) {
		return t, err
	}
	// As over HTTP, only a token that may produce to a topic creates it.
	producer, creationErr := call.Producer(name)
	if creationErr != nil {
		return nil, err
	}
	return producer.Topic(), nil
}

func checkTopicName(name string) error {
	if name == offsetsTopic {
		return errOffsetsTopic
	}
	if err := meta.CheckName("topic", name); err != nil {
		return refuse(kerr.InvalidTopicException, "%v", err)
	}
	return nil
}

func topicByID(call *broker.Call, id [16]byte) (*meta.Topic, error) {
	if id == offsetsTopicID {
		return nil, errOffsetsTopic
	}
	t, err := call.Topics().FindByID(meta.TopicIDOf(id))
	if problem.Is(err, problem.TopicNotFound) {
		return nil, refuse(kerr.UnknownTopicID, "%v", err)
	}
	return t, err
}

func topicMetadata(t *meta.Topic, leaders []meta.NodeID, all nodes) kmsg.MetadataResponseTopic {
	described := kmsg.NewMetadataResponseTopic()
	described.Topic = &t.Name
	described.TopicID = t.ID.Bytes()
	described.Partitions = make([]kmsg.MetadataResponseTopicPartition, t.Partitions)
	for i := range described.Partitions {
		p := &described.Partitions[i]
		p.Partition = int32(i)
		p.LeaderEpoch = noEpoch
		leader, reachable := all.find(leaders[i])
		p.Leader = leader.id
		if !reachable {
			p.ErrorCode = kerr.LeaderNotAvailable.Code
		}
		for _, node := range meta.NodesOf(t.Placements[i].All()) {
			p.Replicas = append(p.Replicas, int32(node))
			if _, up := all.find(node); up {
				p.ISR = append(p.ISR, int32(node))
			} else {
				p.OfflineReplicas = append(p.OfflineReplicas, int32(node))
			}
		}
	}
	return described
}
