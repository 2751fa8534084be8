version: 1
title: The service dies just before its commit
summary: Offsets that are committed beside the transaction, and not in it, outlive its abort, and the orders are lost.
sources: [https://github.com/apache/camel/pull/26557]
topics:
  invoices: { partitions: 3 }
  orders: { partitions: 3 }
actors:
  billing: { transactional.id: billing, protocol: v1, group.id: billing, isolation.level: read_committed }
  shop: {}
steps:
  - title: It dies with its offsets staged
    do:
      - join: { by: billing, topic: orders }
      - send: { by: shop, topic: orders, key: bob, value: '{"order":5}' }
      - poll: { by: billing, topic: orders, partition: 0, sees: ['{"order":5}'] }
      - send: { by: shop, topic: orders, partition: 2, key: ann, value: '{"order":4}' }
      - poll: { by: billing, topic: orders, partition: 2, sees: ['{"order":4}'] }
      - init: { by: billing }
      - send: { by: billing, topic: invoices, partition: 2, key: ann, value: 'invoice for {"order":4}' }
      - send: { by: billing, topic: invoices, key: bob, value: 'invoice for {"order":5}' }
      - send-offsets: { by: billing, offsets: { orders:0: 1, orders:2: 1 } }
      - crash: { by: billing }
  - title: After a restart the orders are billed
    do:
      - init: { by: billing }
      - join: { by: billing, topic: orders }
      - poll: { by: billing, topic: orders, partition: 2, sees: ['{"order":4}'] }
      - poll: { by: billing, topic: orders, partition: 0, sees: ['{"order":5}'] }
      - send: { by: billing, topic: invoices, partition: 2, key: ann, value: 'invoice for {"order":4}' }
      - send: { by: billing, topic: invoices, key: bob, value: 'invoice for {"order":5}' }
      - send-offsets: { by: billing, offsets: { orders:0: 1, orders:2: 1 } }
      - commit: { by: billing }
      - expect: { consumer: billing, partition: orders:0, committed: 1 }
      - expect: { consumer: billing, partition: orders:2, committed: 1 }
