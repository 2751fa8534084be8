# yaml-language-server: $schema=schema.json
version: 1
title: The coordinator cannot write its own log
summary: With two of three nodes down a topic may still take writes, but no transaction can start.
takeaway: Transactions are only as available as the internal topic that records them.
in-production: Check `__transaction_state` for partitions under their minimum ISR, and bring the nodes back.
client-settings:
  - name: transaction.state.log.min.isr
    why: A broker setting, 2 by default.
    link: https://kafka.apache.org/documentation/#brokerconfigs_transaction.state.log.min.isr
sources:
  - https://github.com/apache/kafka/pull/8239

topics:
  orders: { config: { min.insync.replicas: 1 } }
actors:
  app: { transactional.id: app }
  plain: {}

steps:
  - title: All is well
    do:
      - init: { by: app }
      - send: { by: plain, topic: orders, value: order-1 }

  - title: Two nodes die
    say: The topic needs one replica, and has it. The transaction log needs two.
    do:
      - control: { stop: { node: 2 } }
      - control: { stop: { node: 3 } }
      - send: { by: plain, topic: orders, value: order-2 }
      - init: { by: app, error: COORDINATOR_NOT_AVAILABLE }

  - title: One returns
    do:
      - control: { start: { node: 2 } }
      - init: { by: app }
      - send: { by: app, topic: orders, value: order-3 }
      - commit: { by: app }
