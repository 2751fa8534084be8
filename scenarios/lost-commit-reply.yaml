# yaml-language-server: $schema=schema.json
version: 1
title: The commit worked but its answer was lost
summary: >
  commitTransaction() times out. The transaction may be committed or still open, and the client
  cannot tell which.
takeaway: A commit that timed out has not failed. Repeating it is safe in both cases, and nothing else is.
in-production: >
  Call commitTransaction() again, or close the producer and restart from committed offsets. Never
  do the work again from memory.
client-settings:
  - name: max.block.ms
    why: How long the Java client repeats the commit before it throws TimeoutException.
    link: https://kafka.apache.org/documentation/#producerconfigs_max.block.ms
sources:
  - https://github.com/redpanda-data/redpanda/pull/3616
  - https://github.com/confluentinc/librdkafka/pull/4016
  - https://github.com/twmb/franz-go/issues/1052

topics:
  payments: {}
actors:
  app: { transactional.id: app }
  reader: { isolation.level: read_committed }

steps:
  - title: The reply is lost
    say: The application sees a timeout, while consumers already have the record.
    do:
      - init: { by: app }
      - send: { by: app, topic: payments, value: pay-1 }
      - commit: { by: app, lose: reply }
      - poll: { by: reader, sees: [pay-1] }

  - title: It is too late to abort
    say: An application that takes the timeout for a failure and sends pay-1 again pays twice.
    do:
      - abort: { by: app, error: INVALID_TXN_STATE }

  - title: Committing again succeeds
    say: No second marker is written. Under version 2 the reply carries the epoch that was missed.
    do:
      - commit: { by: app }
      - expect: { partition: payments:0, high-watermark: 2 }
      - expect: { producer: app, epoch: { v1: 0, v2: 1 }, fenced: false }

  - title: The twin, in which the request is lost
    say: The client sees the same timeout, but nothing is committed. The same retry puts it right.
    do:
      - send: { by: app, topic: payments, value: pay-2 }
      - commit: { by: app, lose: request }
      - poll: { by: reader, sees: [] }
      - retry: { by: app }
      - poll: { by: reader, sees: [pay-2] }
