import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { contains, count, visible } from "../model/text";
import type { ClusterEvent } from "../model/generated";
import { Icon, type IconName } from "../widgets/Icon";
import { PagedList } from "../widgets/paged";
import { Empty, Panel, Search } from "../widgets/Panel";
import { useHeld, usePointer } from "../widgets/steady";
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

interface Props {
  /** Up to the moment that is shown, oldest first. */
  events: ClusterEvent[];
  dropped: number;
  /** Changes when the reader goes to another moment. */
  moment: unknown;
  when: (event: ClusterEvent) => string;
  /** Events with a higher `seq` are new at this moment. */
  newAfter?: number;
  /** Makes each event a way to the moment just after it. */
  onVisit?: (event: ClusterEvent) => void;
  /** A button, drawn after the filters. */
  action?: JSX.Element;
}

export function EventLog(props: Props): JSX.Element {
  const [filter, setFilter] = useState("All");
  const [query, setQuery] = useState("");
  // The list waits while the pointer is on it. So does `onVisit`, as history moves on meanwhile.
  const [over, watch] = usePointer();
  const {
    events,
    dropped,
    when,
    newAfter = Infinity,
    onVisit,
  } = useHeld(props, over, props.moment);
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
      {props.action}
    </div>
  );
  return (
    <Panel id="events" title="Events" tools={tools}>
      <div {...watch}>
        {dropped > 0 && <p class="notice">Older history was dropped: {count(dropped, "event")}.</p>}
        {matching.length === 0 && (
          <Empty>{events.length ? "No event matches." : "Nothing has happened yet."}</Empty>
        )}
        <PagedList class="events" items={matching} size={25} noun="event">
          {(event) => (
            <Entry
              key={event.seq}
              event={event}
              time={when(event)}
              isNew={event.seq > newAfter}
              onVisit={onVisit}
            />
          )}
        </PagedList>
      </div>
    </Panel>
  );
}

function Entry({
  event,
  time,
  isNew,
  onVisit,
}: { event: ClusterEvent; time: string; isNew: boolean } & Pick<Props, "onVisit">): JSX.Element {
  const icon = ICONS[event.kind];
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
