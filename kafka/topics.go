package kafka

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// useDefault stands for a number of partitions or replicas that is left to the server.
const useDefault = -1

var errOwnPlacement = refuse(kerr.InvalidReplicaAssignment, "Brock places replicas itself; give only the number of partitions and the replication factor")

// adminCodeOf is codeOf for a change of topics.
func adminCodeOf(err error) int16 {
	switch {
	case problem.Is(err, problem.Unavailable):
		return kerr.NotController.Code
	case problem.Is(err, problem.Overloaded):
		return kerr.PolicyViolation.Code
	}
	return codeOf(err)
}

// invalidAs gives invalid_request the code of what was asked for.
func invalidAs(code *kerr.Error, err error) error {
	if problem.Is(err, problem.InvalidRequest) {
		return refuse(code, "%v", err)
	}
	return err
}

func createTopics(r *request, q *kmsg.CreateTopicsRequest) (kmsg.Response, error) {
	layout, err := r.call.Layout()
	if err != nil {
		return nil, err
	}
	response := kmsg.NewPtrCreateTopicsResponse()
	for _, asked := range q.Topics {
		answer := kmsg.NewCreateTopicsResponseTopic()
		answer.Topic = asked.Topic
		answer.Configs = []kmsg.CreateTopicsResponseTopicConfig{}
		t, err := createTopic(r.call, layout.Members, asked, q.ValidateOnly)
		answer.ErrorCode = adminCodeOf(err)
		answer.ErrorMessage = messageOf(err)
		if err == nil {
			describeCreated(r.call, t, &answer)
		}
		response.Topics = append(response.Topics, answer)
	}
	return response, nil
}

func createTopic(call *broker.Call, nodes int, asked kmsg.CreateTopicsRequestTopic, dryRun bool) (*meta.Topic, error) {
	if err := checkTopicName(asked.Topic); err != nil {
		return nil, err
	}
	if err := call.Require(asked.Topic, broker.ActionManage); err != nil {
		return nil, err
	}
	errExists := refuse(kerr.TopicAlreadyExists, "topic %s already exists", asked.Topic)
	if _, err := call.Topics().Find(asked.Topic); err == nil {
		return nil, errExists
	}
	settings, err := settingsOf(asked, nodes)
	if err != nil {
		return nil, err
	}
	if dryRun {
		return call.Topics().CheckCreate(asked.Topic, settings)
	}
	state, created, err := call.Topics().Create(asked.Topic, settings)
	if err == nil && !created {
		return nil, errExists
	}
	return state.Topic, invalidAs(kerr.InvalidConfig, err)
}

func settingsOf(asked kmsg.CreateTopicsRequestTopic, nodes int) (meta.SettingsPatch, error) {
	given := configs{}
	for _, c := range asked.Configs {
		if err := given.set(c.Name, c.Value); err != nil {
			return meta.SettingsPatch{}, err
		}
	}
	settings := given.patch()
	partitions, replicas := int(asked.NumPartitions), int(asked.ReplicationFactor)
	if partitions != useDefault {
		settings.Partitions = &partitions
	}
	if replicas != useDefault {
		settings.ReplicationFactor = &replicas
	}
	switch {
	case len(asked.ReplicaAssignment) > 0:
		return settings, errOwnPlacement
	case partitions != useDefault && (partitions < 1 || partitions > meta.MaxPartitions):
		return settings, refuse(kerr.InvalidPartitions, "a topic has 1 to %d partitions, not %d", meta.MaxPartitions, partitions)
	case replicas != useDefault && (replicas < 1 || replicas > nodes):
		return settings, refuse(kerr.InvalidReplicationFactor, "the replication factor must be 1 to %d, the number of nodes, not %d", nodes, replicas)
	}
	return settings, nil
}

func describeCreated(call *broker.Call, t *meta.Topic, answer *kmsg.CreateTopicsResponseTopic) {
	answer.TopicID = t.ID.Bytes()
	answer.NumPartitions = int32(t.Partitions)
	answer.ReplicationFactor = int16(t.ReplicationFactor)
	described, err := describeTopicConfigs(call, configsOf(t))
	answer.ConfigErrorCode = adminCodeOf(err)
	for _, c := range described {
		answer.Configs = append(answer.Configs, kmsg.CreateTopicsResponseTopicConfig{Name: c.Name, Value: c.Value, Source: int8(c.Source)})
	}
}

func deleteTopics(r *request, q *kmsg.DeleteTopicsRequest) (kmsg.Response, error) {
	if _, err := r.call.Layout(); err != nil {
		return nil, err
	}
	for _, name := range q.TopicNames {
		q.Topics = append(q.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	response := kmsg.NewPtrDeleteTopicsResponse()
	for _, asked := range q.Topics {
		name, err := deleteTopic(r.call, asked)
		response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{
			Topic: name, TopicID: asked.TopicID, ErrorCode: adminCodeOf(err), ErrorMessage: messageOf(err),
		})
	}
	return response, nil
}

func deleteTopic(call *broker.Call, asked kmsg.DeleteTopicsRequestTopic) (name *string, err error) {
	name = asked.Topic
	if name == nil {
		t, err := topicByID(call, asked.TopicID)
		if err != nil {
			return nil, err
		}
		name = &t.Name
	}
	return name, invalidAs(kerr.UnknownTopicOrPartition, call.Topics().Delete(*name))
}

func createPartitions(r *request, q *kmsg.CreatePartitionsRequest) (kmsg.Response, error) {
	if _, err := r.call.Layout(); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrCreatePartitionsResponse()
	for _, asked := range q.Topics {
		err := addPartitions(r.call, asked, q.ValidateOnly)
		response.Topics = append(response.Topics, kmsg.CreatePartitionsResponseTopic{
			Topic: asked.Topic, ErrorCode: adminCodeOf(err), ErrorMessage: messageOf(err),
		})
	}
	return response, nil
}

func addPartitions(call *broker.Call, asked kmsg.CreatePartitionsRequestTopic, dryRun bool) error {
	t, err := call.Topics().Find(asked.Topic)
	switch {
	case err != nil:
		return invalidAs(kerr.UnknownTopicOrPartition, err)
	case len(asked.Assignment) > 0:
		return errOwnPlacement
	case int(asked.Count) <= t.Partitions:
		return refuse(kerr.InvalidPartitions, "topic %s already has %d partitions, and they can only grow", t.Name, t.Partitions)
	}
	return invalidAs(kerr.InvalidPartitions, alterTopic(call, t.Name, meta.SettingsPatch{Partitions: new(int(asked.Count))}, dryRun))
}

func alterTopic(call *broker.Call, name string, settings meta.SettingsPatch, dryRun bool) error {
	if dryRun {
		return call.Topics().CheckAlter(name, settings)
	}
	_, err := call.Topics().Alter(name, settings)
	return err
}
