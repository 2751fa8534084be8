from kafka import (
    ConsumerRebalanceListener,
    KafkaAdminClient,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
)


class Driver(ConsumerRebalanceListener):
    producer = consumer = None
    joining = True

    def open(self, options):
        self.topic = options.get("topic")
        self.bootstrap = options["bootstrap"].split(",")
        if "id" in options:
            self.producer = KafkaProducer(
                bootstrap_servers=self.bootstrap,
                transactional_id=options["id"],
                compression_type=None if options["codec"] == "none" else options["codec"],
            )
            self.producer.init_transactions()
        if "group" in options:
            self.consumer = KafkaConsumer(
                bootstrap_servers=self.bootstrap,
                group_id=options["group"],
                isolation_level=options["isolation"],
                auto_offset_reset="earliest",
                enable_auto_commit=False,
            )
            self.consumer.subscribe([self.topic], listener=self)

    def on_partitions_revoked(self, revoked):
        self.joining = True

    def on_partitions_assigned(self, assigned):
        self.joining = False

    def create(self, topic, partitions, replicas):
        admin = KafkaAdminClient(bootstrap_servers=self.bootstrap)
        admin.create_topics({topic: {"num_partitions": partitions, "replication_factor": replicas}})
        admin.close()

    def begin(self):
        self.producer.begin_transaction()

    def commit(self):
        self.producer.commit_transaction()

    def abort(self):
        self.producer.abort_transaction()

    def send(self, topic, partition, value):
        return self.producer.send(topic, value.encode(), partition=partition).get().offset

    def stage(self, partition, offset):
        offsets = {TopicPartition(self.topic, partition): OffsetAndMetadata(offset, "", -1)}
        self.producer.send_offsets_to_transaction(offsets, self.consumer.group_metadata())

    def poll(self):
        self.finish_joining()
        batches = self.consumer.poll(timeout_ms=100).values()
        self.finish_joining()
        return [(each.partition, each.offset, each.value) for batch in batches for each in batch]

    def finish_joining(self):
        """The client forgets a join that ends between two polls, on Kafka too: ask for another."""
        coordinator = self.consumer._coordinator
        while self.joining:
            if not coordinator.need_rejoin():
                coordinator.request_rejoin()
            coordinator.poll()

    def assigned(self):
        return len(self.consumer.assignment())

    def close(self):
        for client in filter(None, [self.consumer, self.producer]):
            client.close()
