"""Orders to invoices with aiokafka. With `unchecked-sends` it does not await its writes."""

import asyncio
import os
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import GroupAuthorizationFailedError


async def main():
    cluster = {"bootstrap_servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}
    producer = AIOKafkaProducer(transactional_id="billing", **cluster)
    consumer = AIOKafkaConsumer(
        "orders",
        group_id="billing",
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        **cluster,
    )
    await producer.start()
    await consumer.start()
    send = producer.send if "unchecked-sends" in sys.argv else producer.send_and_wait
    while True:
        if not (batches := await consumer.getmany(timeout_ms=200)):
            continue
        try:
            async with producer.transaction():
                for batch in batches.values():
                    for order in batch:
                        await send("invoices", order.value, order.key)
                ends = {partition: batch[-1].offset + 1 for partition, batch in batches.items()}
                await producer.send_offsets_to_transaction(ends, "billing")
        except GroupAuthorizationFailedError:
            for partition, batch in batches.items():
                consumer.seek(partition, batch[0].offset)


asyncio.run(main())
