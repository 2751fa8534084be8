# yaml-language-server: $schema=schema.json
version: 1
title: A delayed EndTxn tears the next transaction
summary: >
  An abort is delayed in the network, and its retry succeeds. Then the first copy arrives. Under
  transaction version 1 it cuts the next transaction in half; under version 2 it is refused.
takeaway: >
  Under version 1 nothing says which transaction an EndTxn is for, so atomicity can fail with no
  error anywhere. Version 2 (KIP-890) gives each transaction its own epoch.
in-production: >
  Use brokers with transaction.version 2 and a client that speaks it, such as Java 4 or franz-go.
  With other clients, replace the producer after an EndTxn has timed out: that raises the epoch.
client-settings:
  - name: request.timeout.ms
    why: When it passes, the client sends again while the first copy may still be on its way.
    link: https://kafka.apache.org/documentation/#producerconfigs_request.timeout.ms
sources:
  - https://jepsen.io/analyses/bufstream-0.1.0
  - https://www.mail-archive.com/users@kafka.apache.org/msg43073.html
  - https://github.com/confluentinc/librdkafka/issues/5423

topics:
  v1-accounts: { partitions: 2 }
  v2-accounts: { partitions: 2 }
actors:
  old: { transactional.id: old, protocol: v1 }
  new: { transactional.id: new, protocol: v2 }
  reader: { isolation.level: read_committed }

steps:
  - title: "Version 1: an abort is delayed"
    say: The client gives up on that connection, and repeats the abort on another.
    do:
      - init: { by: old }
      - send: { by: old, topic: v1-accounts, value: mistake }
      - abort: { by: old, hold: old-abort }
      - retry: { by: old }

  - title: "Version 1: the first copy hits the next transaction"
    say: A transfer has begun, at the same epoch. The coordinator takes the stale abort for its end.
    do:
      - send: { by: old, topic: v1-accounts, partition: 0, value: debit }
      - deliver: { request: old-abort }
      - expect: { producer: old, state: CompleteAbort, epoch: 0 }

  - title: "Version 1: half a transfer commits"
    say: >
      The producer has seen no error. Its next write opens a new transaction without its knowing,
      and its commit succeeds. The credit is there and the debit is not.
    do:
      - send: { by: old, topic: v1-accounts, partition: 1, value: credit }
      - commit: { by: old }
      - poll: { by: reader, topic: v1-accounts, sees: [credit] }

  - title: "Version 2: an abort is delayed"
    say: The same again. This time the abort that gets through raises the epoch.
    do:
      - init: { by: new }
      - send: { by: new, topic: v2-accounts, value: mistake }
      - abort: { by: new, hold: new-abort }
      - retry: { by: new }

  - title: "Version 2: the first copy is refused"
    say: It carries the epoch of a transaction that is over.
    do:
      - send: { by: new, topic: v2-accounts, partition: 0, value: debit }
      - deliver: { request: new-abort, error: PRODUCER_FENCED }
      - expect: { producer: new, state: Ongoing, epoch: 1 }

  - title: "Version 2: the whole transfer commits"
    do:
      - send: { by: new, topic: v2-accounts, partition: 1, value: credit }
      - commit: { by: new }
      - poll: { by: reader, topic: v2-accounts, sees: [debit, credit] }
