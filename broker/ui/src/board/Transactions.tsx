import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { exactly } from "../model/request";
import type { State } from "../model/state";
import { contains, duration, naturally } from "../model/text";
import type { TransactionView } from "../model/generated";
import { Empty, Panel, Search } from "../widgets/Panel";
import { SteadyList } from "../widgets/steady";
import { Badge, Name, Names, type Tone } from "../widgets/words";
import { Action } from "./Action";
import { colourOf } from "./Cell";
import { Cast } from "./context";

const PAGE = 6;
const TONES: Record<string, Tone> = {
  Empty: "quiet",
  CompleteCommit: "good",
  CompleteAbort: "bad",
};

const idOf = (view: TransactionView): string => view.transactional_id;

interface Props {
  state: State;
  /** The ids whose transactions block something. */
  holders: Set<string | null>;
}

export function Transactions({ state, holders }: Props): JSX.Element {
  const [query, setQuery] = useState("");
  const crowded = state.transactions.size > PAGE;
  const rank = (view: TransactionView) => Number(crowded && !holders.has(idOf(view)));
  const matching = [...state.transactions.values()]
    .filter((view) => contains(idOf(view), query))
    .sort((a, b) => rank(a) - rank(b) || naturally(idOf(a), idOf(b)));
  const tools = (crowded || query) && (
    <div class="tools">
      <Search label="Filter ids" value={query} onChange={setQuery} />
    </div>
  );
  return (
    <Panel id="transactions" title="Transactions" tools={tools}>
      <SteadyList
        class="items"
        items={matching}
        keyOf={idOf}
        arrangement={query}
        size={PAGE}
        noun="id"
      >
        {(view) => <Transaction view={view} state={state} />}
      </SteadyList>
      {matching.length === 0 && (
        <Empty>{query ? "No id matches." : "No producer has a transactional id yet."}</Empty>
      )}
    </Panel>
  );
}

function Transaction({ view, state }: { view: TransactionView; state: State }): JSX.Element {
  const { transactional_id, producer, started_at } = view;
  const body = { "transactional-id": exactly(transactional_id) };
  const open = view.state === "Ongoing";
  const actors = useContext(Cast).filter((role) => role.transactional_id === transactional_id);
  const staged = [...state.offsets.values()].flatMap(({ group, partition, staged }) =>
    staged
      .filter(({ producer_id }) => producer_id === producer.id)
      .map(({ offset }) => `${group}: ${partition} → ${offset}`),
  );
  return (
    <>
      <header>
        <h3>
          <span class={`dot ${colourOf(producer)}`} />
          <Name of={transactional_id} />
        </h3>
        <Names label="used by" of={actors.map(({ actor }) => actor)} />
        <div class="tools">
          <Action
            command={{ "expire-transaction": body }}
            hint="Time out this transaction now"
            disabled={!open}
          >
            Time out
          </Action>
          <Action command={{ fence: body }} hint="Let a rival take this transactional id">
            Fence
          </Action>
        </div>
      </header>
      <p class="line muted">
        <Badge tone={TONES[view.state] ?? "busy"}>{view.state}</Badge> producer {producer.id} ·
        epoch {producer.epoch}
        {open &&
          started_at !== null &&
          ` · open ${duration(state.time - started_at)} of ${duration(view.timeout_ms)}`}
      </p>
      <p class="line">
        <Names label={open ? "partitions" : "markers due on"} of={view.partitions} />
      </p>
      {state.groups.size + state.offsets.size > 0 && (
        <p class="line">
          <Names label="staged offsets" of={staged} />
        </p>
      )}
    </>
  );
}
