version: 1
title: A rebalance refuses the offsets of a transaction
summary: The error only asks for an abort. A service that takes it for fatal dies at any rebalance.
sources: [https://github.com/apache/iceberg/pull/16366]
topics:
  invoices: { partitions: 3 }
  orders: { partitions: 3 }
actors:
  billing: { transactional.id: billing, protocol: v1, group.id: billing, isolation.level: read_committed }
  shop: {}
steps:
  - title: The offsets are refused, and the service aborts
    do:
      - join: { by: billing, topic: orders }
      - send: { by: shop, topic: orders, partition: 2, key: ann, value: '{"order":4}' }
      - poll: { by: billing, topic: orders, partition: 2, sees: ['{"order":4}'] }
      - send: { by: shop, topic: orders, key: bob, value: '{"order":5}' }
      - poll: { by: billing, topic: orders, partition: 0, sees: ['{"order":5}'] }
      - init: { by: billing }
      - send: { by: billing, topic: invoices, key: bob, value: 'invoice for {"order":5}' }
      - send: { by: billing, topic: invoices, partition: 2, key: ann, value: 'invoice for {"order":4}' }
      - control: { fault-add: { name: fault-31, api: TxnOffsetCommit, error: ILLEGAL_GENERATION } }
      - send-offsets: { by: billing, offsets: { orders:0: 1, orders:2: 1 }, error: ILLEGAL_GENERATION }
      - abort: { by: billing }
      - expect: { consumer: billing, partition: orders:0, committed: none }
      - expect: { consumer: billing, partition: orders:2, committed: none }
  - title: It reads the orders again
    do:
      - rewind: { by: billing }
      - poll: { by: billing, topic: orders, partition: 0, sees: ['{"order":5}'] }
      - poll: { by: billing, topic: orders, partition: 2, sees: ['{"order":4}'] }
      - send: { by: billing, topic: invoices, key: bob, value: 'invoice for {"order":5}' }
      - send: { by: billing, topic: invoices, partition: 2, key: ann, value: 'invoice for {"order":4}' }
      - send-offsets: { by: billing, offsets: { orders:0: 1, orders:2: 1 } }
      - commit: { by: billing }
      - expect: { consumer: billing, partition: orders:0, committed: 1 }
      - expect: { consumer: billing, partition: orders:2, committed: 1 }
