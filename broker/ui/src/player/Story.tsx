import type { JSX } from "preact";
import { Explanations } from "../board/Explanations";
import { visible } from "../model/text";
import type { Playable, Scene } from "../model/generated";
import { Icon } from "../widgets/Icon";
import { PagedList } from "../widgets/paged";
import { Panel } from "../widgets/Panel";
import { isFailure, Name, Prose, Sentence, GradeMark } from "../widgets/words";

/** What one step does, and why. */
export function Narration({ step }: { step: Scene }): JSX.Element {
  // A failure must not hide on a later page.
  const size = Math.max(12, step.lines.findIndex(isFailure) + 1);
  return (
    <section class="panel" id="step" aria-label="This step">
      <div class="padded" aria-live="polite">
        <h2>{visible(step.title)}</h2>
        <Prose text={step.say} />
      </div>
      <PagedList class="lines" items={step.lines} size={size} noun="line">
        {({ text, grade }) => (
          <li class={isFailure({ grade }) ? "failed" : ""}>
            {grade ? <GradeMark of={grade} /> : <Icon name="forward" />}
            <span>{visible(text)}</span>
          </li>
        )}
      </PagedList>
    </section>
  );
}

export function Reasons({ step }: { step: Scene }): JSX.Element | null {
  if (step.explanations.length === 0) return null;
  return (
    <Panel id="why" title="Why">
      <Explanations of={step.explanations} />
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
  steps: Scene[];
  current: number;
  onMove: (step: number) => void;
}): JSX.Element {
  return (
    <Panel id="outline" title="Steps">
      <ol>
        {props.steps.map(({ title, lines }, index) => (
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
