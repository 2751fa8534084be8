import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Slots } from "../model/slots";
import type { Log } from "../model/state";
import { contains, naturally } from "../model/text";
import type { PartitionView, Scene } from "../model/generated";
import { usePaged } from "../widgets/paged";
import { Empty, Panel, Search } from "../widgets/Panel";
import { Badge, Name } from "../widgets/words";
import { Action } from "./Action";
import { StatusIcon } from "./Cell";
import { Inspector } from "./Inspector";
import { Readers } from "./Readers";
import { FLAGS, Strip } from "./Strip";

const PAGE = 8;

/** The partitions, and what consumers see of the same ones. */
export function Partitions({
  logs,
  marked,
}: {
  logs: Log[];
  marked: Scene["marked"];
}): JSX.Element {
  const [query, setQuery] = useState("");
  const [heldOnly, setHeldOnly] = useState(false);
  const marks = Map.groupBy(marked, ([partition]) => partition);
  const marksIn = ({ view }: Log) => marks.get(view.partition)?.map(([, offset]) => offset) ?? [];
  const isHeld = ({ view }: Log) => view.last_stable_offset < view.log_end;
  // Rows keep their places while they fit. When they do not, the empty ones give way.
  const crowded = logs.length > PAGE;
  const rank = (log: Log) => (marksIn(log).length ? 0 : crowded && log.view.log_end === 0 ? 2 : 1);
  const matching = logs
    .filter(
      (log) => !crowded || (contains(log.view.partition, query) && (!heldOnly || isHeld(log))),
    )
    .sort((a, b) => rank(a) - rank(b) || naturally(a.view.partition, b.view.partition));
  const [page, more] = usePaged(matching, PAGE, "partition");
  const shown = page.map((log) => new Slots(log));
  const tools = crowded && (
    <div class="tools">
      <button class="chip" aria-pressed={heldOnly} onClick={() => setHeldOnly(!heldOnly)}>
        Held back ({logs.filter(isHeld).length})
      </button>
      <Search label="Filter partitions" value={query} onChange={setQuery} />
    </div>
  );
  return (
    <>
      <Panel id="partitions" title="Partitions" tools={tools}>
        {shown.map((slots) => (
          <Partition key={slots.log.view.partition} slots={slots} marked={marksIn(slots.log)} />
        ))}
        {shown.length === 0 && (
          <Empty>{crowded ? "No partition matches." : "No topics yet."}</Empty>
        )}
        {more}
        {shown.length > 0 && <Legend />}
      </Panel>
      <Readers partitions={shown.filter(({ log }) => log.view.log_end > 0)} />
    </>
  );
}

function Partition({ slots, marked }: { slots: Slots; marked: number[] }): JSX.Element {
  const { view } = slots.log;
  const [chosen, select] = useState<number | null>(null);
  const selected =
    chosen !== null && view.log_start <= chosen && chosen < view.log_end ? chosen : null;
  const element = useRef<HTMLElement>(null);
  const close = () => {
    element.current?.querySelector<HTMLElement>(".cell[aria-expanded=true]")?.focus();
    select(null);
  };
  return (
    <article
      ref={element}
      class="partition"
      aria-label={view.partition}
      onKeyDown={(event) => event.key === "Escape" && close()}
    >
      <header>
        <h3>
          <Name of={view.partition} />
        </h3>
        <Replicas view={view} />
      </header>
      <Strip slots={slots} marked={marked} selected={selected} onSelect={select} />
      {selected !== null && (
        <Inspector partition={view.partition} slot={slots.at(selected)} onClose={close} />
      )}
    </article>
  );
}

function Replicas({ view }: { view: PartitionView }): JSX.Element {
  const { partition, leader, replicas, isr } = view;
  const behind = replicas.filter((node) => !isr.includes(node));
  const successor = isr[(isr.indexOf(leader ?? 0) + 1) % isr.length];
  return (
    <div class="replicas">
      {view.log_start > 0 && <span>starts at {view.log_start}</span>}
      {leader === null ? (
        <Badge tone="bad">no leader</Badge>
      ) : (
        <span title={`Leader epoch ${view.leader_epoch}`}>leader {leader}</span>
      )}
      <span title="In-sync replicas">ISR {isr.join(" ") || "empty"}</span>
      {behind.length > 0 && <Badge tone="busy">out of sync: {behind.join(" ")}</Badge>}
      {isr.length > 1 && (
        <Action verb="move-leader" body={{ partition, node: successor }}>
          Move leader
        </Action>
      )}
    </div>
  );
}

function Legend(): JSX.Element {
  return (
    <ul class="legend" aria-label="Legend">
      {(["open", "committed", "aborted"] as const).map((status) => (
        <li>
          <span class={`swatch ${status}`}>
            <StatusIcon of={status} />
          </span>
          {status}
        </li>
      ))}
      {FLAGS.map(({ field, short, long }) => (
        <li>
          <span class={`flag ${field}`}>{short}</span>
          {long}
        </li>
      ))}
    </ul>
  );
}
