# yaml-language-server: $schema=schema.json
version: 1
title: The broker refuses a one-hour transaction timeout
summary: Flink asks for an hour by default. A broker allows fifteen minutes, so the job never starts.
takeaway: The broker caps the timeout, because a dead producer blocks readers for that long.
in-production: Lower the client's timeout or raise the broker's limit. For Flink, see flink-late-recovery first.
client-settings:
  - name: transaction.timeout.ms
    why: May not exceed the broker's limit.
    link: https://kafka.apache.org/documentation/#producerconfigs_transaction.timeout.ms
  - name: transaction.max.timeout.ms
    why: A broker setting, 900000 by default.
    link: https://kafka.apache.org/documentation/#brokerconfigs_transaction.max.timeout.ms
sources:
  - https://github.com/apache/flink-connector-kafka/pull/110
  - https://github.com/confluentinc/librdkafka/pull/5400

actors:
  one-hour: { transactional.id: job, transaction.timeout.ms: 3600000 }
  fifteen-minutes: { transactional.id: job, transaction.timeout.ms: 900000 }

steps:
  - title: An hour is refused
    do:
      - init: { by: one-hour, error: INVALID_TRANSACTION_TIMEOUT }

  - title: The limit itself is accepted
    do:
      - init: { by: fifteen-minutes }
      - expect: { producer: fifteen-minutes, state: Empty, epoch: 0 }
