import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Slot, Status } from "../model/slots";
import { asText, visible } from "../model/text";
import type { Outcome, Producer } from "../model/generated";
import { Icon, type IconName } from "../widgets/Icon";
import { ProducerNames } from "./context";

/** Seven, because producer ids come in blocks of a thousand, and those must not share a colour. */
const COLOURS = 7;

export const colourOf = (producer: Producer | null | undefined): string =>
  producer ? `producer-${producer.id % COLOURS}` : "";

const ICONS: Partial<Record<Status | Outcome, IconName>> = {
  commit: "check",
  abort: "cross",
  open: "ring",
  committed: "check",
  aborted: "cross",
};

export function StatusIcon({ of }: { of: Status | Outcome }): JSX.Element | undefined {
  return ICONS[of] && <Icon name={ICONS[of]} />;
}

export function describe({ status, batch }: Slot): string {
  const words: Record<Status, string> = {
    plain: "record outside any transaction",
    open: "record of an open transaction",
    committed: "committed record",
    aborted: "aborted record",
    marker: `${batch?.marker} marker`,
    removed: "removed by compaction",
    unknown: "older than the history that is kept",
  };
  return words[status];
}

/** The few characters that stand for a slot. */
export function caption({ status, batch, record }: Slot): string {
  if (batch?.marker) return batch.marker;
  if (status === "removed") return "removed";
  if (status === "unknown") return "older";
  if (!record) return "…";
  return record.value ? asText(record.value).slice(0, 60) || '""' : "null";
}

interface Props {
  slot: Slot;
  selected: boolean;
  marked: boolean;
  /** A row is one tab stop, and arrow keys move within it. */
  tabbable: boolean;
  onSelect: () => void;
}

export function Cell({ slot, selected, marked, tabbable, onSelect }: Props): JSX.Element {
  const producer = slot.batch?.producer;
  const names = useContext(ProducerNames);
  const writer = producer && visible(names.get(producer.id) ?? `id ${producer.id}`);
  const label = `Offset ${slot.offset}: ${describe(slot)}${writer ? `, by ${writer}` : ""}${marked ? ", highlighted" : ""}`;
  return (
    <button
      class={`cell ${slot.status} ${slot.batch?.marker ?? ""} ${colourOf(producer)} ${marked ? "marked" : ""}`}
      data-offset={slot.offset}
      aria-label={label}
      title={label}
      aria-expanded={selected}
      tabIndex={tabbable ? 0 : -1}
      onClick={onSelect}
    >
      <span class="top">
        {slot.offset}
        <StatusIcon of={slot.batch?.marker ?? slot.status} />
      </span>
      <bdi class="caption">{caption(slot)}</bdi>
      <span class="writer">
        <span class="who">
          <bdi>{writer}</bdi>
        </span>
        {producer && <span>e{producer.epoch}</span>}
      </span>
    </button>
  );
}
