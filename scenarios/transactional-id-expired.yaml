# yaml-language-server: $schema=schema.json
version: 1
title: A quiet producer outlives its transactional id
summary: After a week without traffic every send fails, until the service is restarted.
takeaway: >
  The coordinator forgets an idle id, and with it who was fenced. So a client must not recover by
  itself: it might be a zombie whose successor has long since done the work.
in-production: >
  On INVALID_PRODUCER_ID_MAPPING, close the producer and start from committed offsets with a new
  one. Better, replace idle producers before they expire.
client-settings:
  - name: transactional.id.expiration.ms
    why: A broker setting, seven days by default.
    link: https://kafka.apache.org/documentation/#brokerconfigs_transactional.id.expiration.ms
sources:
  - https://github.com/micronaut-projects/micronaut-kafka/issues/542
  - https://github.com/spring-projects/spring-kafka/issues/660
  - https://github.com/apache/kafka/pull/17822

topics:
  orders: {}
actors:
  zombie: { transactional.id: app }
  quiet: { transactional.id: app }

steps:
  - title: The last transaction before the holidays
    say: This instance has replaced an older one, which is fenced.
    do:
      - init: { by: zombie }
      - init: { by: quiet }
      - send: { by: quiet, topic: orders, value: order-1 }
      - commit: { by: quiet }

  - title: Eight days pass
    say: The coordinator no longer knows the id, so it cannot tell the owner from the zombie.
    do:
      - control: { clock-advance: { duration: 8d } }
      - send: { by: quiet, topic: orders, value: order-2, error: INVALID_PRODUCER_ID_MAPPING }
      - commit: { by: zombie, error: INVALID_PRODUCER_ID_MAPPING }

  - title: A new start works
    say: To the coordinator this is a new id. It gets a new producer id, at epoch 0.
    do:
      - init: { by: quiet }
      - expect: { producer: quiet, state: Empty, epoch: 0 }
      - send: { by: quiet, topic: orders, value: order-2 }
      - commit: { by: quiet }
