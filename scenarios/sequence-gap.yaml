# yaml-language-server: $schema=schema.json
version: 1
title: A gap in the sequence after an outage
summary: An unclean election loses the end of the log, and the producer's next write is refused.
takeaway: OUT_OF_ORDER_SEQUENCE_NUMBER means that records before this one are missing, even acknowledged ones.
in-production: >
  Abort, and do the whole transaction again. Keep unclean elections off, and min.insync.replicas
  at 2, so that no acknowledged write is on one node alone.
client-settings:
  - name: unclean.leader.election.enable
    why: A topic setting. It trades acknowledged data for availability.
    link: https://kafka.apache.org/documentation/#topicconfigs_unclean.leader.election.enable
sources:
  - https://github.com/aio-libs/aiokafka/issues/1017
  - https://github.com/confluentinc/librdkafka/issues/3584
  - https://github.com/confluentinc/librdkafka/issues/3575

topics:
  orders: { replicas: 2, config: { min.insync.replicas: 1 } }
actors:
  app: { transactional.id: app, transaction.timeout.ms: 600000 }
  reader: { isolation.level: read_committed }

steps:
  - title: The follower drops out
    say: With a minimum ISR of 1, the leader then acknowledges writes alone.
    do:
      - init: { by: app }
      - send: { by: app, topic: orders, value: order-1 }
      - control: { stall: { node: 2 } }
      - wait: 1m
      - send: { by: app, topic: orders, value: order-2, offset: 1 }
      - expect: { partition: orders:0, leader: 1, isr: [1], high-watermark: 2 }

  - title: The follower is elected all the same
    say: It has never seen order-2, so it expects sequence 1 and gets 2.
    do:
      - control: { move-leader: { partition: orders:0, node: 2, unclean: true } }
      - control: { resume: { node: 2 } }
      - expect: { partition: orders:0, leader: 2, high-watermark: 1 }
      - send: { by: app, topic: orders, value: order-3, error: OUT_OF_ORDER_SEQUENCE_NUMBER }

  - title: The producer starts over
    say: A new epoch aborts the damaged transaction. Committing it would have lost order-2.
    do:
      - init: { by: app }
      - send: { by: app, topic: orders, values: [order-1, order-2, order-3] }
      - commit: { by: app }
      - poll: { by: reader, sees: [order-1, order-2, order-3] }
