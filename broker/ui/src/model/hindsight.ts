// The broker explains only the present. This puts into words what the picture of an earlier moment shows.

import { Slots } from "./slots";
import type { State } from "./state";
import { duration } from "./text";
import type { ClusterEvent, Explanation } from "./generated";

const REFUSALS = 5;

/** What waits in `state`, the longest wait first, and then the last refusals among `events`. */
export function hindsight(state: State, events: ClusterEvent[]): Explanation[] {
  const waits: { about: string; text: string; since: number }[] = [];
  const open = [...state.transactions.values()]
    .filter(({ partitions }) => partitions.length > 0)
    .sort((a, b) => (a.started_at ?? 0) - (b.started_at ?? 0));
  for (const log of state.logs.values()) {
    const { partition, leader, last_stable_offset, high_watermark, log_end } = log.view;
    const add = (text: string, since = 0) => waits.push({ about: partition, text, since });
    if (leader === null) add(`${partition} has no leader.`);
    if (high_watermark < log_end)
      add(`Offsets from ${high_watermark} on are not yet on every in-sync replica.`);
    if (last_stable_offset >= high_watermark) continue;
    const writer = new Slots(log).at(last_stable_offset).batch?.producer?.id;
    const holder = open.find(
      ({ producer, partitions }) =>
        partitions.includes(partition) && (writer ?? producer.id) === producer.id,
    );
    const since = holder?.started_at ?? 0;
    const by = holder
      ? `the transaction of ${holder.transactional_id}, ${holder.state} and ${duration(state.time - since)} old`
      : "a transaction that no coordinator knows of";
    add(
      `read_committed consumers stop at offset ${last_stable_offset}, while the high watermark is ${high_watermark}. The last stable offset is held by ${by}.`,
      since,
    );
  }
  for (const { group, partition, staged } of state.offsets.values()) {
    for (const { transactional_id, offset } of staged) {
      const text = `${transactional_id} has staged offset ${offset} of ${partition}, so a consumer that asks where to start must wait.`;
      const since = state.transactions.get(transactional_id)?.started_at ?? 0;
      waits.push({ about: group, text, since });
    }
  }
  const refusals = events.filter(({ kind }) => kind === "refused").slice(-REFUSALS);
  return [
    ...waits.sort((a, b) => a.since - b.since),
    ...refusals.reverse().map(({ text }) => ({ about: "refused", text })),
  ].map(({ about, text }) => ({ about, text, concern: "note", partition: null, holder: null }));
}
