# yaml-language-server: $schema=schema.json
version: 1
title: The fence is logged and the loop carries on
summary: >
  A listener catches the fencing error, builds a new producer and takes the next record. The record
  that it was working on is never processed.
takeaway: Committing an offset says that everything before it is done, including what was aborted.
in-production: After a fence, stop. If you must carry on, first go back to the committed offsets.
client-settings:
  - name: transactional.id
    why: Two listeners that share one and re-create their producers fence each other for ever.
    link: https://kafka.apache.org/documentation/#producerconfigs_transactional.id
sources:
  - https://github.com/spring-projects/spring-kafka/issues/1424

topics:
  input: {}
  output: {}
actors:
  upstream: {}
  app: { transactional.id: app, group.id: app, max.poll.records: 1 }
  rival: { transactional.id: app }
  reader: { isolation.level: read_committed }

steps:
  - title: The first record is in hand
    do:
      - send: { by: upstream, topic: input, values: [in-1, in-2] }
      - init: { by: app }
      - poll: { by: app, topic: input, sees: [in-1] }
      - send: { by: app, topic: output, value: out-1 }
      - send-offsets: { by: app }

  - title: Fenced at the commit
    do:
      - init: { by: rival }
      - commit: { by: app, error: PRODUCER_FENCED }

  - title: The loop goes on with a new producer
    say: The consumer has not moved back. Every request succeeds, and in-1 is skipped for good.
    do:
      - init: { by: app }
      - poll: { by: app, topic: input, sees: [in-2] }
      - send: { by: app, topic: output, value: out-2 }
      - send-offsets: { by: app }
      - commit: { by: app }
      - expect: { consumer: app, partition: input:0, committed: 2 }
      - poll: { by: reader, topic: output, sees: [out-2] }
