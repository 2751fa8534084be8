"""Real clients for the page's tests: runs each line, a JSON string of Python, and answers it."""

import json
import sys
import threading

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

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


def delete_topic(topic):
    admin = AdminClient(BOOTSTRAP)
    admin.delete_topics([topic])[topic].result()


quieting, workers = threading.Event(), []


def traffic(topic, partitions, ids):
    """Short transactions, from each id to its share of the partitions, until `quiet`."""

    def work(number):
        client = producer(f"worker-{number}")
        while not quieting.wait(0.05):
            for partition in range(number, partitions, ids):
                client.produce(topic, json.dumps({"id": partition}), partition=partition)
            client.flush()
            quieting.wait(0.1)
            client.commit_transaction()
            client.begin_transaction()

    for number in range(ids):
        workers.append(threading.Thread(target=work, args=[number], daemon=True))
        workers[-1].start()


def quiet():
    quieting.set()
    for worker in workers:
        worker.join()


for line in sys.stdin:
    try:
        exec(json.loads(line))
        print("ok", flush=True)
    except KafkaException as error:
        print(error.args[0].name(), flush=True)
