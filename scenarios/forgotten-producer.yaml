# yaml-language-server: $schema=schema.json
version: 1
title: The partition forgets the producer
summary: >
  Old brokers forgot a producer when its records were deleted, and answered UNKNOWN_PRODUCER_ID.
  Today they remember it until it expires, and then accept whatever it sends.
takeaway: Idempotence lasts as long as the partition's memory of the producer. A retry after that is a duplicate.
in-production: >
  Keep the expiry far above the delivery timeout. It goes by record timestamps, so take care when
  you replay old data with its original times.
client-settings:
  - name: producer.id.expiration.ms
    why: A broker setting, one day by default.
    link: https://kafka.apache.org/documentation/#brokerconfigs_producer.id.expiration.ms
  - name: delivery.timeout.ms
    why: The latest that a retry can come.
    link: https://kafka.apache.org/documentation/#producerconfigs_delivery.timeout.ms
sources:
  - https://github.com/apache/kafka/pull/5448
  - https://github.com/apache/kafka/pull/7388
  - https://github.com/apache/kafka/pull/19902
  - https://github.com/spring-projects/spring-kafka/issues/1441

topics:
  orders: {}
actors:
  app: { enable.idempotence: true }
  reader: {}

steps:
  - title: A write is stored, and its reply is lost
    do:
      - send: { by: app, topic: orders, value: order-1, lose: reply }
      - poll: { by: reader, sees: [order-1] }

  - title: The producer's state outlives its records
    say: The retry is recognized, and answered with the offset of the first copy.
    do:
      - delete-records: { partition: orders:0, before: 1 }
      - retry: { by: app, offset: 0 }
      - expect: { partition: orders:0, log-start-offset: 1, high-watermark: 1 }

  - title: After it expires, the same retry is new
    do:
      - control: { expire-producer: { topic: orders } }
      - retry: { by: app, offset: 1 }
      - poll: { by: reader, sees: [order-1] }
