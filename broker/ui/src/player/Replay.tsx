import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Board } from "../board/Board";
import { EventLog } from "../board/EventLog";
import { Nodes } from "../board/Nodes";
import { stateAfter, type Timeline } from "../model/state";
import { visible } from "../model/text";
import type { ClusterEvent, Scene } from "../model/generated";
import { embedded } from "../place";
import { Icon } from "../widgets/Icon";
import { Empty } from "../widgets/Panel";

const REFUSALS = 3;

interface Props {
  timeline: Timeline;
  scenes: Scene[];
  index: number;
}

/** The cluster after one step of a recording. */
export function Replay({ timeline, scenes, index }: Props): JSX.Element {
  const [before, through] = [scenes[index - 1]?.through ?? 0, scenes[index]?.through ?? 0];
  const events = timeline.events.filter(({ seq }) => seq <= through);
  const state = useMemo(() => stateAfter(timeline, events.length), [timeline, events.length]);
  // Of all steps, so that going back shows those records arrive.
  const marked = useMemo(() => scenes.flatMap(({ marked }) => marked), [scenes]);
  if (through + 1 < (timeline.events[0]?.seq ?? 0))
    return <Empty>This step is older than the history that was kept.</Empty>;
  const nodesMatter = timeline.events.some(({ kind }) => kind === "node");
  // A scenario's clock stands still until it waits, so its steps tell more than its times.
  const began = timeline.start.time;
  const timePasses = timeline.events.some(({ time }) => time > began);
  const when = ({ seq, time }: ClusterEvent) =>
    `step ${scenes.findIndex(({ through }) => seq <= through) + 1}` +
    (timePasses ? `, at ${((time - began) / 1000).toFixed(3)} s` : "");
  return (
    <Board state={state} explanations={null} marked={marked}>
      {nodesMatter && <Nodes nodes={[...state.nodes.values()]} />}
      {embedded ? (
        <Refusals events={events.filter(({ seq }) => seq > before)} />
      ) : (
        <EventLog
          events={events}
          dropped={timeline.dropped}
          newAfter={before}
          when={when}
          moment={index}
        />
      )}
    </Board>
  );
}

/** A refusal changes nothing in the picture, and an embed has no event log to show it in. */
function Refusals({ events }: { events: ClusterEvent[] }): JSX.Element | null {
  const texts = new Set(events.filter(({ kind }) => kind === "refused").map(({ text }) => text));
  if (texts.size === 0) return null;
  return (
    <ul id="refusals" aria-label="Refused in this step">
      {[...texts].slice(-REFUSALS).map((text) => (
        <li>
          <Icon name="cross" /> {visible(text)}
        </li>
      ))}
    </ul>
  );
}
