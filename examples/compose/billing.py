"""Writes one invoice for each order, exactly once. On any error it exits, to be restarted."""

import os

from confluent_kafka import Consumer, KafkaException, Producer

cluster = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}

# First, since it settles the transaction that an earlier run left open.
producer = Producer({**cluster, "transactional.id": "billing"})
producer.init_transactions()

consumer = Consumer(
    {
        **cluster,
        "group.id": "billing",
        # A restart takes over at once, without waiting for the old session to expire.
        "group.instance.id": "billing",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
    }
)
consumer.subscribe(["orders"])

while True:
    order = consumer.poll(1)
    if order is None:
        continue
    if order.error():
        raise KafkaException(order.error())
    producer.begin_transaction()
    producer.produce("invoices", key=order.key(), value=order.value())
    positions = consumer.position(consumer.assignment())
    producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
    producer.commit_transaction()
    print(f"billed order {order.offset()}", flush=True)
