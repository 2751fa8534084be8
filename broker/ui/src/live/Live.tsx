import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Board } from "../board/Board";
import { Commands } from "../board/context";
import { EventLog } from "../board/EventLog";
import { Explanations } from "../board/Explanations";
import { Nodes } from "../board/Nodes";
import { stateAfter, type State } from "../model/state";
import { compact, count, timeOfDay, visible } from "../model/text";
import type { ClusterEvent } from "../model/generated";
import { Link } from "../place";
import { Empty, Panel } from "../widgets/Panel";
import { Transport } from "../widgets/Transport";
import { Badge } from "../widgets/words";
import { useCommands } from "./commands";
import { FaultBar, Rules } from "./Faults";
import { type Snapshot, useFeed } from "./feed";

export function Live(): JSX.Element {
  const { snapshot, connected } = useFeed();
  if (snapshot) return <Cluster latest={snapshot} connected={connected} />;
  return <Empty>{connected ? "Connecting…" : "The broker does not answer. Trying again…"}</Empty>;
}

function Cluster({ latest, connected }: { latest: Snapshot; connected: boolean }): JSX.Element {
  // Pausing keeps a snapshot of its own, so history cannot be dropped from under the reader.
  const [paused, setPaused] = useState<{ snapshot: Snapshot; position: number } | null>(null);
  const [send, toast] = useCommands();
  const snapshot = paused?.snapshot ?? latest;
  const { timeline } = snapshot;
  const last = timeline.events.length;
  const position = paused?.position ?? last;
  const replayed = useMemo(() => stateAfter(timeline, position), [timeline, position]);
  const state = position === last ? { ...replayed, time: snapshot.time } : replayed;
  const events = timeline.events.slice(0, position);
  const pauseAt = (position: number) => setPaused({ snapshot, position });
  const live = connected && !paused;
  return (
    <Commands.Provider value={live ? send : null}>
      <Transport
        unit="event"
        position={position}
        last={last}
        playing={!paused}
        onMove={pauseAt}
        onToggle={() => (paused ? setPaused(null) : pauseAt(last))}
      >
        <div class="status">
          <span class="clock" title="Cluster time (UTC)">
            {" "}
            {timeOfDay(state.time).slice(0, live ? 8 : undefined)}
          </span>
          {live && snapshot.clock_paused && <Badge tone="busy">clock frozen</Badge>}
          {!connected && <Badge tone="bad">disconnected</Badge>}
          {live && <Badge tone="good">live</Badge>}
          {paused && (
            <ReturnToLive
              missed={latest.last_seq - snapshot.last_seq}
              onClick={() => setPaused(null)}
            />
          )}
        </div>
      </Transport>
      <div class="columns">
        <FaultBar faults={snapshot.faults} clockPaused={snapshot.clock_paused} />
        <aside>
          {position === last ? (
            <Why snapshot={snapshot} state={state} />
          ) : (
            <Moment event={events.at(-1)} dropped={timeline.dropped} />
          )}
          {position === last && <Rules faults={snapshot.faults} />}
          <Nodes nodes={[...state.nodes.values()]} />
        </aside>
        <Board state={state}>
          <EventLog
            events={events}
            dropped={timeline.dropped}
            onVisit={(event) => pauseAt(events.indexOf(event) + 1)}
          />
        </Board>
      </div>
      {toast}
    </Commands.Provider>
  );
}

function ReturnToLive({ missed, onClick }: { missed: number; onClick: () => void }): JSX.Element {
  return (
    <button onClick={onClick}>
      Return to live {missed > 0 && <span class="muted">{compact(missed)} new</span>}
    </button>
  );
}

function Why({
  snapshot: { explanations },
  state,
}: {
  snapshot: Snapshot;
  state: State;
}): JSX.Element {
  const unused =
    explanations.length === 0 && [...state.logs.values()].every(({ view }) => view.log_end === 0);
  if (unused) return <Welcome state={state} />;
  return (
    <Panel id="why" title="Why">
      {explanations.length === 0 && <Empty>Nothing is blocked, and nothing was refused.</Empty>}
      <Explanations of={explanations} />
    </Panel>
  );
}

function Welcome({ state }: { state: State }): JSX.Element {
  const node = [...state.nodes.values()].find(({ running }) => running);
  return (
    <Panel id="why" title="Waiting for records">
      <div class="prose padded">
        <p>
          Point any Kafka client here. Whatever blocks it, or is refused, is explained in this box.
        </p>
        <p>
          <code class="block">
            bootstrap.servers=
            <wbr />
            {node?.address}
          </code>
        </p>
        <p>
          No client at hand? <Link to={{ view: "catalogue" }}>Play a scenario</Link>.
        </p>
      </div>
    </Panel>
  );
}

function Moment({ event, dropped }: { event?: ClusterEvent; dropped: number }): JSX.Element {
  const start = dropped
    ? `History begins here, after ${count(dropped, "dropped event")}.`
    : "The cluster has just started, or was reset.";
  return (
    <Panel id="why" title="At this moment">
      <p class="padded" aria-live="polite">
        {event ? visible(event.text) : start}
      </p>
    </Panel>
  );
}
