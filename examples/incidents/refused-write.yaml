version: 1
title: A write is refused, and its order must stay uncommitted
summary: flush() returns when a write has failed too. A service that then commits its offsets loses the order.
sources: [https://github.com/apache/kafka/pull/20285]
topics:
  invoices: { partitions: 3 }
  orders: { partitions: 3 }
actors:
  billing: { group.id: billing, isolation.level: read_committed }
  shop: {}
steps:
  - title: The invoice is refused
    do:
      - join: { by: billing, topic: orders }
      - send: { by: shop, topic: orders, partition: 2, key: ann, value: '{"order":4}' }
      - poll: { by: billing, topic: orders, partition: 2, sees: ['{"order":4}'] }
      - control: { fault-add: { name: fault-17, api: Produce, error: MESSAGE_TOO_LARGE } }
      - send: { by: billing, topic: invoices, partition: 2, value: refused, error: MESSAGE_TOO_LARGE }
      - expect: { consumer: billing, partition: orders:2, committed: none }
      - crash: { by: billing }
  - title: After a restart the order is billed
    do:
      - join: { by: billing, topic: orders }
      - poll: { by: billing, topic: orders, partition: 2, sees: ['{"order":4}'] }
      - send: { by: billing, topic: invoices, partition: 2, key: ann, value: 'invoice for {"order":4}' }
      - commit-offsets: { by: billing, offsets: { orders:2: 1 } }
      - expect: { consumer: billing, partition: orders:2, committed: 1 }
