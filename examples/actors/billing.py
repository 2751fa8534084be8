"""Writes an invoice for each order.

    billing.py exactly-once|at-least-once [BUG]

Each BUG is a mistake from a public incident, which ../incidents/README.md describes.
"""

import os
import sys

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

is_transactional = sys.argv[1] == "exactly-once"
bug = sys.argv[2] if len(sys.argv) > 2 else None
common = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"], "client.id": "billing"}
consumer = Consumer(
    {
        **common,
        "group.id": "billing",
        "enable.auto.commit": False,
        "auto.offset.reset": "earliest",
        "session.timeout.ms": 6000,
    }
)
producer = Producer(
    {
        **common,
        **({"transactional.id": "billing"} if is_transactional else {}),
        "enable.idempotence": True,
    }
)


def write(orders: list[Message]) -> list[KafkaError]:
    """Gives the errors of the invoices that were not written."""
    results: list[KafkaError | None] = []
    for order in orders:
        producer.produce(
            "invoices",
            key=order.key(),
            value=b"invoice for " + (order.value() or b""),
            partition=order.partition() or 0,
            on_delivery=lambda error, _: results.append(error),
        )
    producer.flush()
    return [error for error in results if error]


def bill_at_least_once(orders: list[Message]) -> None:
    errors = write(orders)
    if errors and bug != "refused-write":
        raise KafkaException(errors[0])
    consumer.commit(asynchronous=False)


def bill_exactly_once(orders: list[Message]) -> None:
    producer.begin_transaction()
    try:
        write(orders)
        if bug == "separate-offsets":
            consumer.commit(asynchronous=False)
        else:
            positions = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
        producer.commit_transaction()
    except KafkaException as failure:
        if not failure.args[0].txn_requires_abort() or bug == "rebalance-at-commit":
            raise
        producer.abort_transaction()
        # Backwards, so that each partition ends up at its first order of the batch.
        for order in reversed(orders):
            consumer.seek(TopicPartition("orders", order.partition() or 0, order.offset() or 0))


if is_transactional:
    producer.init_transactions()
consumer.subscribe(["orders"])
while True:
    batch = [order for order in consumer.consume(100, 0.3) if not order.error()]
    if batch:
        (bill_exactly_once if is_transactional else bill_at_least_once)(batch)
