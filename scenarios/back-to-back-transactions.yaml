# yaml-language-server: $schema=schema.json
version: 1
title: The next transaction starts before the markers land
summary: A healthy cluster answers CONCURRENT_TRANSACTIONS, and each transaction takes a pause.
takeaway: >
  A commit is acknowledged once it is decided. Its markers follow, one partition at a time, and
  until the last has landed the id can do nothing new.
in-production: >
  The error is normal, and clients retry it. If it slows you down, lower the retry backoff or use
  version 2, under which the broker first retries by itself.
client-settings:
  - name: retry.backoff.ms
    why: In some clients, the pause that each transaction then pays.
    link: https://kafka.apache.org/documentation/#producerconfigs_retry.backoff.ms
sources:
  - https://github.com/tulios/kafkajs/issues/1315
  - https://github.com/tulios/kafkajs/issues/304
  - https://github.com/apache/kafka/pull/18810

topics:
  orders: { partitions: 2 }
actors:
  app: { transactional.id: app }
  reader: { isolation.level: read_committed }

steps:
  - title: The commit is acknowledged with one marker to go
    say: For a moment a consumer sees one half of the transaction. The other half is certain to follow.
    do:
      - init: { by: app }
      - send: { by: app, topic: orders, partition: 0, value: first-a }
      - send: { by: app, topic: orders, partition: 1, value: first-b }
      - control: { hold-markers: { topic: "orders:1" } }
      - commit: { by: app }
      - expect: { producer: app, state: PrepareCommit }
      - poll: { by: reader, sees: [first-a] }

  - title: The next transaction has to wait
    do:
      - send: { by: app, topic: orders, value: second, error: CONCURRENT_TRANSACTIONS }

  - title: The marker lands, and the retry works
    do:
      - control: { release-markers: {} }
      - poll: { by: reader, sees: [first-b] }
      - send: { by: app, topic: orders, value: second }
      - commit: { by: app }
      - poll: { by: reader, sees: [second] }
