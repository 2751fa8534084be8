# yaml-language-server: $schema=schema.json
version: 1
title: A delayed write slips into the next transaction
summary: >
  A write is delayed, and its transaction aborts. Under version 1 it can still be committed with
  the next one; under version 2 it cannot.
takeaway: >
  Verification stops a write that belongs to no transaction. Only an epoch for each transaction
  stops one that belongs to the wrong transaction.
in-production: Use transaction version 2, or replace the producer after a write has timed out.
client-settings:
  - name: delivery.timeout.ms
    why: When it passes, the client gives up on a write that may still arrive.
    link: https://kafka.apache.org/documentation/#producerconfigs_delivery.timeout.ms
sources:
  - https://github.com/apache/kafka/pull/12392
  - https://github.com/twmb/franz-go/issues/451

topics:
  v1-orders: {}
  v2-orders: {}
actors:
  old: { transactional.id: old, protocol: v1 }
  new: { transactional.id: new, protocol: v2 }
  reader: { isolation.level: read_committed }

steps:
  - title: "Version 1: a write arrives after its abort"
    say: The leader asks the coordinator, which knows of no open transaction.
    do:
      - init: { by: old }
      - send: { by: old, topic: v1-orders, value: cancelled, hold: old-write }
      - abort: { by: old }
      - deliver: { request: old-write, error: TRANSACTION_ABORTABLE }

  - title: "Version 1: it arrives inside the next transaction"
    say: >
      Now the partition is in a transaction again, and the epoch and sequence fit. A record of the
      aborted transaction is committed.
    do:
      - send: { by: old, topic: v1-orders, value: wanted, hold: next-write }
      - deliver: { request: old-write, offset: 1 }
      - retry: { by: old, offset: 2 }
      - commit: { by: old }
      - poll: { by: reader, topic: v1-orders, sees: [cancelled, wanted] }

  - title: "Version 2: it is refused at both moments"
    say: The abort raised the epoch, and the late write carries the old one.
    do:
      - init: { by: new }
      - send: { by: new, topic: v2-orders, value: cancelled, hold: new-write }
      - abort: { by: new }
      - deliver: { request: new-write, error: INVALID_PRODUCER_EPOCH }
      - send: { by: new, topic: v2-orders, value: wanted }
      - deliver: { request: new-write, error: INVALID_PRODUCER_EPOCH }
      - commit: { by: new }
      - poll: { by: reader, topic: v2-orders, sees: [wanted] }
