# yaml-language-server: $schema=schema.json
version: 1
title: Concurrent transactions and the last stable offset
summary: >
  Two producers write to one partition. The second commits first, and still nobody who reads
  committed data can see its record.
takeaway: >
  A read_committed consumer stops at the oldest open transaction, whoever owns it. One slow
  producer delays everything that is written to the partition after it.
in-production: >
  If lag grows while polls come back empty, compare the last stable offset with the high
  watermark. `kafka-transactions.sh describe-producers` names the producer whose transaction is
  open. Keep transactions short, and their timeout low.
client-settings:
  - name: isolation.level
    why: It decides whether a consumer stops at the last stable offset or the high watermark.
    link: https://kafka.apache.org/documentation/#consumerconfigs_isolation.level
  - name: transaction.timeout.ms
    why: The longest that a dead producer can hold up the partition's readers.
    link: https://kafka.apache.org/documentation/#producerconfigs_transaction.timeout.ms

topics:
  orders: { partitions: 1, replicas: 3 }
actors:
  tx-a: { transactional.id: service-a }
  tx-b: { transactional.id: service-b }
  rc: { group.id: careful, isolation.level: read_committed }
  ru: { group.id: eager, isolation.level: read_uncommitted }

steps:
  - title: Ready
    at: 0s
    say: >
      Two producers with different transactional ids, so neither fences the other. One consumer
      reads only committed records, and one reads everything.
    do:
      - init: { by: tx-a }
      - init: { by: tx-b }
      - poll: { by: rc, sees: [] }
      - poll: { by: ru, sees: [] }

  - title: A open
    at: 6s
    say: >
      A's record is replicated, so read_uncommitted sees it at once. The last stable offset is the
      first offset of the oldest open transaction, and read_committed sees nothing from there on.
    do:
      - begin: { by: tx-a }
      - send: { by: tx-a, topic: orders, value: a, offset: 0 }
      - poll: { by: rc, sees: [] }
      - poll: { by: ru, sees: [a] }
      - expect: { partition: orders:0, high-watermark: 1, last-stable-offset: 0 }

  - title: Both open
    at: 13s
    say: Transactions take no locks. Their records lie side by side, in the order they arrived.
    do:
      - begin: { by: tx-b }
      - send: { by: tx-b, topic: orders, value: b, offset: 1 }
      - poll: { by: rc, sees: [] }
      - poll: { by: ru, sees: [b] }
      - expect: { partition: orders:0, high-watermark: 2, last-stable-offset: 0 }

  - title: B committed with the LSO held
    at: 19s
    say: >
      B's commit is final, and its marker takes offset 2, which textbook diagrams leave out. But
      consumers get records in offset order, and nobody knows yet what becomes of offset 0. So B's
      record waits for A.
    do:
      - commit: { by: tx-b }
      - expect: { partition: orders:0, high-watermark: 3, last-stable-offset: 0 }
      - expect: { producer: tx-b, state: CompleteCommit }
      - expect: { producer: tx-a, state: Ongoing }
      - poll: { by: rc, sees: [] }
      - poll: { by: ru, sees: [] }

  - title: A committed
    at: 27s
    say: >
      With nothing open, the last stable offset jumps to the high watermark. Both records arrive
      together, in the order in which they were written and not that in which they were committed.
    do:
      - commit: { by: tx-a }
      - poll: { by: rc, sees: [a, b] }
      - poll: { by: ru, sees: [] }
      - expect: { partition: orders:0, high-watermark: 4, last-stable-offset: 4 }
