"""The scenario's steps with confluent-kafka: confluent.py SEEDS STEP TOPIC [COUNT]."""

import signal
import sys
import threading

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

seeds, step, topic, *rest = sys.argv[1:]
config = {"bootstrap.servers": seeds}


def only(futures):
    (future,) = futures.values()
    return future.result()


def create():
    admin = AdminClient(config)
    only(admin.create_topics([NewTopic(topic, 2, config={"retention.ms": "3600000"})]))
    only(admin.create_partitions([NewPartitions(topic, 3)]))


def produce():
    producer = Producer({**config, "enable.idempotence": True, "compression.type": "zstd"})
    errors = []
    for n in range(int(rest[0])):
        producer.produce(topic, str(n), f"k{n}", headers={"from": "kafka"}, on_delivery=lambda e, _: errors.append(e))
    producer.flush()
    assert not any(errors), errors


def consume():
    stopped = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stopped.set())
    consumer = Consumer(
        {
            **config,
            "group.id": topic,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 200,
            "partition.assignment.strategy": "cooperative-sticky",
        }
    )
    consumer.subscribe([topic])
    while not stopped.is_set():
        message = consumer.poll(0.2)
        if message is not None:
            assert not message.error(), message.error()
            print(message.value().decode(), flush=True)
    consumer.close()


def transact():
    def begin(value, producer=None):
        if producer is None:
            producer = Producer({**config, "transactional.id": topic})
            producer.init_transactions()
        producer.begin_transaction()
        producer.produce(topic, value, partition=0)
        producer.flush()
        return producer

    group = Consumer({**config, "group.id": topic}).consumer_group_metadata()
    first = begin("committed")
    first.send_offsets_to_transaction([TopicPartition(topic, 0, 1)], group)
    first.commit_transaction()
    begin("aborted", first).send_offsets_to_transaction([TopicPartition(topic, 0, 2)], group)
    first.abort_transaction()
    begin("zombie", first)
    begin("successor").commit_transaction()
    try:
        first.commit_transaction()
    except KafkaException as e:
        assert e.args[0].code() == KafkaError._FENCED, e
        print("fenced")


def inspect():
    admin = AdminClient(config)
    partitions = len(admin.list_topics(topic).topics[topic].partitions)
    retention = only(admin.describe_configs([ConfigResource("topic", topic)]))["retention.ms"].value
    listed = [g.group_id for g in admin.list_consumer_groups().result().valid].count(topic) == 1
    group = only(admin.describe_consumer_groups([topic]))
    commits = only(admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(topic)])).topic_partitions
    print(
        f"partitions={partitions} retention={retention} listed={str(listed).lower()}",
        f"state={group.state.name.title()} members={len(group.members)} committed={sum(c.offset for c in commits)}",
    )


def remove():
    admin = AdminClient(config)
    only(admin.delete_consumer_groups([topic]))
    only(admin.delete_topics([topic]))


{f.__name__: f for f in (create, produce, consume, transact, inspect, remove)}[step]()
