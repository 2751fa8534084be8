import pytest
from confluent_kafka import KafkaException, Producer
from fencepost import Cluster

pytestmark = pytest.mark.kafka(topics=["orders"])


@pytest.fixture
def producer(kafka: Cluster) -> Producer:
    """A producer with one record in an open transaction."""
    producer = Producer({"bootstrap.servers": kafka.bootstrap_servers, "transactional.id": "shop"})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce("orders", b"one")
    producer.flush()
    return producer


def test_a_fenced_producer_cannot_commit(kafka: Cluster, producer: Producer) -> None:
    kafka.fence("shop")

    with pytest.raises(KafkaException, match="fenced"):
        producer.commit_transaction()


def test_a_commit_survives_a_lost_reply(kafka: Cluster, producer: Producer) -> None:
    kafka.fault_add("lost-reply", api="EndTxn", after=True, disconnect=True)

    producer.commit_transaction()

    [orders] = kafka.state()["partitions"]
    assert orders["last_stable_offset"] == 2  # the record and one marker
