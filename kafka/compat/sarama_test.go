package compat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// saramaClient is its seeds.
type saramaClient []string

func (seeds saramaClient) administer(work func(sarama.ClusterAdmin) error) error {
	admin, err := sarama.NewClusterAdmin(seeds, sarama.NewConfig())
	if err != nil {
		return err
	}
	return errors.Join(work(admin), admin.Close())
}

func (seeds saramaClient) create(_ context.Context, topic string) error {
	return seeds.administer(func(admin sarama.ClusterAdmin) error {
		detail := &sarama.TopicDetail{NumPartitions: 2, ReplicationFactor: int16(len(seeds)), ConfigEntries: map[string]*string{"retention.ms": new("3600000")}}
		return errors.Join(admin.CreateTopic(topic, detail, false), admin.CreatePartitions(topic, 3, nil, false))
	})
}

func (seeds saramaClient) produce(_ context.Context, topic string, count int) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.Compression = sarama.CompressionSnappy
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Net.MaxOpenRequests = 1
	producer, err := sarama.NewSyncProducer(seeds, config)
	if err != nil {
		return err
	}
	var messages []*sarama.ProducerMessage
	for n := range count {
		messages = append(messages, &sarama.ProducerMessage{
			Topic:   topic,
			Key:     sarama.StringEncoder(fmt.Sprint("k", n)),
			Value:   sarama.StringEncoder(fmt.Sprint(n)),
			Headers: []sarama.RecordHeader{{Key: []byte("from"), Value: []byte("kafka")}},
		})
	}
	return errors.Join(producer.SendMessages(messages), producer.Close())
}

func (seeds saramaClient) consume(ctx context.Context, topic string, seen func(string)) error {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 200 * time.Millisecond
	group, err := sarama.NewConsumerGroup(seeds, topic, config)
	if err != nil {
		return err
	}
	// Consume returns at each rebalance, and when it has run out of retries. Its caller calls it again.
	for ctx.Err() == nil {
		if group.Consume(ctx, []string{topic}, saramaHandler(seen)) != nil {
			time.Sleep(100 * time.Millisecond)
		}
	}
	return group.Close()
}

type saramaHandler func(value string)

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (seen saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		seen(string(message.Value))
		session.MarkMessage(message, "")
	}
	return nil
}

func (seeds saramaClient) inspect(_ context.Context, topic string) (found string, err error) {
	err = seeds.administer(func(admin sarama.ClusterAdmin) error {
		topics, topicsErr := admin.ListTopics()
		groups, listErr := admin.ListConsumerGroups()
		described, describeErr := admin.DescribeConsumerGroups([]string{topic})
		commits, commitsErr := admin.ListConsumerGroupOffsets(topic, nil)
		if err := errors.Join(topicsErr, listErr, describeErr, commitsErr); err != nil {
			return err
		}
		var committed int64
		for _, commit := range commits.Blocks[topic] {
			committed += commit.Offset
		}
		var retention string
		if value := topics[topic].ConfigEntries["retention.ms"]; value != nil {
			retention = *value
		}
		found = inspection(int(topics[topic].NumPartitions), retention, groups[topic] == "consumer", described[0].State, len(described[0].Members), committed)
		return nil
	})
	return found, err
}

func (seeds saramaClient) remove(_ context.Context, topic string) error {
	return seeds.administer(func(admin sarama.ClusterAdmin) error {
		return errors.Join(admin.DeleteConsumerGroup(topic), admin.DeleteTopic(topic))
	})
}
