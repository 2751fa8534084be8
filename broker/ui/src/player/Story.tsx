import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Cast } from "../board/context";
import { Explanations, useNarrowed } from "../board/Explanations";
import { count, visible } from "../model/text";
import type { Line, Playable, Scene } from "../model/generated";
import { Icon } from "../widgets/Icon";
import { PagedList } from "../widgets/paged";
import { Panel } from "../widgets/Panel";
import { GradeMark, isFailure, Name, Names, Prose, Sentence, stopsRun } from "../widgets/words";

/** What one step does, and why. What went wrong comes first, so that no screen is too small for it. */
export function Narration({ scene, notRun }: { scene: Scene; notRun: number }): JSX.Element {
  const wrong = scene.lines.filter(stopsRun);
  return (
    <section class="panel" id="step" aria-label="This step" aria-live="polite">
      <div class="lead">
        <h2>{visible(scene.title)}</h2>
        <Lines of={wrong} size={3} />
        {notRun > 0 && (
          <p class="muted">The run ended here, with {count(notRun, "step")} not run.</p>
        )}
      </div>
      <div class="rest">
        <Prose text={scene.say} />
        <Lines of={scene.lines.filter((line) => !stopsRun(line))} />
      </div>
    </section>
  );
}

export function Lines({ of, size = 12 }: { of: Line[]; size?: number }): JSX.Element {
  return (
    <PagedList class="lines" items={of} size={size} noun="line">
      {({ text, grade }) => (
        <li class={isFailure({ grade }) ? "failed" : ""}>
          {grade ? <GradeMark of={grade} /> : <Icon name="forward" />}
          <span>
            {grade === "not_checked" && "not checked: "}
            {visible(text)}
          </span>
        </li>
      )}
    </PagedList>
  );
}

/** What is needed to look into a run that went wrong. */
export function Evidence({ recording: { rerun, log } }: { recording: Playable }): JSX.Element {
  return (
    <>
      {rerun && (
        <figure>
          <figcaption>To run it again</figcaption>
          <code class="block">{visible(rerun)}</code>
        </figure>
      )}
      {log.length > 0 && (
        <figure>
          <figcaption>The end of the app's log</figcaption>
          <div class="log" tabIndex={0}>
            <pre>{visible(log.join("\n"))}</pre>
          </div>
        </figure>
      )}
    </>
  );
}

export function Reasons({ scene }: { scene: Scene }): JSX.Element | null {
  const shown = useNarrowed(scene.explanations);
  if (shown.length === 0) return null;
  return (
    <Panel id="why" title="Why">
      <Explanations of={shown} />
    </Panel>
  );
}

/** Who the names in the steps are. */
export function Actors(): JSX.Element | null {
  const cast = useContext(Cast);
  if (cast.length === 0) return null;
  const some = (name: string | null) => (name === null ? [] : [name]);
  return (
    <Panel id="actors" title="Actors">
      <PagedList class="padded" items={cast} size={8} noun="actor">
        {({ actor, transactional_id, group, isolation }) => (
          <li>
            <b>
              <Name of={actor} />
            </b>{" "}
            <Names label="writes as" of={some(transactional_id)} />
            <Names label="reads" of={some(isolation)} />
            <Names label="in group" of={some(group)} />
          </li>
        )}
      </PagedList>
    </Panel>
  );
}

export function Takeaway({
  recording: { takeaway, in_production, settings, sources },
}: {
  recording: Playable;
}): JSX.Element | null {
  if (!takeaway && !in_production && settings.length + sources.length === 0) return null;
  return (
    <Panel id="takeaway" title="Takeaway">
      <div class="padded">
        <Prose text={takeaway} />
        {in_production && <h3>In production</h3>}
        <Prose text={in_production} />
        {settings.length > 0 && <h3>Settings involved</h3>}
        <ul>
          {settings.map(([name, value]) => (
            <li>
              <Name of={name} />{" "}
              <span class="muted">
                <Linked text={value} />
              </span>
            </li>
          ))}
        </ul>
        {sources.length > 0 && <h3>Sources</h3>}
        <ul>
          {sources.map((source) => (
            <li>
              <Linked text={source} />
            </li>
          ))}
        </ul>
      </div>
    </Panel>
  );
}

/** A sentence whose web addresses are links. */
function Linked({ text }: { text: string }): JSX.Element {
  const link = (address: string) => (
    <a href={address} target="_blank" rel="noreferrer" title={address}>
      {address.replace(/^https?:\/\//, "")}
    </a>
  );
  const parts = visible(text).split(/(https?:\/\/\S*[^\s.,;)])/);
  return <>{parts.map((part, index) => (index % 2 ? link(part) : <Sentence text={part} />))}</>;
}

export function Outline(props: {
  scenes: Scene[];
  current: number;
  onMove: (step: number) => void;
}): JSX.Element {
  return (
    <Panel id="outline" title="Steps">
      <ol>
        {props.scenes.map(({ title, lines }, index) => (
          <li>
            <button
              aria-current={index === props.current ? "step" : undefined}
              onClick={() => props.onMove(index)}
            >
              <span class="number">{index + 1}</span>
              <span>{visible(title)}</span>
              {lines.some(isFailure) && <GradeMark of="failed" />}
            </button>
          </li>
        ))}
      </ol>
    </Panel>
  );
}
