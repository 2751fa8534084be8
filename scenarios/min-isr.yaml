# yaml-language-server: $schema=schema.json
version: 1
title: Writes survive one dead node, and stop at the second
summary: Three replicas and a minimum ISR of two, as most clusters are set up, lose one node after another.
takeaway: With acks=all, Kafka refuses a write that it could keep on one node only. What it acknowledged is safe.
in-production: >
  NOT_ENOUGH_REPLICAS is retried, so it reaches the application as a delivery timeout. Bring a node
  back, rather than lowering the minimum.
client-settings:
  - name: acks
    why: The minimum ISR applies only to acks=all.
    link: https://kafka.apache.org/documentation/#producerconfigs_acks
  - name: min.insync.replicas
    why: A topic setting. One less than the replicas lets a node be restarted.
    link: https://kafka.apache.org/documentation/#topicconfigs_min.insync.replicas
sources:
  - https://kafka.apache.org/documentation/#replication

topics:
  orders: { replicas: 3, config: { min.insync.replicas: 2 } }
actors:
  app: { acks: all }
  reader: {}

steps:
  - title: Three replicas
    do:
      - send: { by: app, topic: orders, value: order-1 }
      - expect: { partition: orders:0, leader: 1, isr: [1, 2, 3] }

  - title: The leader dies
    say: A follower takes over with everything that was acknowledged, and two replicas are enough.
    do:
      - control: { stop: { node: 1 } }
      - send: { by: app, topic: orders, value: order-2, offset: 1 }
      - expect: { partition: orders:0, leader: 2, isr: [2, 3] }

  - title: A second node dies
    say: The write is refused before it reaches the log. Reading still works.
    do:
      - control: { stop: { node: 3 } }
      - send: { by: app, topic: orders, value: order-3, error: NOT_ENOUGH_REPLICAS }
      - expect: { partition: orders:0, isr: [2], high-watermark: 2 }
      - poll: { by: reader, sees: [order-1, order-2] }

  - title: A node returns
    say: It catches up and rejoins the ISR, and the producer's retry goes through.
    do:
      - control: { start: { node: 1 } }
      - retry: { by: app, offset: 2 }
      - expect: { partition: orders:0, isr: [1, 2] }
      - poll: { by: reader, sees: [order-3] }
