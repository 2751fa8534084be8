// The cluster at any moment is the last state that events gave for each thing.

import type {
  Base,
  BatchPreview,
  ClusterEvent,
  GroupView,
  NodeView,
  OffsetView,
  PartitionView,
  Range_of_Offset,
  TransactionView,
} from "./generated";

/** Events that can be scrubbed through. Older ones are folded into the starting state. */
const KEPT_EVENTS = 3000;
/** Batches that the starting state keeps, over all partitions. */
const KEPT_BATCHES = 5000;
const KEPT_RANGES = 1000;

export interface Log {
  view: PartitionView;
  /** The newest batches, in order and with none missing between them. */
  batches: BatchPreview[];
  /** Offsets that compaction took. */
  removed: Range_of_Offset[];
}

export interface State {
  time: number;
  nodes: Map<number, NodeView>;
  logs: Map<string, Log>;
  transactions: Map<string, TransactionView>;
  /** The transactional id of each producer id, also of those that an id has given up. */
  producers: Map<number, string>;
  groups: Map<string, GroupView>;
  offsets: Map<string, OffsetView>;
}

export interface Timeline {
  start: Omit<State, "producers">;
  events: ClusterEvent[];
  /** How many events came before `start`. */
  dropped: number;
}

export const topicOf = (partition: string): string =>
  partition.slice(0, partition.lastIndexOf(":"));

const offsetKey = (view: OffsetView): string => `${view.partition} ${view.group}`;

export function timelineOf({ view, tails, dropped }: Base, events: ClusterEvent[]): Timeline {
  const batches = new Map(tails);
  const log = (view: PartitionView): Log => ({
    view,
    batches: batches.get(view.partition) ?? [],
    removed: [],
  });
  const start = {
    time: view.time,
    nodes: new Map(view.nodes.map((node) => [node.id, node])),
    logs: new Map(view.partitions.map((view) => [view.partition, log(view)])),
    transactions: new Map(view.transactions.map((view) => [view.transactional_id, view])),
    groups: new Map(view.groups.map((view) => [view.group, view])),
    offsets: new Map(view.offsets.map((view) => [offsetKey(view), view])),
  };
  return { start, events, dropped };
}

/** `timeline` with newer events, within the limits above. */
export function extend(timeline: Timeline, newer: ClusterEvent[]): Timeline {
  if (newer.length === 0) return timeline;
  const longer = { ...timeline, events: [...timeline.events, ...newer] };
  const excess = longer.events.length - KEPT_EVENTS;
  if (excess <= 0) return longer;
  const start = stateAfter(longer, excess);
  const share = Math.ceil(KEPT_BATCHES / start.logs.size);
  for (const log of start.logs.values()) log.batches = log.batches.slice(-share);
  return { start, events: longer.events.slice(excess), dropped: timeline.dropped + excess };
}

/** The state once the first `count` events have happened. */
export function stateAfter({ start, events }: Timeline, count: number): State {
  const state: State = {
    time: start.time,
    nodes: new Map(start.nodes),
    logs: new Map(
      [...start.logs].map(([name, log]) => [name, { ...log, batches: [...log.batches] }]),
    ),
    transactions: new Map(start.transactions),
    producers: new Map([...start.transactions].map(([id, { producer }]) => [producer.id, id])),
    groups: new Map(start.groups),
    offsets: new Map(start.offsets),
  };
  for (const event of events.slice(0, count)) apply(state, event);
  return state;
}

function apply(state: State, event: ClusterEvent): void {
  state.time = event.time;
  switch (event.kind) {
    case "topic_created":
      for (const view of event.partitions) updateLog(state, view);
      break;
    case "topic_deleted":
      forget(state.logs, (log) => topicOf(log.view.partition) === event.topic);
      forget(state.offsets, (view) => topicOf(view.partition) === event.topic);
      break;
    case "appended":
      if (event.batch) updateLog(state, event.state).batches.push(event.batch);
      break;
    case "partition": {
      const log = updateLog(state, event.state);
      const { log_end } = event.state;
      if (event.change.type === "truncated") {
        log.batches = log.batches.filter((batch) => batch.last_offset < log_end);
        log.removed = log.removed.filter((range) => range.end <= log_end);
      }
      if (event.change.type === "compacted") {
        log.removed = [...log.removed, ...event.change.removed].slice(-KEPT_RANGES);
      }
      break;
    }
    case "transaction":
      state.producers.set(event.state.producer.id, event.state.transactional_id);
      if (event.change.type === "expired") state.transactions.delete(event.state.transactional_id);
      else state.transactions.set(event.state.transactional_id, event.state);
      break;
    case "group":
      if (event.change.type === "deleted") {
        state.groups.delete(event.state.group);
        forget(state.offsets, (view) => view.group === event.state.group);
      } else state.groups.set(event.state.group, event.state);
      break;
    case "offsets":
      for (const view of event.state) {
        if (view.committed === null && view.staged.length === 0)
          state.offsets.delete(offsetKey(view));
        else state.offsets.set(offsetKey(view), view);
      }
      break;
    case "node":
      state.nodes.set(event.state.id, event.state);
      break;
    case "reset":
      for (const things of [state.logs, state.transactions, state.groups, state.offsets])
        things.clear();
      for (const [id, node] of state.nodes)
        state.nodes.set(id, { ...node, running: true, crashed: false, stalled: false });
      break;
  }
}

function updateLog(state: State, view: PartitionView): Log {
  const log = state.logs.get(view.partition) ?? { view, batches: [], removed: [] };
  log.view = view;
  state.logs.set(view.partition, log);
  return log;
}

function forget<T>(things: Map<string, T>, isGone: (thing: T) => boolean): void {
  for (const [key, thing] of things) if (isGone(thing)) things.delete(key);
}
