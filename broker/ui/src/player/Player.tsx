import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Board } from "../board/Board";
import { EventLog } from "../board/EventLog";
import { Nodes } from "../board/Nodes";
import { stateAfter, type Timeline, timelineOf } from "../model/state";
import { visible } from "../model/text";
import type { Playable, Scene } from "../model/generated";
import { addressOf, embedded, linkedStep, rememberStep } from "../place";
import { Icon } from "../widgets/Icon";
import { Empty } from "../widgets/Panel";
import { Transport } from "../widgets/Transport";
import { Prose, GradeBadge } from "../widgets/words";
import { Share } from "./Share";
import { Narration, Outline, Reasons, Takeaway } from "./Story";

/** Stands in for the steps of a run that ended before its first. */
const NO_STEP: Scene = {
  title: "No step ran",
  say: "",
  through: Infinity,
  lines: [],
  explanations: [],
  marked: [],
};

/** Long enough to read the step. */
const readingTime = (step: Scene): number => Math.min(2000 + 35 * step.say.length, 10_000);

export function Player({ recording }: { recording: Playable }): JSX.Element {
  const { name, scenes: steps, history, grade } = recording;
  const title = visible(recording.title || name);
  const last = Math.max(steps.length - 1, 0);
  const [index, setIndex] = useState(() =>
    Math.max(0, Math.min(linkedStep() ?? recording.start, last)),
  );
  const [playing, setPlaying] = useState(false);
  const timeline = useMemo(
    () => history?.base && timelineOf(history.base, history.events),
    [history],
  );
  const step = steps[index] ?? NO_STEP;

  const show = (to: number, play = false) => {
    setIndex(to);
    setPlaying(play && to < last);
    rememberStep(name, to);
  };
  useEffect(() => {
    if (!playing) return;
    const timer = setTimeout(() => show(index + 1, true), readingTime(step));
    return () => clearTimeout(timer);
  }, [playing, index]);
  useEffect(() => {
    document.title = `${title} · fencepost`;
    return () => {
      document.title = "fencepost";
    };
  }, [title]);

  return (
    <>
      <header class="heading">
        <div>
          <h1>
            {title} {grade && !embedded && <GradeBadge of={grade} />}
          </h1>
          {!embedded && <Prose text={recording.summary} />}
        </div>
        {embedded ? (
          <a
            class="brand"
            href={addressOf({ view: "scenario", name }, index)}
            target="_blank"
            title="Open the full page"
          >
            <Icon name="logo" /> fencepost
          </a>
        ) : (
          <Share name={name} title={title} step={index} />
        )}
      </header>
      <Transport
        unit="step"
        position={index}
        last={last}
        playing={playing}
        onMove={show}
        onToggle={() => show(index === last ? 0 : index, !playing)}
      >
        <span class="clock">
          Step {index + 1} of {last + 1 + recording.scenes_not_run}
        </span>
      </Transport>
      <div class="columns">
        {/* An embedded column scrolls, and each step must begin at its top. */}
        <aside key={embedded && index}>
          <Narration key={index} step={step} />
          {index === last && <Takeaway recording={recording} />}
          <Reasons step={step} />
          {!embedded && steps.length > 1 && <Outline steps={steps} current={index} onMove={show} />}
        </aside>
        {timeline ? (
          <Replay
            timeline={timeline}
            step={step}
            before={steps[index - 1]}
            marked={steps.flatMap(({ marked }) => marked)}
          />
        ) : (
          <Empty>No timeline was recorded. Only a run on fencepost's own cluster has one.</Empty>
        )}
      </div>
    </>
  );
}

interface ReplayProps {
  timeline: Timeline;
  step: Scene;
  before?: Scene;
  /** Of all steps, so that going back shows those records arrive. */
  marked: Scene["marked"];
}

function Replay({ timeline, step, before, marked }: ReplayProps): JSX.Element {
  const events = timeline.events.filter(({ seq }) => seq <= step.through);
  const state = useMemo(() => stateAfter(timeline, events.length), [timeline, events.length]);
  if (step.through + 1 < (timeline.events[0]?.seq ?? 0))
    return <Empty>This step is older than the history that was kept.</Empty>;
  const nodesMatter = timeline.events.some(({ kind }) => kind === "node");
  return (
    <Board state={state} marked={marked}>
      {nodesMatter && <Nodes nodes={[...state.nodes.values()]} />}
      {!embedded && (
        <EventLog events={events} dropped={timeline.dropped} newAfter={before?.through ?? 0} />
      )}
    </Board>
  );
}
