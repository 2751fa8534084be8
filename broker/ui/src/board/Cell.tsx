import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { gist, tellApart } from "../model/captions";
import type { Slot, Status } from "../model/slots";
import { asText, visible } from "../model/text";
import type { Outcome, Producer, CastMember } from "../model/generated";
import { Icon, type IconName } from "../widgets/Icon";
import { Cast, ProducerNames } from "./context";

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

/** What stands for a slot that has no value to show. */
function standIn({ status, batch, record }: Slot): string {
  if (batch?.marker) return batch.marker;
  if (status === "removed") return "removed";
  if (status === "unknown") return "older";
  if (!record) return "…";
  return record.value ? "empty" : "tombstone";
}

/** Draws the caption of any of `slots`, so that they differ within `room` characters. */
export function captioner(slots: Slot[], room: number): (slot: Slot) => JSX.Element {
  const valueOf = ({ record }: Slot) => (record?.value ? gist(asText(record.value)) : "");
  const shortened = tellApart(slots.map(valueOf), room);
  return (slot) => {
    const value = shortened.get(valueOf(slot))?.slice(0, 60);
    return <bdi class={value ? "caption" : "caption stand-in"}>{value || standIn(slot)}</bdi>;
  };
}

/** A marker may have a later epoch than the records that it ends. */
function actorOf(
  cast: CastMember[],
  { id, epoch }: Producer,
  isMarker: boolean,
): string | undefined {
  const wrote = (epoch: number) =>
    cast.find(({ producers }) => producers.some((it) => it.id === id && it.epoch === epoch));
  return ((isMarker ? wrote(epoch - 1) : undefined) ?? wrote(epoch))?.actor;
}

interface Props {
  slot: Slot;
  caption: JSX.Element;
  /** Short forms of the transactional ids. */
  writers: Map<number, string>;
  selected: boolean;
  marked: boolean;
  /** A row is one tab stop, and arrow keys move within it. */
  tabbable: boolean;
  onSelect: () => void;
}

export function Cell(props: Props): JSX.Element {
  const { slot, marked } = props;
  const producer = slot.batch?.producer;
  const [names, cast] = [useContext(ProducerNames), useContext(Cast)];
  const actor = producer && actorOf(cast, producer, slot.status === "marker");
  const writer = (names: Map<number, string>) =>
    producer && visible(actor ?? names.get(producer.id) ?? `id ${producer.id}`);
  const label = `Offset ${slot.offset}: ${describe(slot)}${producer ? `, by ${writer(names)}` : ""}${marked ? ", highlighted" : ""}`;
  return (
    <button
      class={`cell ${slot.status} ${slot.batch?.marker ?? ""} ${colourOf(producer)} ${marked ? "marked" : ""}`}
      data-offset={slot.offset}
      aria-label={label}
      title={label}
      aria-expanded={props.selected}
      tabIndex={props.tabbable ? 0 : -1}
      onClick={props.onSelect}
    >
      <span class="top">
        {slot.offset}
        <StatusIcon of={slot.batch?.marker ?? slot.status} />
      </span>
      {props.caption}
      <span class="writer">
        <bdi class="who">{writer(props.writers)}</bdi>
        {producer && <span>e{producer.epoch}</span>}
      </span>
    </button>
  );
}
