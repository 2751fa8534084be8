# yaml-language-server: $schema=schema.json
version: 1
title: One marker cannot be written
summary: A commit is acknowledged, and then everything on that id gets CONCURRENT_TRANSACTIONS for minutes.
takeaway: A decided transaction can only go forward. Neither its timeout nor a restart of the producer ends it.
in-production: >
  `kafka-transactions.sh describe` shows PrepareCommit and the partitions that are left. Look at
  their leaders and in-sync replicas.
client-settings:
  - name: max.block.ms
    why: How long the Java client waits before it reports a timeout, which hides the cause.
    link: https://kafka.apache.org/documentation/#producerconfigs_max.block.ms
sources:
  - https://github.com/apache/kafka/pull/21176
  - https://github.com/apache/kafka/pull/21161

topics:
  orders: {}
actors:
  app: { transactional.id: app }
  restarted: { transactional.id: app }
  reader: { isolation.level: read_committed }

steps:
  - title: The commit is acknowledged
    do:
      - init: { by: app }
      - send: { by: app, topic: orders, value: order-1 }
      - control: { hold-markers: { topic: orders } }
      - commit: { by: app }

  - title: Nothing helps
    say: Five minutes is well past the transaction's timeout.
    do:
      - wait: 5m
      - init: { by: restarted, error: CONCURRENT_TRANSACTIONS }
      - expect: { producer: app, state: PrepareCommit }
      - poll: { by: reader, sees: [] }

  - title: The marker gets through
    say: The commit holds, as was promised.
    do:
      - control: { release-markers: {} }
      - poll: { by: reader, sees: [order-1] }
      - init: { by: restarted }
