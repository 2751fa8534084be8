# yaml-language-server: $schema=schema.json
version: 1
title: A pause outlasts the transaction timeout
summary: A producer is fenced although it is the only one. It was too slow, and the coordinator gave up on it.
takeaway: >
  A timeout aborts the transaction and raises the epoch, so it looks just like a rival. It runs
  from the first write, and later writes do not extend it.
in-production: >
  Look for a long garbage collection or a slow call inside the transaction. Commit more often or
  raise the timeout; Kafka Streams sets it to only 10 seconds.
client-settings:
  - name: transaction.timeout.ms
    why: Must cover the slowest transaction from its first write to its commit.
    link: https://kafka.apache.org/documentation/#producerconfigs_transaction.timeout.ms
sources:
  - https://github.com/corda/corda-runtime-os/pull/2418
  - https://github.com/apache/kafka/pull/20534

topics:
  orders: {}
actors:
  slow: { transactional.id: app, transaction.timeout.ms: 4000 }
  reader: { isolation.level: read_committed }

steps:
  - title: A transaction begins
    do:
      - init: { by: slow }
      - send: { by: slow, topic: orders, value: order-1 }

  - title: The producer stalls
    say: The coordinator writes an ABORT marker at the next epoch. The producer is not told.
    do:
      - time-out: { by: slow }
      - expect: { producer: slow, state: CompleteAbort, epoch: 1, fenced: true }
      - expect: { partition: orders:0, high-watermark: 2, last-stable-offset: 2 }

  - title: It carries on, and is refused
    do:
      - send: { by: slow, topic: orders, value: order-2, error: INVALID_PRODUCER_EPOCH }
      - commit: { by: slow, error: PRODUCER_FENCED }
      - poll: { by: reader, sees: [] }
