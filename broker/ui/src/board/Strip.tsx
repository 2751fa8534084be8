import type { JSX } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { labels } from "../model/captions";
import type { Slots } from "../model/slots";
import { layOut, type Piece } from "../model/strip";
import { compact } from "../model/text";
import type { PartitionView } from "../model/generated";
import { useHeld, usePointer } from "../widgets/steady";
import { captioner, Cell } from "./Cell";
import { Commands, ProducerNames, RecordSource } from "./context";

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
export function Strip({ slots: latest, marked, selected, onSelect }: Props): JSX.Element {
  // On a live cluster the row waits while the pointer is on it, so that a click finds its record.
  const [over, watch] = usePointer();
  const live = useContext(Commands) !== null;
  const held = useHeld(latest, over && live, useContext(RecordSource));
  const slots = selected !== null && selected >= held.log.view.log_end ? latest : held;
  const waits = slots.log.view.log_end !== latest.log.view.log_end;
  const { view } = slots.log;
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const widths = widthsFor(view, width);
  // One narrow line would hold little but posts, so there the row may wrap once.
  const room = width < NARROW ? 2 * width - widths.slot : width;
  const fits = (row: Piece[]) => row.reduce((sum, piece) => sum + widths[piece.kind], 0) <= room;
  const anchors = [...marked, view.last_stable_offset, view.log_end - 1, view.high_watermark];
  const usual = layOut(view, anchors, slots.known, fits);
  const drawn = (row: Piece[]) =>
    row.filter(({ kind }) => kind === "slot").map(({ offset }) => offset);
  // Clicking a record must not move it, so the row changes only to reach one that was left out.
  const row =
    selected === null || drawn(usual).includes(selected)
      ? usual
      : layOut(view, [selected], slots.known, fits);
  const tabStop = selected ?? drawn(row).at(-1);

  useLayoutEffect(() => {
    element.current?.querySelector<HTMLElement>("[aria-expanded=true]")?.focus();
  }, [selected]);

  const cells = drawn(row).map((offset) => slots.at(offset));
  const caption = captioner(cells, Math.floor((widths.slot - 18) / 7.5));
  const writers = labels(useContext(ProducerNames), Math.floor((widths.slot - 40) / 6));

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
        caption={caption(slots.at(offset))}
        writers={writers}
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
    <div
      class={`strip ${width < NARROW && view.log_end > view.log_start ? "two-lines" : ""}`}
      ref={element}
      style={style}
      {...watch}
    >
      {row.map(draw)}
      {waits && <small class="still">still under the pointer</small>}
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
