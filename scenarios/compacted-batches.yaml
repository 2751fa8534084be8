# yaml-language-server: $schema=schema.json
version: 1
title: Compaction leaves batches with nothing to deliver
summary: A consumer fetches the same offset in a tight loop, because the records there are gone.
takeaway: >
  A batch keeps its last offset when it loses its records. A client must go on from there, and not
  from the last record that it saw.
in-production: Upgrade the client. Until then, seek past the gap by hand.
client-settings:
  - name: cleanup.policy
    why: A topic setting. With compact, only each key's last committed value is kept.
    link: https://kafka.apache.org/documentation/#topicconfigs_cleanup.policy
sources:
  - https://github.com/tulios/kafkajs/issues/562
  - https://github.com/tulios/kafkajs/issues/403
  - https://github.com/segmentio/kafka-go/pull/813
  - https://github.com/redpanda-data/redpanda/issues/4826

topics:
  prices: { config: { cleanup.policy: compact } }
actors:
  app: { transactional.id: app }
  plain: {}
  reader: { isolation.level: read_uncommitted }

steps:
  - title: A key is written many times
    do:
      - send: { by: plain, topic: prices, key: tea, values: [1.10, 1.20] }
      - init: { by: app }
      - send: { by: app, topic: prices, key: tea, value: 1.30 }
      - commit: { by: app }
      - send: { by: app, topic: prices, key: tea, value: 9.99 }
      - abort: { by: app }

  - title: The cleaner runs
    say: >
      It drops the older values and the aborted one. One record is left in six offsets, and a
      correct client still reaches the end.
    do:
      - control: { compact: { topic: prices } }
      - poll: { by: reader, sees: [1.30], position: 6 }
      - expect: { partition: prices:0, log-start-offset: 0, high-watermark: 6 }
