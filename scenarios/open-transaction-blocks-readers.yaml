# yaml-language-server: $schema=schema.json
version: 1
title: One dead producer blocks every reader
summary: Lag grows, polls come back empty, and nothing reports an error.
takeaway: Until a dead producer's transaction times out, it hides all that was written after it, even plain records.
in-production: >
  Restart the producer with the same transactional.id, which aborts at once, or use
  `kafka-transactions.sh forceTerminateTransaction`.
client-settings:
  - name: transaction.timeout.ms
    why: How long readers wait if the producer never comes back.
    link: https://kafka.apache.org/documentation/#producerconfigs_transaction.timeout.ms
sources:
  - https://github.com/apache/flink-connector-kafka/pull/238
  - https://github.com/softwaremill/klag-exporter/issues/104

topics:
  orders: {}
actors:
  dead: { transactional.id: dead, transaction.timeout.ms: 8000 }
  healthy: { transactional.id: healthy }
  plain: {}
  reader: { isolation.level: read_committed }

steps:
  - title: A producer dies in a transaction
    do:
      - init: { by: healthy }
      - init: { by: dead }
      - send: { by: dead, topic: orders, value: unfinished }

  - title: Others write behind it
    say: Their writes succeed, and so does the reader's fetch. It is just empty.
    do:
      - send: { by: healthy, topic: orders, value: committed }
      - commit: { by: healthy }
      - send: { by: plain, topic: orders, value: plain }
      - poll: { by: reader, sees: [] }
      - expect: { partition: orders:0, high-watermark: 4, last-stable-offset: 0 }

  - title: The timeout frees them
    do:
      - time-out: { by: dead }
      - poll: { by: reader, sees: [committed, plain] }
      - expect: { partition: orders:0, high-watermark: 5, last-stable-offset: 5 }
