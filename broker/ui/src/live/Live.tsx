import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Board } from "../board/Board";
import { Commands, Filter, RecordSource } from "../board/context";
import { EventLog } from "../board/EventLog";
import { Nodes } from "../board/Nodes";
import { hindsight } from "../model/hindsight";
import { stateAfter } from "../model/state";
import { compact, count, timeOfDay } from "../model/text";
import type { ClusterEvent, Explanation } from "../model/generated";
import { Empty } from "../widgets/Panel";
import { useSteadyAbovePointer } from "../widgets/steady";
import { Transport } from "../widgets/Transport";
import { Badge } from "../widgets/words";
import { useCommands } from "./commands";
import { FaultBar, Rules } from "./Faults";
import { type Snapshot, useFeed } from "./feed";
import { SaveScenario } from "./SaveScenario";
import { Why } from "./Why";

export function Live(): JSX.Element {
  const { snapshot, ...feed } = useFeed();
  const filter = useState("");
  useSteadyAbovePointer();
  if (!snapshot)
    return (
      <Empty>{feed.connected ? "Connecting…" : "The broker does not answer. Trying again…"}</Empty>
    );
  return (
    <Filter.Provider value={filter}>
      <Cluster latest={snapshot} {...feed} />
    </Filter.Provider>
  );
}

interface Props {
  latest: Snapshot;
  connected: boolean;
  refresh: () => Promise<void>;
}

function Cluster({ latest, connected, refresh }: Props): JSX.Element {
  // Pausing keeps a snapshot of its own, so history cannot be dropped from under the reader.
  const [paused, setPaused] = useState<{ snapshot: Snapshot; position: number } | null>(null);
  const [send, toast, fail] = useCommands(refresh);
  const snapshot = paused?.snapshot ?? latest;
  const { timeline } = snapshot;
  const last = timeline.events.length;
  const position = paused?.position ?? last;
  const earlier = position < last;
  const replayed = useMemo(() => stateAfter(timeline, position), [timeline, position]);
  const state = earlier ? replayed : { ...replayed, time: snapshot.time };
  const events = timeline.events.slice(0, position);
  const explanations = earlier ? hindsight(state, events) : snapshot.explanations;
  const stillHolds = ({ partition }: Explanation) => {
    const view = state.logs.get(partition ?? "")?.view;
    return !earlier || (view && view.last_stable_offset < view.log_end);
  };
  const pauseAt = (position: number) => setPaused({ snapshot, position });
  const live = connected && !paused;
  const seq = snapshot.last_seq - (last - position);
  // Unchanged from poll to poll, and by pausing, so that a record is not asked for again.
  const at = Math.min(snapshot.rewritten_at, seq);
  return (
    <Commands.Provider value={paused ? null : { send, connected }}>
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
            {timeOfDay(state.time).slice(0, paused ? undefined : 8)}
          </span>
          {live && snapshot.clock_paused && <Badge tone="busy">clock frozen</Badge>}
          {!connected && <Badge tone="bad">not answering</Badge>}
          {live && <Badge tone="good">live</Badge>}
          {paused && (
            <ReturnToLive
              missed={latest.last_seq - snapshot.last_seq}
              onClick={() => setPaused(null)}
            />
          )}
        </div>
      </Transport>
      <div class="columns live">
        <FaultBar {...snapshot} />
        <aside>
          <Why
            explanations={explanations}
            moment={earlier ? lastWords(events, timeline.dropped) : undefined}
            unused={[...state.logs.values()].every(({ view }) => view.log_end === 0)}
          />
          <Nodes nodes={[...state.nodes.values()]} withAddress />
          {!earlier && <Rules faults={snapshot.faults} />}
        </aside>
        <RecordSource.Provider value={`run=${snapshot.run}&at=${at}`}>
          <Board state={state} explanations={snapshot.explanations.filter(stillHolds)}>
            <EventLog
              events={events}
              dropped={timeline.dropped}
              when={({ time }) => timeOfDay(time)}
              onVisit={(event) => pauseAt(events.indexOf(event) + 1)}
              moment={paused}
              action={<SaveScenario to={paused ? seq : null} onFailure={fail} />}
            />
          </Board>
        </RecordSource.Provider>
      </div>
      {toast}
    </Commands.Provider>
  );
}

function ReturnToLive({ missed, onClick }: { missed: number; onClick: () => void }): JSX.Element {
  return (
    <button class="return" onClick={onClick}>
      Return to live {missed > 0 && <span class="muted">{compact(missed)} new</span>}
    </button>
  );
}

function lastWords(events: ClusterEvent[], dropped: number): string {
  const start = dropped
    ? `History begins here, after ${count(dropped, "dropped event")}.`
    : "The cluster has just started, or was reset.";
  return events.at(-1)?.text ?? start;
}
