import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Slots } from "../model/slots";
import type { PartitionView } from "../model/generated";
import { Badge, Name } from "../widgets/words";
import { Action } from "./Action";
import { Inspector } from "./Inspector";
import { useStored } from "./stored";
import { Strip } from "./Strip";

interface Props {
  slots: Slots;
  marked: number[];
  held: boolean;
  gone: boolean;
}

export function Partition({ slots: recent, marked, held, gone }: Props): JSX.Element {
  const { view } = recent.log;
  // The record that holds the last stable offset soon falls out of the feed, and it matters most.
  const stop = view.last_stable_offset;
  const wanted = stop < view.high_watermark && (held || !recent.at(stop).record);
  const slots = recent.heldBy(useStored(view.partition, wanted ? stop : null));

  const [chosen, select] = useState<number | null>(null);
  const selected =
    chosen !== null && view.log_start <= chosen && chosen < view.log_end ? chosen : null;
  // Or the record would open by itself, and take the keys, when that offset is written again.
  if (chosen !== selected) select(null);
  const element = useRef<HTMLElement>(null);
  const close = () => {
    element.current?.querySelector<HTMLElement>(".cell[aria-expanded=true]")?.focus();
    select(null);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (selected === null || event.altKey || event.metaKey) return;
    if (event.key === "Escape") return close();
    const moves: Record<string, number> = {
      ArrowLeft: Math.max(selected - 1, view.log_start),
      ArrowRight: Math.min(selected + 1, view.log_end - 1),
      Home: view.log_start,
      End: view.log_end - 1,
    };
    const next = moves[event.key];
    // Past either end the key is the page's, so that it is never dead.
    if (next === undefined || next === selected) return;
    event.preventDefault();
    select(next);
  };
  return (
    <article
      ref={element}
      class="partition"
      aria-label={view.partition}
      inert={gone}
      onKeyDown={onKeyDown}
    >
      <header>
        <h3>
          <Name of={view.partition} />
        </h3>
        <div class="replicas">
          {marked.length > 0 && <Badge tone="bad">{marked.length} ringed</Badge>}
          {held && <Badge tone="busy">held back</Badge>}
          <Replicas view={view} />
        </div>
        <MoveLeader view={view} />
      </header>
      <Strip slots={slots} marked={marked} selected={selected} onSelect={select} />
      {selected !== null && (
        <Inspector partition={view.partition} slot={slots.at(selected)} onClose={close} />
      )}
    </article>
  );
}

function Replicas({ view }: { view: PartitionView }): JSX.Element {
  const { leader, replicas, isr } = view;
  const behind = replicas.filter((node) => !isr.includes(node));
  return (
    <>
      {behind.length > 0 && <Badge tone="busy">out of sync: {behind.join(" ")}</Badge>}
      {view.log_start > 0 && <span>starts at {view.log_start}</span>}
      {leader === null ? (
        <Badge tone="bad">no leader</Badge>
      ) : (
        <span title={`Leader epoch ${view.leader_epoch}`}>leader {leader}</span>
      )}
      <span title="In-sync replicas">ISR {isr.join(" ") || "empty"}</span>
    </>
  );
}

function MoveLeader({ view }: { view: PartitionView }): JSX.Element | null {
  const { partition, leader, replicas, isr } = view;
  if (replicas.length < 2) return null;
  const node = isr[(isr.indexOf(leader ?? 0) + 1) % isr.length] ?? 0;
  return (
    <Action command={{ "move-leader": { partition, node } }} disabled={isr.length < 2}>
      Move leader
    </Action>
  );
}
