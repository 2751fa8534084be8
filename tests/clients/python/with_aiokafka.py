import asyncio

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic


class Driver(ConsumerRebalanceListener):
    producer = consumer = None

    async def open(self, options):
        self.options = options
        self.bootstrap = options["bootstrap"].split(",")
        self.between_batches = asyncio.Event()
        self.between_batches.set()
        if "id" in options:
            self.producer = AIOKafkaProducer(
                bootstrap_servers=self.bootstrap,
                transactional_id=options["id"],
                compression_type=None if options["codec"] == "none" else options["codec"],
            )
            await self.producer.start()
        if "group" in options:
            self.consumer = AIOKafkaConsumer(
                bootstrap_servers=self.bootstrap,
                group_id=options["group"],
                isolation_level=options["isolation"],
                auto_offset_reset="earliest",
                enable_auto_commit=False,
            )
            self.consumer.subscribe([options["topic"]], listener=self)
            await self.consumer.start()

    async def on_partitions_revoked(self, revoked):
        await self.between_batches.wait()

    def on_partitions_assigned(self, assigned):
        pass

    async def create(self, topic, partitions, replicas):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.bootstrap)
        await admin.start()
        await admin.create_topics([NewTopic(topic, partitions, replicas)])
        await admin.close()

    async def begin(self):
        await self.producer.begin_transaction()

    async def commit(self):
        await self.producer.commit_transaction()

    async def abort(self):
        await self.producer.abort_transaction()

    async def send(self, topic, partition, value):
        sent = await self.producer.send_and_wait(topic, value.encode(), partition=partition)
        return sent.offset

    async def stage(self, partition, offset):
        offsets = {TopicPartition(self.options["topic"], partition): offset}
        await self.producer.send_offsets_to_transaction(offsets, self.options["group"])

    async def poll(self):
        self.between_batches.set()
        batches = (await self.consumer.getmany(timeout_ms=100)).values()
        if batches:
            self.between_batches.clear()
        return [(each.partition, each.offset, each.value) for batch in batches for each in batch]

    async def assigned(self):
        return len(self.consumer.assignment())

    async def close(self):
        self.between_batches.set()
        for client in filter(None, [self.consumer, self.producer]):
            await client.stop()
