# yaml-language-server: $schema=schema.json
version: 1
title: A delayed write leaves a transaction that never ends
summary: >
  Without verification, as on brokers before 3.6, a write that lands after its abort opens a
  transaction that no coordinator knows of. Readers stop there for good.
takeaway: No timeout ends a hanging transaction, because timeouts are the coordinator's job.
in-production: >
  Find it with `kafka-transactions.sh find-hanging`, and end it with `kafka-transactions.sh abort`.
  To rehearse that, run this scenario with `--until 3 --serve`.
client-settings:
  - name: transaction.partition.verification.enable
    why: A broker setting. Leave it on.
    link: https://kafka.apache.org/documentation/#brokerconfigs_transaction.partition.verification.enable
sources:
  - https://github.com/apache/kafka/pull/12392
  - https://github.com/twmb/franz-go/issues/451

settings:
  transaction.partition.verification.enable: false
topics:
  orders: {}
actors:
  old: { transactional.id: old, protocol: v1 }
  other: {}
  reader: { isolation.level: read_committed }

steps:
  - title: A write is delayed, and its transaction aborts
    do:
      - init: { by: old }
      - send: { by: old, topic: orders, value: cancelled, hold: write }
      - abort: { by: old }

  - title: It lands after the marker
    say: To the partition this begins a transaction. To the coordinator the last one is over.
    do:
      - deliver: { request: write, offset: 1 }
      - expect: { producer: old, state: CompleteAbort }
      - expect: { partition: orders:0, high-watermark: 2, last-stable-offset: 1 }

  - title: An hour later readers are still stuck
    do:
      - send: { by: other, topic: orders, value: order-1 }
      - control: { clock-advance: { duration: 1h } }
      - poll: { by: reader, sees: [] }
      - expect: { partition: orders:0, high-watermark: 3, last-stable-offset: 1 }
