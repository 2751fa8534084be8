// Fits a partition of any length into one row, by leaving out what is far from anything of interest.

import type { PartitionView } from "./generated";

export type Piece =
  | { kind: "slot"; offset: number }
  | { kind: "gap"; offset: number; end: number }
  | { kind: "post"; offset: number };

/**
 * The row for `view`: a post at each watermark, and as many slots as `fits` allows, taken first at
 * the `anchors` and then around them, though not below `known`.
 */
export function layOut(
  view: PartitionView,
  anchors: number[],
  known: number,
  fits: (row: Piece[]) => boolean,
): Piece[] {
  const exists = (offset: number) => view.log_start <= offset && offset < view.log_end;
  const shown = new Set<number>();
  let row = rowOf(view, shown);
  const candidates = anchors.filter(exists);
  // The loop also visits what it appends, so the slots spread outwards from each anchor in turn.
  for (const offset of candidates) {
    if (shown.has(offset)) continue;
    shown.add(offset);
    const longer = rowOf(view, shown);
    if (shown.size > 1 && !fits(longer)) break;
    row = longer;
    candidates.push(...[offset - 1, offset + 1].filter((next) => next >= known && exists(next)));
  }
  return row;
}

function rowOf(view: PartitionView, shown: Set<number>): Piece[] {
  const posts = new Set([view.last_stable_offset, view.high_watermark, view.log_end]);
  const row: Piece[] = [];
  let next = view.log_start;
  for (const offset of [...new Set([...shown, ...posts])].sort((a, b) => a - b)) {
    if (offset > next) row.push({ kind: "gap", offset: next, end: offset });
    if (posts.has(offset)) row.push({ kind: "post", offset });
    if (shown.has(offset)) row.push({ kind: "slot", offset });
    next = shown.has(offset) ? offset + 1 : offset;
  }
  return row;
}
