// Orders to invoices with kafkajs. Each switch is a style or a mistake.
import { randomUUID } from "node:crypto";
import { Kafka } from "kafkajs";

const on = (name) => process.argv.includes(name);
const kafka = new Kafka({ brokers: process.env.KAFKA_BOOTSTRAP_SERVERS.split(",") });
const transactionalId = on("random-id") ? randomUUID() : "billing";
const producer = kafka.producer({ transactionalId, maxInFlightRequests: 1, idempotent: true });
const consumer = kafka.consumer({ groupId: "billing", readUncommitted: on("read-uncommitted") });

async function transact({ topic, partition, messages }) {
  const transaction = await producer.transaction();
  const invoices = messages.map(({ key, value }) => ({ key, value: `${value}|${randomUUID()}` }));
  await transaction.send({ topic: "invoices", messages: invoices });
  const offset = String(Number(messages.at(-1).offset) + 1);
  const topics = [{ topic, partitions: [{ partition, offset }] }];
  await transaction.sendOffsets({ consumerGroupId: "billing", topics });
  await transaction.commit();
}

function crash(error) {
  console.error(error);
  process.exit(1);
}

await producer.connect();
// The first transaction fences any earlier instance, which must happen before offsets are read.
await (await producer.transaction()).abort();
await consumer.connect();
await consumer.subscribe({ topic: "orders", fromBeginning: true });
await consumer.run({ autoCommit: false, eachBatch: ({ batch }) => transact(batch).catch(crash) });
