# yaml-language-server: $schema=schema.json
version: 1
title: An abort releases the last stable offset too
summary: >
  The story of concurrent-txn-lso, but the older transaction aborts. The record behind it comes
  through, and one consumer has already acted on a record that never counted.
takeaway: >
  Any ending frees the readers behind a transaction. Only read_committed consumers are spared its
  aborted records.
in-production: >
  If a consumer sees duplicates from a transactional producer, check its isolation.level first.
  Java defaults to read_uncommitted, and librdkafka to read_committed.
client-settings:
  - name: isolation.level
    why: With read_uncommitted, aborted records are delivered like any other.
    link: https://kafka.apache.org/documentation/#consumerconfigs_isolation.level

topics:
  orders: { partitions: 1, replicas: 3 }
actors:
  tx-a: { transactional.id: service-a }
  tx-b: { transactional.id: service-b }
  rc: { group.id: careful, isolation.level: read_committed }
  ru: { group.id: eager, isolation.level: read_uncommitted }

steps:
  - title: Ready
    say: Two producers with their own ids, and a consumer at each isolation level.
    do:
      - init: { by: tx-a }
      - init: { by: tx-b }
      - poll: { by: rc, sees: [] }
      - poll: { by: ru, sees: [] }

  - title: A open
    say: The read_uncommitted consumer gets A's record before anyone knows its fate.
    do:
      - begin: { by: tx-a }
      - send: { by: tx-a, topic: orders, value: a, offset: 0 }
      - poll: { by: rc, sees: [] }
      - poll: { by: ru, sees: [a] }

  - title: Both open
    say: B writes behind A.
    do:
      - begin: { by: tx-b }
      - send: { by: tx-b, topic: orders, value: b, offset: 1 }
      - poll: { by: rc, sees: [] }
      - poll: { by: ru, sees: [b] }

  - title: B committed with the LSO held
    say: B is committed, and waits for A.
    do:
      - commit: { by: tx-b }
      - expect: { partition: orders:0, high-watermark: 3, last-stable-offset: 0 }
      - poll: { by: rc, sees: [] }

  - title: A aborted
    say: >
      A's record stays in the log. The read_committed consumer skips it and gets B's alone. Nothing
      tells the read_uncommitted consumer that what it read has been taken back.
    do:
      - abort: { by: tx-a }
      - poll: { by: rc, sees: [b], position: 4 }
      - poll: { by: ru, sees: [] }
      - expect: { partition: orders:0, high-watermark: 4, last-stable-offset: 4 }
      - expect: { producer: tx-a, state: CompleteAbort }
