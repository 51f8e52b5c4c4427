// The scenario's steps with KafkaJS: kafkajs.js SEEDS STEP TOPIC [COUNT].
import { once } from "node:events";
import kafkajs from "kafkajs";

const [seeds, step, topic, count] = process.argv.slice(2);
const kafka = new kafkajs.Kafka({
  brokers: seeds.split(","),
  logCreator: () => (entry) => console.error(JSON.stringify(entry.log)),
});

async function using(client, work) {
  await client.connect();
  await work(client);
  await client.disconnect();
}

const steps = {
  create: () =>
    using(kafka.admin(), async (admin) => {
      const configEntries = [{ name: "retention.ms", value: "3600000" }];
      await admin.createTopics({ topics: [{ topic, numPartitions: 2, configEntries }] });
      await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
    }),

  produce: () =>
    using(kafka.producer({ idempotent: true }), async (producer) => {
      const message = (_, n) => ({ key: `k${n}`, value: `${n}`, headers: { from: "kafka" } });
      const messages = Array.from({ length: Number(count) }, message);
      await producer.send({ topic, messages, compression: kafkajs.CompressionTypes.GZIP });
    }),

  consume: () =>
    using(kafka.consumer({ groupId: topic, maxWaitTimeInMs: 500 }), async (consumer) => {
      const interrupted = once(process, "SIGINT");
      await consumer.subscribe({ topic, fromBeginning: true });
      await consumer.run({ eachMessage: async ({ message }) => console.log(`${message.value}`) });
      await interrupted;
    }),

  transact: async () => {
    const [first, second] = [1, 2].map(() => kafka.producer({ transactionalId: topic, maxInFlightRequests: 1 }));
    const begin = async (producer, value, offset) => {
      const transaction = await producer.transaction();
      await transaction.send({ topic, messages: [{ value, partition: 0 }] });
      if (offset) {
        const topics = [{ topic, partitions: [{ partition: 0, offset }] }];
        await transaction.sendOffsets({ consumerGroupId: topic, topics });
      }
      return transaction;
    };
    await using(first, async () => {
      await (await begin(first, "committed", "1")).commit();
      await (await begin(first, "aborted", "2")).abort();
      const zombie = await begin(first, "zombie");
      await using(second, async () => (await begin(second, "successor")).commit());
      await zombie.commit().catch((error) => console.log(error.type === "INVALID_PRODUCER_EPOCH" ? "fenced" : error));
    });
  },

  inspect: () =>
    using(kafka.admin(), async (admin) => {
      const { topics } = await admin.fetchTopicMetadata({ topics: [topic] });
      const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: topic, configNames: ["retention.ms"] }];
      const retention = (await admin.describeConfigs({ resources })).resources[0].configEntries[0].configValue;
      const listed = (await admin.listGroups()).groups.filter((g) => g.groupId === topic).length === 1;
      const [group] = (await admin.describeGroups([topic])).groups;
      const [commits] = await admin.fetchOffsets({ groupId: topic, topics: [topic] });
      const committed = commits.partitions.reduce((sum, p) => sum + Math.max(Number(p.offset), 0), 0);
      console.log(
        `partitions=${topics[0].partitions.length} retention=${retention} listed=${listed}`,
        `state=${group.state} members=${group.members.length} committed=${committed}`,
      );
    }),

  remove: () =>
    using(kafka.admin(), async (admin) => {
      await admin.deleteGroups([topic]);
      await admin.deleteTopics({ topics: [topic] });
    }),
};

await steps[step]();
