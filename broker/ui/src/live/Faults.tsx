import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Action } from "../board/Action";
import { Commands } from "../board/context";
import { count, visible } from "../model/text";
import type { FaultView } from "../model/generated";
import { PagedList } from "../widgets/paged";
import { Panel } from "../widgets/Panel";
import { Badge, Name } from "../widgets/words";

const COMMIT = { api: "EndTxn", outcome: "commit" };

const RULES = [
  {
    label: "Lose reply",
    hint: "The commit works, but the connection closes before the producer is told",
    rule: { name: "lost-reply", ...COMMIT, after: true, disconnect: true },
  },
  {
    label: "Hold",
    hint: "The request waits until you release it",
    rule: { name: "held-commit", ...COMMIT, hold: true },
  },
  {
    label: "Refuse",
    hint: "Answer COORDINATOR_NOT_AVAILABLE, once",
    rule: { name: "refused-commit", ...COMMIT, error: "COORDINATOR_NOT_AVAILABLE" },
  },
  {
    label: "Lose reply",
    hint: "The records are stored, but the connection closes before the producer is told",
    rule: { name: "lost-ack", api: "Produce", after: true, disconnect: true },
  },
  {
    label: "Hold",
    hint: "The request waits until you release it",
    rule: { name: "held-write", api: "Produce", hold: true },
  },
];

/** A bar of its own, so that no button moves away from the pointer as the cluster changes. */
export function FaultBar({
  faults,
  clockPaused,
}: {
  faults: FaultView[];
  clockPaused: boolean;
}): JSX.Element {
  const live = useContext(Commands) !== null;
  const buttonsFor = (api: string) =>
    RULES.filter(({ rule }) => rule.api === api).map(({ label, hint, rule }) => (
      <Action verb="fault/add" body={{ ...rule, name: unusedName(rule.name, faults) }} hint={hint}>
        {label}
      </Action>
    ));
  const rows = {
    "Next commit": buttonsFor("EndTxn"),
    "Next write": buttonsFor("Produce"),
    Markers: [
      <Action verb="hold-markers" hint="Keep decided transactions in their prepare state">
        Hold
      </Action>,
      <Action verb="release-markers">Release</Action>,
    ],
    Clock: [
      <Action verb="clock/advance" body={{ duration: "1m" }}>
        Skip 1 min
      </Action>,
      <Action verb={clockPaused ? "clock/resume" : "clock/pause"}>
        {clockPaused ? "Unfreeze" : "Freeze"}
      </Action>,
    ],
  };
  return (
    <Panel id="faults" title="Break something">
      {live ? (
        Object.entries(rows).map(([label, buttons]) => (
          <div role="group" aria-label={label}>
            <span class="muted">{label}</span>
            {buttons}
          </div>
        ))
      ) : (
        <span class="muted">Only while the page is live.</span>
      )}
    </Panel>
  );
}

export function Rules({ faults }: { faults: FaultView[] }): JSX.Element | null {
  if (faults.length === 0) return null;
  return (
    <Panel id="rules" title="Fault rules">
      <PagedList class="items" items={faults.toReversed()} size={5} noun="rule">
        {(fault) => <Rule key={fault.name} fault={fault} />}
      </PagedList>
    </Panel>
  );
}

function Rule({ fault: { name, rule, fired, held } }: { fault: FaultView }): JSX.Element {
  return (
    <li>
      <header>
        <h3>
          <Name of={name} />
        </h3>
        {held > 0 && <Badge tone="busy">holds {held}</Badge>}
        <div class="tools">
          {held > 0 && (
            <Action verb="fault/release" body={{ name }}>
              Release
            </Action>
          )}
          <Action verb="fault/remove" body={{ name }}>
            Remove
          </Action>
        </div>
      </header>
      <p class="muted">
        {visible(rule)} · {fired ? `fired ${count(fired, "time")}` : "not fired yet"}
      </p>
    </li>
  );
}

function unusedName(stem: string, faults: FaultView[]): string {
  let number = 1;
  while (faults.some(({ name }) => name === `${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}
