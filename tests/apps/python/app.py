"""Orders to invoices with confluent-kafka. Each switch is a style or a mistake."""

import json
import os
import sys
import time
import uuid
from collections import Counter
from datetime import datetime

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition

SWITCHES = set(sys.argv[1:])
BOOTSTRAP = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}
counts = Counter()


def on(switch):
    return switch in SWITCHES


def invoices(message):
    order = json.loads(message.value())
    if on("filter") and order["id"] % 4:
        return []
    if on("stamped"):
        order |= {"at": datetime.now().isoformat(), "meta": {"trace": str(uuid.uuid4())}}
    if on("provenance"):
        order["source"] = f"{message.partition()}@{message.offset()}"
    if on("count-in-memory"):
        counts[order["id"] % 2] += 1
        return [(str(order["id"] % 2), str(counts[order["id"] % 2]))]
    if on("total-in-memory"):
        counts[order["id"] % 2] += order["id"]
        order |= {"customer": order["id"] % 2, "total": counts[order["id"] % 2]}
    if on("dead-letters") and order["id"] == 28:
        plain.produce("rejects", message.value())
        plain.flush()
    if on("noise"):
        return [(None, str(uuid.uuid4()))]
    return [(message.key(), json.dumps(order))] * (2 if on("fan-out") else 1)


def new_producer():
    name = str(uuid.uuid4()) if on("random-id") else "billing"
    made = Producer(BOOTSTRAP | {"transactional.id": name})
    made.init_transactions()
    return made


def next_offsets(batch):
    step = 0 if on("one-short") else 1
    ends = {(m.topic(), m.partition()): m.offset() + step for m in batch}
    return [TopicPartition(*partition, end) for partition, end in ends.items()]


def retrying(call):
    while True:
        try:
            return call()
        except KafkaException as failure:
            if not failure.args[0].retriable():
                raise


def commit():
    if on("resend-on-timeout"):
        producer.commit_transaction(2)
    else:
        retrying(producer.commit_transaction)


def transact(batch):
    offsets = next_offsets(batch)
    if on("commit-first"):
        consumer.commit(offsets=offsets, asynchronous=False)
    producer.begin_transaction()
    for message in batch:
        for key, value in invoices(message):
            (plain if on("plain-output") else producer).produce("invoices", value, key)
    if on("plain-output"):
        plain.flush()
    if on("second-transaction"):
        commit()
        producer.begin_transaction()
    if not SWITCHES & {"commit-first", "commit-after"}:
        group = consumer.consumer_group_metadata()
        retrying(lambda: producer.send_offsets_to_transaction(offsets, group))
    commit()
    if on("commit-after"):
        consumer.commit(offsets=offsets, asynchronous=False)


def rewind():
    partitions = consumer.committed(consumer.assignment())
    for partition in partitions[:1] if on("partial-rewind") else partitions:
        if partition.offset < 0:
            if on("skip-uncommitted"):
                continue
            partition.offset = OFFSET_BEGINNING
        consumer.seek(partition)


def process(batch):
    global producer
    try:
        transact(batch)
    except KafkaException as failure:
        if failure.args[0].txn_requires_abort():
            retrying(producer.abort_transaction)
            if not on("no-rewind"):
                rewind()
        elif on("swallow-fence"):
            producer = new_producer()
        elif on("resend-on-timeout") and failure.args[0].retriable():
            retrying(producer.commit_transaction)
            process(batch)
        else:
            raise


producer = new_producer()
plain = Producer(BOOTSTRAP) if SWITCHES & {"plain-output", "dead-letters"} else None
consumer = Consumer(
    BOOTSTRAP
    | {
        "group.id": "billing",
        "group.protocol": "consumer" if on("kip-848") else "classic",
        "auto.offset.reset": "latest" if on("latest") else "earliest",
        "enable.auto.commit": on("auto-commit"),
        "isolation.level": "read_uncommitted" if on("read-uncommitted") else "read_committed",
    }
)
consumer.subscribe(["orders"])
while True:
    if polled := [message for message in consumer.consume(100, 0.1) if not message.error()]:
        time.sleep(2 if on("slow") else 0)
        process(polled)
