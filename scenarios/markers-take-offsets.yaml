# yaml-language-server: $schema=schema.json
version: 1
title: Markers use up offsets
summary: Lag sticks at 1, or a backfill waits for ever for a record at the last offset.
takeaway: Offsets have gaps. Only the consumer's position says how far it has read.
in-production: >
  Compare position() with the end offset, and commit the position. Never wait for a record at the
  end offset minus one, and never count records by subtracting offsets.
client-settings:
  - name: isolation.level
    why: With read_committed, aborted records are gaps too.
    link: https://kafka.apache.org/documentation/#consumerconfigs_isolation.level
sources:
  - https://github.com/risingwavelabs/risingwave/issues/24717
  - https://github.com/kedacore/keda/issues/5675
  - https://github.com/knative-extensions/eventing-kafka-broker/issues/4451
  - https://github.com/apache/pinot/pull/18337

topics:
  orders: {}
actors:
  app: { transactional.id: app }
  reader: { group.id: reader, isolation.level: read_committed }

steps:
  - title: One record, two offsets
    say: No record will ever have offset 1.
    do:
      - init: { by: app }
      - send: { by: app, topic: orders, value: order-1, offset: 0 }
      - commit: { by: app }
      - poll: { by: reader, sees: [order-1], position: 2 }

  - title: Lag stays at 1
    say: The reader commits the last record's offset plus one. It has read everything, and is behind.
    do:
      - commit-offsets: { by: reader, offsets: { "orders:0": 1 } }
      - expect: { consumer: reader, partition: orders:0, committed: 1, high-watermark: 2 }

  - title: An empty poll makes progress
    say: It passes three aborted records and a marker. Committing the position brings lag to 0.
    do:
      - send: { by: app, topic: orders, values: [x, y, z] }
      - abort: { by: app }
      - poll: { by: reader, sees: [], position: 6 }
      - commit-offsets: { by: reader }
      - expect: { consumer: reader, partition: orders:0, committed: 6, high-watermark: 6 }
