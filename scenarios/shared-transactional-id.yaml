# yaml-language-server: $schema=schema.json
version: 1
title: Two live instances share a transactional.id
summary: >
  Staging and production use one cluster and the same id. Their topics differ, but the id is
  cluster-wide, so whichever starts last knocks the other out.
takeaway: A transactional.id belongs to one live producer in the whole cluster, whatever it writes to.
in-production: Put the environment and the instance into the id, and guard its prefix with an ACL.
client-settings:
  - name: transactional.id
    why: Must be unique among all the producers that run at the same time.
    link: https://kafka.apache.org/documentation/#producerconfigs_transactional.id
sources:
  - https://github.com/xtdb/xtdb/issues/5447
  - https://github.com/spring-projects/spring-kafka/issues/1503

topics:
  orders: {}
  staging-orders: {}
actors:
  production: { transactional.id: app }
  staging: { transactional.id: app }
  reader: { isolation.level: read_committed }

steps:
  - title: Production is in a transaction
    do:
      - init: { by: production }
      - send: { by: production, topic: orders, value: order-1 }
      - expect: { producer: production, state: Ongoing }

  - title: Staging starts
    say: The coordinator takes it for a restart, and aborts the transaction that it finds open.
    do:
      - init: { by: staging }
      - expect: { partition: orders:0, high-watermark: 2, last-stable-offset: 2 }
      - expect: { producer: production, fenced: true }

  - title: Production is fenced
    say: It finds out with its next request. Its record is gone, and only staging can write.
    do:
      - send: { by: production, topic: orders, value: order-2, error: INVALID_PRODUCER_EPOCH }
      - commit: { by: production, error: PRODUCER_FENCED }
      - send: { by: staging, topic: staging-orders, value: test }
      - commit: { by: staging }
      - poll: { by: reader, sees: [test] }
