# yaml-language-server: $schema=schema.json
version: 1
title: Exactly-once and zombie fencing
summary: >
  A service writes in transactions, and commits its input offsets with its output. An older
  instance of it, which everyone took for dead, wakes up and tries to write too.
takeaway: >
  Records and offsets commit together or not at all, and only the newest holder of a
  transactional.id can write. The broker enforces both; the application only has to keep its id.
in-production: >
  On ProducerFencedException, close the producer and stop: another instance has taken over. If it
  happens with no second instance, look for a transaction that outlasted its timeout, or another
  environment that uses the same id.
client-settings:
  - name: transactional.id
    why: The same after a restart, and different for instances that run side by side.
    link: https://kafka.apache.org/documentation/#producerconfigs_transactional.id
  - name: isolation.level
    why: Must be read_committed. The Java default shows open and aborted records.
    link: https://kafka.apache.org/documentation/#consumerconfigs_isolation.level
  - name: enable.auto.commit
    why: Must be false, so that offsets are committed only by the transaction.
    link: https://kafka.apache.org/documentation/#consumerconfigs_enable.auto.commit

topics:
  orders: { partitions: 1, replicas: 3 }
actors:
  tx: { transactional.id: order-service }
  tx-zombie: { transactional.id: order-service }
  eos: { group.id: billing, isolation.level: read_committed }

steps:
  - title: Ready
    at: 0s
    say: >
      The old instance holds the id at epoch 0, and then stalls. Its replacement asks for the same
      id and gets epoch 1. That is the fence. Textbooks often put it at the beginning of a
      transaction, but it happens here, in initTransactions(), and nobody tells the zombie.
    do:
      - init: { by: tx-zombie }
      - init: { by: tx }
      - expect: { producer: tx, state: Empty, epoch: 1 }

  - title: First transaction begun
    at: 7s
    say: >
      beginTransaction() only changes a flag in the client. The coordinator learns of a transaction
      with its first write, and its timeout runs from then.
    do:
      - begin: { by: tx }
      - poll: { by: eos, sees: [] }
      - expect: { producer: tx, state: Empty }

  - title: Produced but uncommitted
    at: 13s
    say: >
      The records go straight into the log and are replicated, so the high watermark passes them.
      The last stable offset stays at the first of them, and a read_committed consumer stops there.
    do:
      - send: { by: tx, topic: orders, values: [order-1, order-2], offset: 0 }
      - poll: { by: eos, sees: [] }
      - expect: { partition: orders:0, high-watermark: 2, last-stable-offset: 0 }
      - expect: { producer: tx, state: Ongoing }

  - title: Committed and read
    at: 20s
    say: >
      The coordinator writes a COMMIT marker into the partition. Textbooks leave markers out, but
      each takes an offset: two records end the log at 3. Under transaction version 2 the marker
      also raises the epoch, so that every transaction has its own.
    do:
      - commit: { by: tx }
      - poll: { by: eos, sees: [order-1, order-2] }
      - expect: { partition: orders:0, high-watermark: 3, last-stable-offset: 3 }
      - expect: { producer: tx, state: CompleteCommit, epoch: { v1: 1, v2: 2 } }

  - title: Offsets staged
    at: 28s
    say: >
      The next transaction holds a result and the consumer's progress: offset 2, just after the
      last record handled. That offset is staged, not committed. A consumer that took over the
      partition now would be told to wait.
    do:
      - begin: { by: tx }
      - send: { by: tx, topic: orders, value: invoice-1, offset: 3 }
      - send-offsets: { by: tx, consumer: eos, offsets: { "orders:0": 2 } }
      - poll: { by: eos, sees: [] }
      - expect: { partition: orders:0, high-watermark: 4, last-stable-offset: 3 }
      - expect: { consumer: eos, partition: orders:0, committed: none, staged: 2 }

  - title: Atomic commit
    at: 36s
    say: >
      One decision covers both. A marker in the topic releases the result, and a marker in the
      group's own log makes the offset count. No crash can leave one without the other.
    do:
      - commit: { by: tx }
      - poll: { by: eos, sees: [invoice-1] }
      - expect: { partition: orders:0, high-watermark: 5, last-stable-offset: 5 }
      - expect: { consumer: eos, partition: orders:0, committed: 2, staged: none }
      - expect: { producer: tx, state: CompleteCommit, epoch: { v1: 1, v2: 3 } }

  - title: Zombie fenced
    at: 43s
    say: >
      The old instance wakes up, still at epoch 0, and carries on. Every request is refused and the
      log does not change. The coordinator says PRODUCER_FENCED and a partition says
      INVALID_PRODUCER_EPOCH, so the error depends on which of them the client asks first.
    do:
      - begin: { by: tx-zombie }
      - send:
          by: tx-zombie
          topic: orders
          value: invoice-1-again
          error: { v1: PRODUCER_FENCED, v2: INVALID_PRODUCER_EPOCH }
      - commit: { by: tx-zombie, error: PRODUCER_FENCED }
      - poll: { by: eos, sees: [] }
      - expect: { partition: orders:0, high-watermark: 5, last-stable-offset: 5 }
      - expect: { producer: tx-zombie, fenced: true }
