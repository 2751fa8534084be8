# yaml-language-server: $schema=schema.json
version: 1
title: An abort takes back records and offsets together
summary: >
  The story of eos-fencing, but the second transaction aborts. Its result is never seen, its
  offset never counts, and the zombie is fenced all the same.
takeaway: >
  An abort removes nothing from the log. It adds a marker, consumers skip the records before it,
  and the staged offsets are dropped.
in-production: >
  After an abort, seek the consumer back to its committed offsets. Kafka does not do that for you:
  see abort-without-rewind.
client-settings:
  - name: isolation.level
    why: Must be read_committed, or the aborted result is delivered.
    link: https://kafka.apache.org/documentation/#consumerconfigs_isolation.level
  - name: transactional.id
    why: The same after a restart, and different for instances that run side by side.
    link: https://kafka.apache.org/documentation/#producerconfigs_transactional.id

topics:
  orders: { partitions: 1, replicas: 3 }
actors:
  tx: { transactional.id: order-service }
  tx-zombie: { transactional.id: order-service }
  eos: { group.id: billing, isolation.level: read_committed }

steps:
  - title: Ready
    say: The new instance takes the id from the old one, which is fenced from this moment.
    do:
      - init: { by: tx-zombie }
      - init: { by: tx }
      - expect: { producer: tx, state: Empty, epoch: 1 }

  - title: First transaction begun
    say: Nothing reaches the broker until the first write.
    do:
      - begin: { by: tx }
      - poll: { by: eos, sees: [] }

  - title: Produced but uncommitted
    say: The records are in the log, beyond the last stable offset.
    do:
      - send: { by: tx, topic: orders, values: [order-1, order-2], offset: 0 }
      - poll: { by: eos, sees: [] }
      - expect: { partition: orders:0, high-watermark: 2, last-stable-offset: 0 }

  - title: Committed and read
    say: The COMMIT marker takes offset 2 and releases them.
    do:
      - commit: { by: tx }
      - poll: { by: eos, sees: [order-1, order-2] }
      - expect: { partition: orders:0, high-watermark: 3, last-stable-offset: 3 }

  - title: Offsets staged
    say: The next transaction holds a result and the consumer's progress.
    do:
      - begin: { by: tx }
      - send: { by: tx, topic: orders, value: invoice-1, offset: 3 }
      - send-offsets: { by: tx, consumer: eos, offsets: { "orders:0": 2 } }
      - poll: { by: eos, sees: [] }
      - expect: { consumer: eos, partition: orders:0, committed: none, staged: 2 }

  - title: Atomic abort
    say: >
      The ABORT marker takes an offset too, and the last stable offset moves past it. The broker
      sends the consumer the aborted record with a note that says so, and the client drops it. The
      group is left with no committed offset, so the work will be done again.
    do:
      - abort: { by: tx }
      - expect: { partition: orders:0, high-watermark: 5, last-stable-offset: 5 }
      - poll: { by: eos, sees: [], position: 5 }
      - expect: { consumer: eos, partition: orders:0, committed: none, staged: none }
      - expect: { producer: tx, state: CompleteAbort, epoch: { v1: 1, v2: 3 } }

  - title: Zombie fenced
    say: The abort has not given the id back. The old instance is refused.
    do:
      - begin: { by: tx-zombie }
      - send:
          by: tx-zombie
          topic: orders
          value: invoice-1-again
          error: { v1: PRODUCER_FENCED, v2: INVALID_PRODUCER_EPOCH }
      - commit: { by: tx-zombie, error: PRODUCER_FENCED }
      - poll: { by: eos, sees: [] }
      - expect: { producer: tx-zombie, fenced: true }
