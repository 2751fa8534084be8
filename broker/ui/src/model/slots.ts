// What sits at each offset of a partition.

import type { Log } from "./state";
import type { BatchPreview, RecordPreview, Outcome } from "./generated";

/** `plain` is outside any transaction. `unknown` is older than the history that is kept. */
export type Status = "plain" | "open" | "committed" | "aborted" | "marker" | "removed" | "unknown";

export interface Slot {
  offset: number;
  status: Status;
  batch?: BatchPreview;
  record?: RecordPreview;
}

/** Compaction can leave a million empty offsets between two records. */
const LONGEST_SEARCH = 300;

export class Slots {
  private readonly statuses = new Map<BatchPreview, Status>();

  constructor(
    readonly log: Log,
    private readonly holder?: BatchPreview,
  ) {
    // A batch shares the fate of its producer's next marker.
    const next = new Map<number | undefined, Outcome>();
    for (const batch of log.batches.toReversed()) {
      if (batch.marker) next.set(batch.producer?.id, batch.marker);
      this.statuses.set(batch, statusOf(batch, next.get(batch.producer?.id)));
    }
  }

  /** The first offset that anything is known about. */
  get known(): number {
    const { view, batches } = this.log;
    return Math.max(view.log_start, batches[0]?.base_offset ?? view.log_end);
  }

  /** The same, knowing also the batch that holds the last stable offset. */
  heldBy(holder: BatchPreview | undefined): Slots {
    return holder ? new Slots(this.log, holder) : this;
  }

  at(offset: number): Slot {
    const holding = this.holder?.records.find((record) => record.offset === offset);
    if (holding) return { offset, status: "open", batch: this.holder, record: holding };
    if (offset < this.known) return { offset, status: "unknown" };
    const batch = this.log.batches.findLast((batch) => batch.base_offset <= offset);
    const status = batch && this.statuses.get(batch);
    const record = batch?.records.find((record) => record.offset === offset);
    const compacted = this.log.removed.some(({ start, end }) => start <= offset && offset < end);
    if (!status || compacted || offset > batch.last_offset) return { offset, status: "removed" };
    if (!record && !batch.marker && offset >= batch.records_from)
      return { offset, status: "removed" };
    return { offset, status, batch, record };
  }

  /** The last `count` records below `end` that are `wanted`, and whether more may precede them. */
  last(count: number, end: number, wanted: Status[]): { slots: Slot[]; more: boolean } {
    const slots: Slot[] = [];
    let skipped = 0;
    for (const [batch, status] of this.statuses) {
      if (!wanted.includes(status)) continue;
      const first = Math.max(batch.base_offset, this.known);
      for (let offset = Math.min(batch.last_offset, end - 1); offset >= first; offset--) {
        const slot = this.at(offset);
        if (slot.status === "removed" && ++skipped < LONGEST_SEARCH) continue;
        if (slot.status === "removed" || slots.length === count) return { slots, more: true };
        slots.unshift(slot);
      }
    }
    const { log_start } = this.log.view;
    return { slots, more: Math.min(this.known, end) > log_start };
  }
}

function statusOf(batch: BatchPreview, outcome: Outcome | undefined): Status {
  if (batch.marker) return "marker";
  if (!batch.transactional) return "plain";
  if (!outcome) return "open";
  return outcome === "commit" ? "committed" : "aborted";
}
