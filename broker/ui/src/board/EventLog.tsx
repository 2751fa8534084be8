import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { contains, count, timeOfDay, visible } from "../model/text";
import type { ClusterEvent } from "../model/generated";
import { Icon, type IconName } from "../widgets/Icon";
import { PagedList } from "../widgets/paged";
import { Empty, Panel, Search } from "../widgets/Panel";
import { Name } from "../widgets/words";

type Kind = ClusterEvent["kind"];

const FILTERS: Record<string, Kind[]> = {
  Refusals: ["refused", "warning"],
  Transactions: ["transaction"],
  Records: ["appended", "duplicate", "fetched"],
  Groups: ["group", "offsets"],
  Faults: ["fault_fired", "controlled", "reset"],
  Cluster: ["node", "partition", "topic_created", "topic_deleted"],
};

const ICONS: Partial<Record<Kind, IconName>> = {
  refused: "cross",
  warning: "alert",
  fault_fired: "bolt",
  controlled: "bolt",
};

export interface EventLogProps {
  /** Up to the moment that is shown, oldest first. */
  events: ClusterEvent[];
  dropped: number;
  /** Events with a higher `seq` are new at this moment. */
  newAfter?: number;
  /** Makes each event a way to the moment just after it. */
  onVisit?: (event: ClusterEvent) => void;
}

export function EventLog({
  events,
  dropped,
  newAfter = Infinity,
  onVisit,
}: EventLogProps): JSX.Element {
  const [filter, setFilter] = useState("All");
  const [query, setQuery] = useState("");
  const matching = events
    .filter(({ kind }) => FILTERS[filter]?.includes(kind) ?? true)
    .filter(({ text, origin }) => !query || contains(`${text} ${origin?.client_id ?? ""}`, query))
    .reverse();
  const tools = (
    <div class="tools">
      {["All", ...Object.keys(FILTERS)].map((name) => (
        <button class="chip" aria-pressed={name === filter} onClick={() => setFilter(name)}>
          {name}
        </button>
      ))}
      <Search label="Search events" value={query} onChange={setQuery} />
    </div>
  );
  return (
    <Panel id="events" title="Events" tools={tools}>
      {dropped > 0 && <p class="notice">Older history was dropped: {count(dropped, "event")}.</p>}
      {matching.length === 0 && (
        <Empty>{events.length ? "No event matches." : "Nothing has happened yet."}</Empty>
      )}
      <PagedList class="events" items={matching} size={25} noun="event">
        {(event) => (
          <Entry key={event.seq} event={event} isNew={event.seq > newAfter} onVisit={onVisit} />
        )}
      </PagedList>
    </Panel>
  );
}

function Entry({
  event,
  isNew,
  onVisit,
}: { event: ClusterEvent; isNew: boolean } & Pick<EventLogProps, "onVisit">): JSX.Element {
  const icon = ICONS[event.kind];
  const time = timeOfDay(event.time);
  return (
    <li class={`${event.kind}-event ${isNew ? "new" : ""}`}>
      {onVisit ? (
        <button class="time" title="Go to this moment (UTC)" onClick={() => onVisit(event)}>
          {time}
        </button>
      ) : (
        <span class="time">{time}</span>
      )}
      <span class="text">
        {icon && <Icon name={icon} />} {visible(event.text)}
      </span>
      {event.origin && <Name of={event.origin.client_id} />}
    </li>
  );
}
