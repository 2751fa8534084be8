import type { ComponentChildren, JSX } from "preact";
import type { State } from "../model/state";
import type { Explanation, Scene } from "../model/generated";
import { ProducerNames } from "./context";
import { Groups } from "./Groups";
import { Partitions } from "./Partitions";
import { Transactions } from "./Transactions";

interface Props {
  state: State;
  /** The broker's, of this very moment. They tell what is stuck from what is only under way. */
  explanations: Explanation[] | null;
  marked?: Scene["marked"];
  /** Further panels, drawn last. */
  children: ComponentChildren;
}

/** The cluster at one moment, live or recorded. */
export function Board({ state, explanations, marked = [], children }: Props): JSX.Element {
  const logs = [...state.logs.values()];
  const blocked = explanations?.filter(({ concern }) => concern === "blocked");
  const held =
    blocked?.map(({ partition }) => partition) ??
    logs.flatMap(({ view }) => (view.last_stable_offset < view.log_end ? view.partition : []));
  return (
    <ProducerNames.Provider value={state.producers}>
      <div class="board">
        <Partitions logs={logs} held={new Set(held)} marked={marked} />
        <div class="pair">
          <Transactions state={state} holders={new Set(blocked?.map(({ holder }) => holder))} />
          <Groups state={state} />
        </div>
        {children}
      </div>
    </ProducerNames.Provider>
  );
}
