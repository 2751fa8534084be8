"""Turns each order into an invoice, exactly once. Or does it? Pass --fixed for the repair."""

import os
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer

brokers = os.environ["KAFKA_BOOTSTRAP_SERVERS"]
producer = Producer({"bootstrap.servers": brokers, "transactional.id": "billing"})
consumer = Consumer(
    {
        "bootstrap.servers": brokers,
        "group.id": "billing",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
)


def rewind() -> None:
    """Goes back to the committed offsets, so that the aborted orders are read again."""
    for partition in consumer.committed(consumer.assignment()):
        if partition.offset < 0:
            partition.offset = OFFSET_BEGINNING
        consumer.seek(partition)


producer.init_transactions()
consumer.subscribe(["orders"])
while True:
    orders = [order for order in consumer.consume(100, timeout=0.1) if not order.error()]
    if not orders:
        continue
    try:
        producer.begin_transaction()
        for order in orders:
            producer.produce("invoices", key=order.key(), value=order.value())
        positions = consumer.position(consumer.assignment())
        producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
        producer.commit_transaction()
    except KafkaException as error:
        if not error.args[0].txn_requires_abort():
            raise
        producer.abort_transaction()
        if "--fixed" in sys.argv:
            rewind()
