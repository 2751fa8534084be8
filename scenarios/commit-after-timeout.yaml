# yaml-language-server: $schema=schema.json
version: 1
title: A commit arrives just after the timeout
summary: >
  The commit leaves in time and arrives too late. Both protocols refuse it, but only under version
  2 can the producer abort and go on.
takeaway: >
  Under version 2 an abort at the previous epoch counts as a repeat of the coordinator's own, and
  hands out the new epoch. Older brokers answered the commit with INVALID_TXN_STATE, which clients
  take as fatal.
in-production: Treat the transaction as aborted, rewind the consumer, and do the work again.
client-settings:
  - name: transaction.timeout.ms
    why: Leave room for the commit itself, and for its retries.
    link: https://kafka.apache.org/documentation/#producerconfigs_transaction.timeout.ms
sources:
  - https://github.com/apache/kafka/pull/23204
  - https://github.com/apache/kafka/pull/21469

topics:
  orders: {}
actors:
  old: { transactional.id: old, transaction.timeout.ms: 3000, protocol: v1 }
  new: { transactional.id: new, transaction.timeout.ms: 3000, protocol: v2 }
  reader: { isolation.level: read_committed }

steps:
  - title: "Version 1: the commit is late"
    do:
      - init: { by: old }
      - send: { by: old, topic: orders, value: old-1 }
      - commit: { by: old, hold: old-commit }
      - time-out: { by: old }
      - deliver: { request: old-commit, error: PRODUCER_FENCED }

  - title: "Version 1: even an abort is refused"
    say: This producer has to initialize again.
    do:
      - abort: { by: old, error: PRODUCER_FENCED }

  - title: "Version 2: the commit is late"
    do:
      - init: { by: new }
      - send: { by: new, topic: orders, value: new-1 }
      - commit: { by: new, hold: new-commit }
      - time-out: { by: new }
      - deliver: { request: new-commit, error: PRODUCER_FENCED }

  - title: "Version 2: an abort recovers"
    say: The reply carries the new epoch, and the same producer does the work again.
    do:
      - abort: { by: new }
      - expect: { producer: new, epoch: 1, fenced: false }
      - send: { by: new, topic: orders, value: new-2 }
      - commit: { by: new }
      - poll: { by: reader, sees: [new-2] }
