import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Action } from "../board/Action";
import { Commands } from "../board/context";
import { count, visible } from "../model/text";
import type { FaultView } from "../model/generated";
import { Panel } from "../widgets/Panel";
import { SteadyList } from "../widgets/steady";
import { Badge, Name } from "../widgets/words";
import type { Snapshot } from "./feed";

const COMMIT = { api: "EndTxn", outcome: "commit" } as const;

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
export function FaultBar({ faults, clock_paused, markers_held }: Snapshot): JSX.Element {
  const live = useContext(Commands) !== null;
  const buttonsFor = (api: string) =>
    RULES.filter(({ rule }) => rule.api === api).map(({ label, hint, rule }) => (
      <Action
        command={{ "fault-add": { ...rule, name: unusedName(rule.name, faults) } }}
        hint={hint}
      >
        {label}
      </Action>
    ));
  const rows = {
    "Next commit": buttonsFor("EndTxn"),
    "Next write": buttonsFor("Produce"),
    Markers: [
      <Action
        command={{ "hold-markers": {} }}
        hint="Keep decided transactions in their prepare state"
      >
        Hold
      </Action>,
      <Action command={{ "release-markers": {} }} disabled={!markers_held}>
        Release
      </Action>,
      <span class="marker-state">
        {markers_held ? <Badge tone="busy">held</Badge> : <Badge tone="quiet">not held</Badge>}
      </span>,
    ],
    Clock: [
      <Action command={{ "clock-advance": { duration: "1m" } }}>Skip 1 min</Action>,
      <Action command={clock_paused ? { "clock-resume": {} } : { "clock-pause": {} }}>
        {clock_paused ? "Unfreeze" : "Freeze"}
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
      <SteadyList class="items" items={faults} keyOf={({ name }) => name} size={5} noun="rule">
        {(fault) => <Rule fault={fault} />}
      </SteadyList>
    </Panel>
  );
}

function Rule({ fault: { name, rule, fired, held } }: { fault: FaultView }): JSX.Element {
  return (
    <>
      <header>
        <h3>
          <Name of={name} />
        </h3>
        <div class="tools">
          <Action command={{ "fault-release": { name } }} disabled={held === 0}>
            Release
          </Action>
          <Action command={{ "fault-remove": { name } }}>Remove</Action>
        </div>
      </header>
      <p class="muted">{visible(rule)}</p>
      <p class="line muted">
        {held > 0 && <Badge tone="busy">holds {held}</Badge>}{" "}
        {fired ? `fired ${count(fired, "time")}` : "not fired yet"}
      </p>
    </>
  );
}

function unusedName(stem: string, faults: FaultView[]): string {
  let number = 1;
  while (faults.some(({ name }) => name === `${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}
