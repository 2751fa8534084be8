"""Prints the records of a topic. An argument sets another isolation level."""

import os
import sys

from confluent_kafka import Consumer, KafkaException

consumer = Consumer(
    {
        "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        "group.id": "audit",
        "isolation.level": sys.argv[1] if len(sys.argv) > 1 else "read_committed",
    }
)
consumer.subscribe(["shipments"])
while True:
    message = consumer.poll(1)
    if message is None:
        continue
    if message.error():
        raise KafkaException(message.error())
    print(f"read {message.value()!r} at offset {message.offset()}", flush=True)
