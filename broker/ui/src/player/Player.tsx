import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Cast, Filter } from "../board/context";
import { timelineOf } from "../model/state";
import { visible } from "../model/text";
import type { Line, Playable, Scene } from "../model/generated";
import { addressOf, embedded, linkedStep, rememberStep } from "../place";
import { Icon } from "../widgets/Icon";
import { Empty } from "../widgets/Panel";
import { Transport } from "../widgets/Transport";
import { GradeBadge, Name, Prose } from "../widgets/words";
import { Replay } from "./Replay";
import { Share } from "./Share";
import { Actors, Evidence, Lines, Narration, Outline, Reasons, Takeaway } from "./Story";

/** Long enough to read the step. */
const readingTime = (scene: Scene): number => Math.min(2000 + 35 * scene.say.length, 10_000);

interface Props {
  /** What `?scenario=` calls it. */
  id: string;
  recording: Playable;
  /** Of the whole file. */
  notes?: Line[];
}

export function Player({ id, recording, notes = [] }: Props): JSX.Element {
  const { name, scenes, history, grade } = recording;
  const title = visible(recording.title || name);
  const last = Math.max(scenes.length - 1, 0);
  const [index, setIndex] = useState(() =>
    Math.max(0, Math.min(linkedStep() ?? recording.start, last)),
  );
  const [playing, setPlaying] = useState(false);
  const filter = useState("");
  const timeline = useMemo(
    () => history?.base && timelineOf(history.base, history.events),
    [history],
  );
  const scene = scenes[index];

  const show = (to: number, play = false) => {
    setIndex(to);
    setPlaying(play && to < last);
    rememberStep(id, to);
  };
  useEffect(() => {
    if (!playing || !scene) return;
    const timer = setTimeout(() => show(index + 1, true), readingTime(scene));
    return () => clearTimeout(timer);
  }, [playing, index]);
  useEffect(() => {
    document.title = `${title} · fencepost`;
    return () => {
      document.title = "fencepost";
    };
  }, [title]);

  const about = (
    <div class="about">
      <Prose text={recording.summary} />
      <Lines of={[...recording.notes, ...notes]} />
      <Evidence recording={recording} />
    </div>
  );
  return (
    <>
      <header class="heading">
        <h1>{title}</h1>
        {grade && <GradeBadge of={grade} />}
        {grade && !embedded && <Name of={name} />}
        {embedded ? (
          <a
            class="brand"
            href={addressOf({ view: "scenario", name: id }, index)}
            target="_blank"
            title="Open the full page"
          >
            <Icon name="logo" /> fencepost
          </a>
        ) : (
          <Share name={id} title={title} step={index} />
        )}
      </header>
      {!(embedded && scene) && about}
      {scene && (
        <Filter.Provider value={filter}>
          <Cast.Provider value={recording.cast}>
            <Transport
              unit="step"
              position={index}
              last={last}
              playing={playing}
              onMove={show}
              onToggle={() => show(index === last ? 0 : index, !playing)}
            >
              <span class="clock">
                Step {index + 1} of {scenes.length + recording.scenes_not_run}
              </span>
            </Transport>
            <div class="columns">
              {/* An embedded column scrolls, and each step must begin at its top. */}
              <aside key={embedded && index}>
                <Narration
                  key={index}
                  scene={scene}
                  notRun={index === last ? recording.scenes_not_run : 0}
                />
                {index === last && <Takeaway recording={recording} />}
                <Reasons scene={scene} />
                {!embedded && scenes.length > 1 && (
                  <Outline scenes={scenes} current={index} onMove={show} />
                )}
                <Actors />
              </aside>
              {timeline ? (
                <Replay timeline={timeline} scenes={scenes} index={index} />
              ) : (
                <Empty>
                  No timeline was recorded. Only a run on fencepost's own cluster has one.
                </Empty>
              )}
            </div>
          </Cast.Provider>
        </Filter.Provider>
      )}
    </>
  );
}
