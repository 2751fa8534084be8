import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Slots } from "../model/slots";
import { layOut, type Piece } from "../model/strip";
import { compact } from "../model/text";
import type { PartitionView } from "../model/generated";
import { Cell } from "./Cell";

export const FLAGS = [
  { field: "last_stable_offset", short: "LSO", long: "last stable offset" },
  { field: "high_watermark", short: "HW", long: "high watermark" },
  { field: "log_end", short: "END", long: "log end" },
] as const;

const NARROW = 640;

interface Props {
  slots: Slots;
  marked: number[];
  selected: number | null;
  onSelect: (offset: number | null) => void;
}

/** A partition's records in a row, with a post at each watermark. */
export function Strip({ slots, marked, selected, onSelect }: Props): JSX.Element {
  const { view } = slots.log;
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const widths = widthsFor(view, width);
  // One narrow line would hold little but posts, so there the row may wrap once.
  const room = width < NARROW ? 2 * width - widths.slot : width;
  const fits = (row: Piece[]) => row.reduce((sum, piece) => sum + widths[piece.kind], 0) <= room;
  const anchors = [...marked, view.last_stable_offset, view.log_end - 1, view.high_watermark];
  const usual = layOut(view, anchors, fits);
  const drawn = (row: Piece[]) =>
    row.filter(({ kind }) => kind === "slot").map(({ offset }) => offset);
  // Clicking a record must not move it, so the row changes only to reach one that was left out.
  const row =
    selected === null || drawn(usual).includes(selected) ? usual : layOut(view, [selected], fits);
  const tabStop = selected ?? drawn(row).at(-1);

  useLayoutEffect(() => {
    element.current?.querySelector<HTMLElement>("[aria-expanded=true]")?.focus();
  }, [selected]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (selected === null || event.altKey || event.metaKey) return;
    const moves: Record<string, number> = {
      ArrowLeft: Math.max(selected - 1, view.log_start),
      ArrowRight: Math.min(selected + 1, view.log_end - 1),
      Home: view.log_start,
      End: view.log_end - 1,
    };
    const next = moves[event.key];
    if (next === undefined) return;
    event.preventDefault();
    onSelect(next);
  };

  const draw = (piece: Piece) => {
    const { offset } = piece;
    const key = `${piece.kind} ${offset}`;
    if (piece.kind === "post") return <Post key={key} view={view} offset={offset} />;
    if (piece.kind === "gap") {
      const label = `Offsets ${offset} to ${piece.end - 1}, not drawn`;
      const nearest = selected !== null && selected < offset ? offset : piece.end - 1;
      return (
        <button
          key={key}
          class="gap"
          aria-label={label}
          title={label}
          onClick={() => onSelect(nearest)}
        >
          +{compact(piece.end - offset)}
        </button>
      );
    }
    return (
      <Cell
        key={key}
        slot={slots.at(offset)}
        selected={offset === selected}
        marked={marked.includes(offset)}
        tabbable={offset === tabStop}
        onSelect={() => onSelect(offset === selected ? null : offset)}
      />
    );
  };

  const style = Object.fromEntries(
    Object.entries(widths).map(([kind, px]) => [`--${kind}`, `${px}px`]),
  );
  return (
    <div class="strip" ref={element} style={style} onKeyDown={onKeyDown}>
      {row.map(draw)}
    </div>
  );
}

function Post({ view, offset }: { view: PartitionView; offset: number }): JSX.Element {
  return (
    <div class="post">
      {FLAGS.filter(({ field }) => view[field] === offset).map(({ field, short, long }) => (
        <span class={`flag ${field}`} title={`The ${long} is ${offset}`}>
          {short} {offset}
        </span>
      ))}
    </div>
  );
}

/** In pixels, with the space between pieces. Long offsets need wider ones. */
function widthsFor(view: PartitionView, available: number): Record<Piece["kind"], number> {
  const digits = 7 * String(view.log_end).length;
  return { slot: Math.max(available < NARROW ? 74 : 100, 40 + digits), post: 50 + digits, gap: 48 };
}

function useWidth(element: { current: HTMLElement | null }): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(element.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return width;
}
