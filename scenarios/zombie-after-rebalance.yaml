# yaml-language-server: $schema=schema.json
version: 1
title: A zombie commits after losing its partition
summary: >
  An instance stalls, and another with its own transactional.id takes over its input. No epoch
  fences the first, so only the group can.
takeaway: Offsets must be sent with the consumer's group metadata. Without it, the zombie's commit is accepted.
in-production: >
  Pass consumer.groupMetadata() to sendOffsetsToTransaction(), and abort if it fails. If your client
  cannot, use one transactional.id for each input partition.
client-settings:
  - name: max.poll.interval.ms
    why: How long an instance may stall before it loses its partitions.
    link: https://kafka.apache.org/documentation/#consumerconfigs_max.poll.interval.ms
sources:
  - https://github.com/akka/alpakka-kafka/issues/758
  - https://github.com/IBM/sarama/pull/3592
  - https://github.com/apache/iceberg/issues/18038

topics:
  input: {}
  output: {}
actors:
  upstream: {}
  a: { transactional.id: a, group.id: app, max.poll.interval.ms: 4000 }
  b: { transactional.id: b, group.id: app, max.poll.interval.ms: 4000 }
  reader: { isolation.level: read_committed }

steps:
  - title: A reads, and stalls
    do:
      - send: { by: upstream, topic: input, value: in-1 }
      - init: { by: a }
      - join: { by: a, topic: input }
      - poll: { by: a, sees: [in-1] }

  - title: B takes over and does the work
    do:
      - init: { by: b }
      - join: { by: b, topic: input, without: [a] }
      - poll: { by: b, sees: [in-1] }
      - send: { by: b, topic: output, value: out-1 }
      - send-offsets: { by: b }
      - commit: { by: b }
      - poll: { by: reader, topic: output, sees: [out-1] }

  - title: A wakes, and says who it is
    say: Its write is accepted. Its offsets are not, so it aborts and no harm is done.
    do:
      - send: { by: a, topic: output, value: out-1 }
      - send-offsets: { by: a, error: UNKNOWN_MEMBER_ID }
      - abort: { by: a }
      - poll: { by: reader, topic: output, sees: [] }

  - title: A tries again, and does not say
    say: The group has nothing to check. The result is committed a second time.
    do:
      - send: { by: a, topic: output, value: out-1 }
      - send-offsets: { by: a, anonymous: true }
      - commit: { by: a }
      - poll: { by: reader, topic: output, sees: [out-1] }
