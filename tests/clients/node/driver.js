// Drives KafkaJS. The protocol is in ../README.md.
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import kafkajs from "kafkajs";

const { CompressionTypes, Kafka, logLevel } = kafkajs;
const codecs = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP };
// Standard output belongs to the port number.
const logCreator = () => (entry) => console.error(JSON.stringify(entry.log));

class Driver {
  #options;
  #kafka;
  #producer;
  #transaction;
  #consumer;
  #assigned = 0;
  #closing = false;
  /** The batch that `eachBatch` is blocked on, which also holds back a rebalance. */
  #batch;

  async open(...words) {
    this.#options = Object.fromEntries(words.map((word) => word.split("=")));
    const { bootstrap, id, group } = this.#options;
    this.#kafka = new Kafka({ brokers: bootstrap.split(","), logLevel: logLevel.WARN, logCreator });
    if (id) {
      this.#producer = this.#kafka.producer({
        transactionalId: id,
        idempotent: true,
        maxInFlightRequests: 1,
      });
      await this.#producer.connect();
      // KafkaJS takes the transactional id at its first transaction.
      await this.begin();
    }
    if (group) await this.#consume();
  }

  async #consume() {
    const { group, topic, isolation } = this.#options;
    const consumer = this.#kafka.consumer({
      groupId: group,
      readUncommitted: isolation === "read_uncommitted",
    });
    this.#consumer = consumer;
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      this.#assigned = payload.memberAssignment[topic]?.length ?? 0;
    });
    await consumer.subscribe({ topic, fromBeginning: true });
    await consumer.run({
      autoCommit: false,
      eachBatch: async ({ batch: { partition, messages } }) => {
        if (this.#closing) return;
        const records = messages.map(({ offset, value }) => `${partition}:${offset}:${value}`);
        await new Promise((release) => (this.#batch = { records, release }));
      },
    });
  }

  async create(topic, partitions, replicas) {
    const admin = this.#kafka.admin();
    await admin.connect();
    await admin.createTopics({
      topics: [{ topic, numPartitions: Number(partitions), replicationFactor: Number(replicas) }],
      waitForLeaders: false,
    });
    await admin.disconnect();
  }

  async begin() {
    if (!this.#transaction?.isActive()) this.#transaction = await this.#producer.transaction();
  }

  async commit() {
    await this.#transaction.commit();
  }

  async abort() {
    await this.#transaction.abort();
  }

  async send(topic, partition, value) {
    const [{ baseOffset }] = await this.#transaction.send({
      topic,
      compression: codecs[this.#options.codec],
      messages: [{ partition: Number(partition), value }],
    });
    return baseOffset;
  }

  async stage(partition, offset) {
    const { group, topic } = this.#options;
    await this.#transaction.sendOffsets({
      consumerGroupId: group,
      topics: [{ topic, partitions: [{ partition: Number(partition), offset }] }],
    });
  }

  async poll() {
    if (this.#batch?.polled) {
      this.#batch.release();
      this.#batch = undefined;
    }
    await setTimeout(20);
    if (!this.#batch) return "";
    this.#batch.polled = true;
    return this.#batch.records.join(" ");
  }

  assigned() {
    return this.#assigned;
  }

  async close() {
    this.#closing = true;
    this.#batch?.release();
    await this.#consumer?.disconnect();
    await this.#producer?.disconnect();
  }
}

const server = createServer(async (socket) => {
  const driver = new Driver();
  for await (const line of createInterface(socket)) {
    const [verb, ...words] = line.split(" ");
    try {
      socket.write(`ok ${(await driver[verb](...words)) ?? ""}\n`);
    } catch (error) {
      socket.write(`error ${error.type} ${error.message.replaceAll("\n", " ")}\n`);
    }
  }
  await driver.close();
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
