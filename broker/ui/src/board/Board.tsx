import type { ComponentChildren, JSX } from "preact";
import type { State } from "../model/state";
import type { Scene } from "../model/generated";
import { ProducerNames } from "./context";
import { Groups } from "./Groups";
import { Partitions } from "./Partitions";
import { Transactions } from "./Transactions";

interface Props {
  state: State;
  marked?: Scene["marked"];
  /** Further panels, drawn last. */
  children: ComponentChildren;
}

/** The cluster at one moment, live or recorded. */
export function Board({ state, marked = [], children }: Props): JSX.Element {
  return (
    <ProducerNames.Provider value={state.producers}>
      <div class="board">
        <Partitions logs={[...state.logs.values()]} marked={marked} />
        <div class="pair">
          <Transactions state={state} />
          <Groups state={state} />
        </div>
        {children}
      </div>
    </ProducerNames.Provider>
  );
}
