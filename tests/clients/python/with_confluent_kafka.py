from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic


def checked(message):
    if message.error():
        raise KafkaException(message.error())
    return message


class Driver:
    producer = consumer = None

    def open(self, options):
        self.topic = options.get("topic")
        self.common = {"bootstrap.servers": options["bootstrap"]}
        if "id" in options:
            settings = {"transactional.id": options["id"], "compression.type": options["codec"]}
            self.producer = Producer(self.common | settings)
            self.producer.init_transactions()
        if "group" in options:
            settings = {
                "group.id": options["group"],
                "group.protocol": options["protocol"],
                "isolation.level": options["isolation"],
                "auto.offset.reset": "earliest",
                "enable.auto.commit": False,
            }
            self.consumer = Consumer(self.common | settings)
            # A callback, even an empty one, makes a revocation wait for the next poll.
            self.consumer.subscribe([self.topic], on_revoke=lambda *_: None)

    def create(self, topic, partitions, replicas):
        admin = AdminClient(self.common)
        admin.create_topics([NewTopic(topic, partitions, replicas)])[topic].result()

    def begin(self):
        self.producer.begin_transaction()

    def commit(self):
        self.producer.commit_transaction()

    def abort(self):
        self.producer.abort_transaction()

    def send(self, topic, partition, value):
        reports = []
        self.producer.produce(
            topic, value, partition=partition, on_delivery=lambda _, sent: reports.append(sent)
        )
        try:
            self.producer.flush()
        except SystemError as error:
            # A fatal error that comes with a delivery report is wrapped in this.
            raise error.__cause__ from None
        return checked(reports[0]).offset()

    def stage(self, partition, offset):
        self.producer.send_offsets_to_transaction(
            [TopicPartition(self.topic, partition, offset)], self.consumer.consumer_group_metadata()
        )

    def poll(self):
        # One at a time: `consume` can give up partitions after it has collected their records.
        message = self.consumer.poll(0.1)
        if message is None:
            return []
        return [(checked(message).partition(), message.offset(), message.value())]

    def assigned(self):
        return len(self.consumer.assignment())

    def close(self):
        if self.consumer is not None:
            self.consumer.close()
