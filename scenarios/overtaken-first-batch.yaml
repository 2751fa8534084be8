# yaml-language-server: $schema=schema.json
version: 1
title: The second batch overtakes the first on a new partition
summary: A producer's first records are never written, despite idempotence and unlimited retries.
takeaway: >
  A partition accepts any sequence from a producer that it does not know, and from then on only the
  next. Transactions under version 2 must start at 0, and so keep their order.
in-production: Wait for the first send to a new topic to succeed before you send more.
client-settings:
  - name: max.in.flight.requests.per.connection
    why: With 1, no batch can overtake another.
    link: https://kafka.apache.org/documentation/#producerconfigs_max.in.flight.requests.per.connection
sources:
  - https://github.com/apache/kafka/pull/23234
  - https://github.com/AutoMQ/automq/issues/584
  - https://github.com/twmb/franz-go/pull/1417

topics:
  orders: {}
  v2-orders: {}
actors:
  app: { enable.idempotence: true }
  new: { transactional.id: new, protocol: v2 }
  reader: { isolation.level: read_committed }

steps:
  - title: The second batch gets there first
    say: In the reports the first batch met a leader that was not ready yet.
    do:
      - send: { by: app, topic: orders, value: first, hold: first }
      - send: { by: app, topic: orders, value: second, offset: 0 }

  - title: The first can never follow
    do:
      - deliver: { request: first, error: OUT_OF_ORDER_SEQUENCE_NUMBER }
      - poll: { by: reader, topic: orders, sees: [second] }

  - title: A version 2 transaction is safe
    say: Here the second batch is the one that is refused, and its retry puts things in order.
    do:
      - init: { by: new }
      - send: { by: new, topic: v2-orders, value: first, hold: new-first }
      - send: { by: new, topic: v2-orders, value: second, error: OUT_OF_ORDER_SEQUENCE_NUMBER }
      - deliver: { request: new-first, offset: 0 }
      - retry: { by: new, offset: 1 }
      - commit: { by: new }
      - poll: { by: reader, topic: v2-orders, sees: [first, second] }
