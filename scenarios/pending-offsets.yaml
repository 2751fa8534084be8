# yaml-language-server: $schema=schema.json
version: 1
title: Staged offsets block the next owner
summary: A service restarts under a new transactional.id, and reads nothing.
takeaway: >
  While a transaction has offsets staged, nobody knows where the group stands, so the next owner of
  the partition is made to wait. A client that does not ask for stable offsets repeats work instead.
in-production: Keep the id across restarts. With a new id each time, every crash costs a whole transaction timeout.
client-settings:
  - name: transactional.id
    why: Initializing the same id ends the old transaction at once.
    link: https://kafka.apache.org/documentation/#producerconfigs_transactional.id
  - name: transaction.timeout.ms
    why: How long the wait lasts otherwise.
    link: https://kafka.apache.org/documentation/#producerconfigs_transaction.timeout.ms
sources:
  - https://github.com/confluentinc/librdkafka/issues/3265
  - https://github.com/twmb/franz-go/issues/581
  - https://github.com/redpanda-data/redpanda/issues/6423

topics:
  input: {}
actors:
  upstream: {}
  crashed: { transactional.id: app-1, group.id: app }
  new-id: { transactional.id: app-2, group.id: app }
  same-id: { transactional.id: app-1 }

steps:
  - title: A crash between the offsets and the commit
    do:
      - send: { by: upstream, topic: input, values: [in-1, in-2] }
      - init: { by: crashed }
      - poll: { by: crashed, sees: [in-1, in-2] }
      - send-offsets: { by: crashed }
      - expect: { consumer: crashed, partition: input:0, committed: none, staged: 2 }

  - title: The successor cannot start
    say: Its new id does nothing to the old transaction. Clients retry this error silently.
    do:
      - init: { by: new-id }
      - poll: { by: new-id, error: UNSTABLE_OFFSET_COMMIT }

  - title: The old id is initialized
    say: That aborts the transaction and drops its offsets, as its timeout would have.
    do:
      - init: { by: same-id }
      - poll: { by: new-id, sees: [in-1, in-2] }
