import type { JSX } from "preact";
import type { State } from "../model/state";
import { duration, naturally } from "../model/text";
import type { TransactionView } from "../model/generated";
import { PagedList } from "../widgets/paged";
import { Empty, Panel } from "../widgets/Panel";
import { Badge, Name, Names, type Tone } from "../widgets/words";
import { Action } from "./Action";
import { colourOf } from "./Cell";

const PAGE = 6;
const TONES: Record<string, Tone> = {
  Empty: "quiet",
  CompleteCommit: "good",
  CompleteAbort: "bad",
};

const toneOf = (view: TransactionView): Tone => TONES[view.state] ?? "busy";

export function Transactions({ state }: { state: State }): JSX.Element {
  const rank = (view: TransactionView) =>
    Number(state.transactions.size > PAGE && toneOf(view) !== "busy");
  const all = [...state.transactions.values()].sort(
    (a, b) => rank(a) - rank(b) || naturally(a.transactional_id, b.transactional_id),
  );
  return (
    <Panel id="transactions" title="Transactions">
      {all.length === 0 && <Empty>No producer has a transactional id yet.</Empty>}
      <PagedList class="items" items={all} size={PAGE} noun="id">
        {(view) => <Transaction key={view.transactional_id} view={view} state={state} />}
      </PagedList>
    </Panel>
  );
}

function Transaction({ view, state }: { view: TransactionView; state: State }): JSX.Element {
  const { transactional_id, producer, started_at } = view;
  const body = { "transactional-id": transactional_id };
  const open = view.state === "Ongoing";
  const staged = [...state.offsets.values()].flatMap(({ group, partition, staged }) =>
    staged
      .filter(({ producer_id }) => producer_id === producer.id)
      .map(({ offset }) => `${group}: ${partition} → ${offset}`),
  );
  return (
    <li>
      <header>
        <h3>
          <span class={`dot ${colourOf(producer)}`} />
          <Name of={transactional_id} />
        </h3>
        <Badge tone={toneOf(view)}>{view.state}</Badge>
        <div class="tools">
          {open && (
            <Action verb="expire-transaction" body={body} hint="Time out this transaction now">
              Time out
            </Action>
          )}
          <Action verb="fence" body={body} hint="Let a rival take this transactional id">
            Fence
          </Action>
        </div>
      </header>
      <p class="muted">
        producer {producer.id} · epoch {producer.epoch}
        {open &&
          started_at !== null &&
          ` · open ${duration(state.time - started_at)} of ${duration(view.timeout_ms)}`}
      </p>
      {view.partitions.length > 0 && (
        <p>
          <span class="muted">{open ? "partitions" : "markers due on"}</span>{" "}
          <Names of={view.partitions} />
        </p>
      )}
      {staged.length > 0 && (
        <p>
          <span class="muted">staged offsets</span> <Names of={staged} />
        </p>
      )}
    </li>
  );
}
