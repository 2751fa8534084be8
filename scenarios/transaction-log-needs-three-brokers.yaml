# yaml-language-server: $schema=schema.json
version: 1
title: initTransactions() hangs on a single broker
summary: >
  On a one-node Kafka with default settings plain writes work, and the first transactional call
  waits for a minute and fails.
takeaway: There is no coordinator until the transaction log exists, and by default that needs three brokers.
in-production: >
  On a development broker set transaction.state.log.replication.factor and
  transaction.state.log.min.isr to 1. fencepost fits them to its size unless told otherwise.
client-settings:
  - name: transaction.state.log.replication.factor
    why: A broker setting, 3 by default.
    link: https://kafka.apache.org/documentation/#brokerconfigs_transaction.state.log.replication.factor
sources:
  - https://github.com/testcontainers/testcontainers-java/issues/1816

brokers: 1
settings:
  transaction.state.log.replication.factor: 3
topics:
  orders: {}
actors:
  plain: {}
  app: { transactional.id: app }

steps:
  - title: Plain writes work
    do:
      - send: { by: plain, topic: orders, value: order-1, offset: 0 }

  - title: There is no transaction coordinator
    say: The error is retriable, so a client asks until its deadline. Waiting does not help.
    do:
      - init: { by: app, error: COORDINATOR_NOT_AVAILABLE }
      - wait: 1m
      - init: { by: app, error: COORDINATOR_NOT_AVAILABLE }
