package compat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

// kafkaGoClient is its seeds.
type kafkaGoClient []string

// admin has a transport of its own, since the shared one keeps metadata for seconds.
func (seeds kafkaGoClient) admin() (admin *kafka.Client, done func()) {
	transport := new(kafka.Transport)
	return &kafka.Client{Addr: kafka.TCP(seeds...), Transport: transport}, transport.CloseIdleConnections
}

func (seeds kafkaGoClient) create(ctx context.Context, topic string) error {
	admin, done := seeds.admin()
	defer done()
	created, err := admin.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{
		Topic: topic, NumPartitions: 2, ReplicationFactor: -1, ConfigEntries: []kafka.ConfigEntry{{ConfigName: "retention.ms", ConfigValue: "3600000"}},
	}}})
	if err != nil {
		return err
	}
	grown, err := admin.CreatePartitions(ctx, &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: topic, Count: 3}}})
	if err != nil {
		return err
	}
	return errors.Join(created.Errors[topic], grown.Errors[topic])
}

func (seeds kafkaGoClient) produce(ctx context.Context, topic string, count int) error {
	writer := &kafka.Writer{Addr: kafka.TCP(seeds...), Topic: topic, Balancer: &kafka.Hash{}, RequiredAcks: kafka.RequireAll, Compression: kafka.Zstd}
	var messages []kafka.Message
	for n := range count {
		messages = append(messages, kafka.Message{
			Key: fmt.Append(nil, "k", n), Value: fmt.Append(nil, n), Headers: []kafka.Header{{Key: "from", Value: []byte("kafka")}},
		})
	}
	return errors.Join(writer.WriteMessages(ctx, messages...), writer.Close())
}

func (seeds kafkaGoClient) consume(ctx context.Context, topic string, seen func(string)) error {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: seeds, GroupID: topic, Topic: topic, CommitInterval: 200 * time.Millisecond, MaxWait: time.Second, JoinGroupBackoff: time.Second,
	})
	// It reports each failure that it goes on to recover from.
	for ctx.Err() == nil {
		message, err := reader.ReadMessage(ctx)
		if err == nil {
			seen(string(message.Value))
		}
	}
	return reader.Close()
}

func (seeds kafkaGoClient) inspect(ctx context.Context, topic string) (string, error) {
	admin, done := seeds.admin()
	defer done()
	metadata, metadataErr := admin.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	configs, configsErr := admin.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{
		{ResourceType: kafka.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"retention.ms"}},
	}})
	groups, listErr := admin.ListGroups(ctx, &kafka.ListGroupsRequest{})
	described, describeErr := admin.DescribeGroups(ctx, &kafka.DescribeGroupsRequest{GroupIDs: []string{topic}})
	commits, commitsErr := admin.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: topic, Topics: map[string][]int{topic: {0, 1, 2}}})
	if err := errors.Join(metadataErr, configsErr, listErr, describeErr, commitsErr); err != nil {
		return "", err
	}
	var committed int64
	for _, commit := range commits.Topics[topic] {
		committed += max(commit.CommittedOffset, 0)
	}
	listed := slices.ContainsFunc(groups.Groups, func(g kafka.ListGroupsResponseGroup) bool { return g.GroupID == topic })
	group := described.Groups[0]
	retention := configs.Resources[0].ConfigEntries[0].ConfigValue
	return inspection(len(metadata.Topics[0].Partitions), retention, listed, group.GroupState, len(group.Members), committed), nil
}

func (seeds kafkaGoClient) remove(ctx context.Context, topic string) error {
	admin, done := seeds.admin()
	defer done()
	groups, groupsErr := admin.DeleteGroups(ctx, &kafka.DeleteGroupsRequest{GroupIDs: []string{topic}})
	topics, topicsErr := admin.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: []string{topic}})
	if err := errors.Join(groupsErr, topicsErr); err != nil {
		return err
	}
	return errors.Join(groups.Errors[topic], topics.Errors[topic])
}
