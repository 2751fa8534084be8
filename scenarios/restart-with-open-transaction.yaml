# yaml-language-server: $schema=schema.json
version: 1
title: A restart finds the last transaction still open
summary: >
  A service dies inside a transaction. Its first request after the restart is refused, and a client
  that does not retry dies again.
takeaway: CONCURRENT_TRANSACTIONS from InitProducerId means that the clean-up has begun. Ask again.
in-production: >
  Let initTransactions() retry, and do not put a short deadline around it. A crash loop that ends
  by itself after the transaction timeout is this problem.
client-settings:
  - name: max.block.ms
    why: How long the Java client keeps trying in initTransactions().
    link: https://kafka.apache.org/documentation/#producerconfigs_max.block.ms
sources:
  - https://github.com/tulios/kafkajs/issues/296
  - https://github.com/apache/kafka/pull/19910

topics:
  orders: {}
actors:
  crashed: { transactional.id: app }
  restarted: { transactional.id: app }
  reader: { isolation.level: read_committed }

steps:
  - title: The service dies in a transaction
    say: A closed connection ends nothing. The transaction stays open.
    do:
      - init: { by: crashed }
      - send: { by: crashed, topic: orders, value: half-done }
      - expect: { producer: crashed, state: Ongoing, epoch: 0 }

  - title: The restart is refused
    say: The coordinator starts an abort at a higher epoch, and does not wait for it to finish.
    do:
      - init: { by: restarted, error: CONCURRENT_TRANSACTIONS }
      - expect: { producer: restarted, state: CompleteAbort, epoch: 1 }

  - title: The retry succeeds
    say: One epoch went to the abort, so the new instance is two ahead of the old.
    do:
      - init: { by: restarted }
      - expect: { producer: restarted, state: Empty, epoch: 2 }
      - send: { by: restarted, topic: orders, value: done, offset: 2 }
      - commit: { by: restarted }
      - poll: { by: reader, sees: [done] }
