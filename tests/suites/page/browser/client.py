"""Real clients for the page's tests: runs each line, a JSON string of Python, and answers it."""

import json
import sys

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

BOOTSTRAP = {"bootstrap.servers": sys.argv[1], "log_level": 0}


def producer(transactional_id=None, settings=None):
    """A producer; with an id, one that has begun a transaction."""
    config = {**BOOTSTRAP, **(settings or {})}
    if transactional_id is None:
        return Producer(config)
    # The longest timeout, so that a transaction stays open however slow the machine is.
    config |= {"transactional.id": transactional_id, "transaction.timeout.ms": 900_000}
    client = Producer({**config, "client.id": "app"})
    client.init_transactions()
    client.begin_transaction()
    return client


def send(client, topic, *values, **fields):
    for value in values:
        client.produce(topic, value, **fields)
    client.flush()


def member(group, topic):
    """A consumer that has joined its group."""
    client = Consumer({**BOOTSTRAP, "group.id": group, "client.id": "app"})
    client.subscribe([topic])
    while not client.assignment():
        client.poll(0.05)
    return client


def stage(client, consumer, topic, offset):
    offsets = [TopicPartition(topic, 0, offset)]
    client.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())


for line in sys.stdin:
    try:
        exec(json.loads(line))
        print("ok", flush=True)
    except KafkaException as error:
        print(error.args[0].name(), flush=True)
