// Every text that a user or a client wrote is drawn by one of these, or passes through `visible`.

import type { ComponentChildren, JSX } from "preact";
import { visible } from "../model/text";
import type { Grade } from "../model/generated";
import { Icon, type IconName } from "./Icon";

/** An id. It is never cut, as two may differ anywhere. */
export function Name({ of }: { of: string }): JSX.Element {
  return <bdi class="name">{visible(of)}</bdi>;
}

export function Names({ of, label }: { of: string[]; label?: string }): JSX.Element | null {
  const shown = of.slice(0, 6);
  if (of.length === 0) return null;
  return (
    <span class="names">
      {label && <span class="muted">{label} </span>}
      {shown.map((name) => (
        <Name of={name} />
      ))}
      {of.length > shown.length && <span class="muted">and {of.length - shown.length} more </span>}
    </span>
  );
}

/** A sentence, with `code` in backticks. */
export function Sentence({ text }: { text: string }): JSX.Element {
  const parts = visible(text).split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

/** Paragraphs, with blank lines between them. */
export function Prose({ text }: { text: string }): JSX.Element {
  const paragraphs = text.split(/\n\s*\n/).filter((paragraph) => paragraph.trim());
  return (
    <div class="prose">
      {paragraphs.map((paragraph) => (
        <p>
          <Sentence text={paragraph} />
        </p>
      ))}
    </div>
  );
}

export type Tone = "good" | "bad" | "busy" | "quiet";

const ICONS: Record<Tone, IconName> = { good: "check", bad: "cross", busy: "ring", quiet: "dash" };

const TONES: Record<Grade, Tone> = {
  passed: "good",
  held: "good",
  failed: "bad",
  violated: "bad",
  could_not_run: "busy",
  could_not_judge: "busy",
  warning: "busy",
  skipped: "quiet",
  not_checked: "quiet",
  not_applicable: "quiet",
  not_run: "quiet",
};

export const inWords = (grade: Grade): string => grade.replaceAll("_", " ");

export const isFailure = ({ grade }: { grade?: Grade | null }): boolean =>
  grade != null && TONES[grade] === "bad";

export const stopsRun = ({ grade }: { grade: Grade | null }): boolean =>
  isFailure({ grade }) ||
  grade === "could_not_run" ||
  grade === "could_not_judge" ||
  grade === "skipped";

/** A state in words, with a colour and a shape to match. */
export function Badge({
  tone,
  children,
}: {
  tone: Tone;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={ICONS[tone]} />
      {children}
    </span>
  );
}

export function GradeBadge({ of }: { of: Grade }): JSX.Element {
  return <Badge tone={TONES[of]}>{inWords(of)}</Badge>;
}

export function GradeMark({ of }: { of: Grade }): JSX.Element {
  return (
    <span class={`mark ${TONES[of]}`} role="img" aria-label={inWords(of)}>
      <Icon name={ICONS[TONES[of]]} />
    </span>
  );
}
