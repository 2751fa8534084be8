import assert from "node:assert/strict";
import { test } from "node:test";
import kafkajs from "kafkajs";
import { startCluster } from "./fencepost.js";

test("a fenced producer cannot commit", async (t) => {
  const kafka = await startCluster("--topic=orders");
  t.after(kafka.close);
  const client = new kafkajs.Kafka({ brokers: kafka.brokers, logLevel: kafkajs.logLevel.NOTHING });
  const producer = client.producer({ transactionalId: "shop", idempotent: true });
  t.after(() => producer.disconnect());
  await producer.connect();
  const transaction = await producer.transaction();
  await transaction.send({ topic: "orders", messages: [{ value: "one" }] });

  await kafka.control("fence", { "transactional-id": "shop" });

  // KafkaJS sends a version of EndTxn that is older than PRODUCER_FENCED.
  await assert.rejects(transaction.commit(), { type: "INVALID_PRODUCER_EPOCH" });
});
