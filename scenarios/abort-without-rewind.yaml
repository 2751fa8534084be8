# yaml-language-server: $schema=schema.json
version: 1
title: An abort without a rewind loses input
summary: A transaction aborts, the loop polls again, and some input never reaches the output.
takeaway: An abort takes back the producer's work. It does not move the consumer.
in-production: >
  After every abort, seek each assigned partition to its committed offset, and to the beginning if
  it has none. The second case is the one that gets forgotten.
client-settings:
  - name: auto.offset.reset
    why: Where to go back to when nothing has been committed yet.
    link: https://kafka.apache.org/documentation/#consumerconfigs_auto.offset.reset
sources:
  - https://github.com/apache/kafka/pull/7653
  - https://github.com/spring-projects/spring-kafka/pull/658
  - https://github.com/confluentinc/librdkafka/pull/3258

topics:
  input: {}
  output: {}
actors:
  upstream: {}
  careless: { transactional.id: careless, group.id: careless, max.poll.records: 2 }
  careful: { transactional.id: careful, group.id: careful, max.poll.records: 2 }
  reader: { isolation.level: read_committed }

steps:
  - title: The first transaction aborts
    do:
      - send: { by: upstream, topic: input, values: [in-1, in-2, in-3, in-4] }
      - init: { by: careless }
      - poll: { by: careless, topic: input, sees: [in-1, in-2] }
      - send: { by: careless, topic: output, values: [out-1, out-2] }
      - abort: { by: careless }

  - title: The loop just goes on
    say: Offset 4 is committed, so nobody in this group will read the first two records again.
    do:
      - poll: { by: careless, topic: input, sees: [in-3, in-4] }
      - send: { by: careless, topic: output, values: [out-3, out-4] }
      - send-offsets: { by: careless }
      - commit: { by: careless }
      - expect: { consumer: careless, partition: input:0, committed: 4 }
      - poll: { by: reader, topic: output, sees: [out-3, out-4] }

  - title: The same with a rewind
    do:
      - init: { by: careful }
      - poll: { by: careful, topic: input, sees: [in-1, in-2] }
      - send: { by: careful, topic: output, values: [out-1, out-2] }
      - abort: { by: careful }
      - rewind: { by: careful }
      - poll: { by: careful, topic: input, sees: [in-1, in-2] }
