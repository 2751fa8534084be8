# yaml-language-server: $schema=schema.json
version: 1
title: The coordinator moves inside a transaction
summary: >
  During a rolling restart the transaction's coordinator changes. The transaction survives, if the
  client goes looking.
takeaway: >
  A live node says NOT_COORDINATOR, and a dead one says nothing. A client must look for the
  coordinator again after either.
in-production: A client that hangs on a removed broker has missed the second case. Upgrade it.
client-settings:
  - name: bootstrap.servers
    why: Name several nodes, so that one is left to ask.
    link: https://kafka.apache.org/documentation/#producerconfigs_bootstrap.servers
sources:
  - https://github.com/aio-libs/aiokafka/issues/1145
  - https://github.com/confluentinc/librdkafka/issues/5511

topics:
  orders: {}
actors:
  app: { transactional.id: app }
  reader: { isolation.level: read_committed }

steps:
  - title: A transaction is open
    do:
      - control: { move-coordinator: { transactional-id: app, node: 1 } }
      - init: { by: app }
      - send: { by: app, topic: orders, value: order-1 }

  - title: The coordinator moves
    say: The old node sends the client away, and the new one first has to read the transaction log.
    do:
      - control: { move-coordinator: { transactional-id: app, node: 2, loading: 2s } }
      - commit: { by: app, error: NOT_COORDINATOR }
      - retry: { by: app, error: COORDINATOR_LOAD_IN_PROGRESS }
      - retry: { by: app }
      - poll: { by: reader, sees: [order-1] }

  - title: The coordinator dies
    say: This time there is only a closed connection. Another node has the transaction.
    do:
      - send: { by: app, topic: orders, value: order-2 }
      - control: { stop: { node: 2 } }
      - commit: { by: app, error: NETWORK_EXCEPTION }
      - retry: { by: app }
      - poll: { by: reader, sees: [order-2] }
