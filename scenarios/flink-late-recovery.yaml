# yaml-language-server: $schema=schema.json
version: 1
title: Recovery comes after the transaction is gone
summary: >
  Flink saves a transaction's producer id and epoch in a checkpoint, and commits it after a crash
  from a new connection. That works only while the transaction is still there.
takeaway: >
  A transaction belongs to no connection, but it does time out. PRODUCER_FENCED on recovery can mean
  that the output is lost, or that it was committed long ago.
in-production: >
  Set the transaction timeout above the checkpoint interval plus the longest outage that you want
  to survive. If a recovery is refused, look in the topic before you replay anything.
client-settings:
  - name: transaction.timeout.ms
    why: For Flink, the time after which checkpointed output is lost.
    link: https://kafka.apache.org/documentation/#producerconfigs_transaction.timeout.ms
sources:
  - https://github.com/apache/flink-connector-kafka/pull/238
  - https://github.com/apache/flink/pull/5030
  - https://github.com/apache/flink-connector-kafka/pull/225
  - https://github.com/apache/flink-connector-kafka/pull/314

topics:
  output: {}
actors:
  job: { transactional.id: job, protocol: v1 }
  next-job: { transactional.id: job, protocol: v1 }
  slow-job: { transactional.id: slow-job, transaction.timeout.ms: 3000, protocol: v1 }
  reader: { isolation.level: read_committed }

steps:
  - title: Recovery in time
    say: The saved commit comes on a new connection, with no InitProducerId before it.
    do:
      - init: { by: job }
      - send: { by: job, topic: output, value: checkpoint-1 }
      - commit: { by: job, hold: saved }
      - deliver: { request: saved }
      - poll: { by: reader, sees: [checkpoint-1] }

  - title: Refused, though nothing is lost
    say: The id has been used again since. A second recovery from the same checkpoint is fenced.
    do:
      - init: { by: next-job }
      - deliver: { request: saved, error: PRODUCER_FENCED }

  - title: Refused, and the output is lost
    say: The outage outlasts the timeout. The error is the same, and the checkpoint says the work is done.
    do:
      - init: { by: slow-job }
      - send: { by: slow-job, topic: output, value: checkpoint-2 }
      - commit: { by: slow-job, hold: saved-too-long }
      - time-out: { by: slow-job }
      - deliver: { request: saved-too-long, error: PRODUCER_FENCED }
      - poll: { by: reader, sees: [] }
