import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { Slots } from "../model/slots";
import type { Log } from "../model/state";
import { contains, naturally } from "../model/text";
import type { Scene } from "../model/generated";
import { usePaged } from "../widgets/paged";
import { Empty, Panel, Search } from "../widgets/Panel";
import { usePointer, useRows } from "../widgets/steady";
import { StatusIcon } from "./Cell";
import { Filter } from "./context";
import { Partition } from "./Partition";
import { Readers } from "./Readers";
import { FLAGS } from "./Strip";

const PAGE = 8;

interface Props {
  logs: Log[];
  /** The names of those whose readers are held back. */
  held: Set<string | null>;
  marked: Scene["marked"];
}

const nameOf = ({ view }: Log): string => view.partition;

/** The partitions, and what consumers see of the same ones. */
export function Partitions({ logs, held, marked }: Props): JSX.Element {
  const [query, setQuery] = useContext(Filter);
  const [only, setOnly] = useState<string | null>(null);
  const marks = Map.groupBy(marked, ([partition]) => partition);
  const marksIn = (log: Log) => marks.get(nameOf(log))?.map(([, offset]) => offset) ?? [];
  const isHeld = (log: Log) => held.has(nameOf(log));
  const isWritten = ({ view }: Log) => view.log_end > 0;
  const kinds = new Map([
    ["With records", isWritten],
    ["Held back", isHeld],
  ]);
  const crowded = logs.length > PAGE;
  // Only for arranging them: once drawn, rows keep their places until the reader asks for others.
  const rank = (log: Log) => {
    if (marks.has(nameOf(log))) return [...marks.keys()].indexOf(nameOf(log)) - marks.size;
    return !crowded || isHeld(log) ? 0 : isWritten(log) ? 1 : 2;
  };
  const named = logs.filter((log) => nameOf(log) === query.trim());
  const matching = (named.length ? named : logs.filter((log) => contains(nameOf(log), query)))
    .filter(kinds.get(only ?? "") ?? (() => true))
    .sort((a, b) => rank(a) - rank(b) || naturally(nameOf(a), nameOf(b)));
  const [over, watch] = usePointer();
  const rows = useRows(matching, nameOf, over, `${only} ${query} ${marks.size && logs.length}`);
  const [page, more] = usePaged(rows, PAGE, "partition");
  const shown = page.map((row) => ({ ...row, slots: new Slots(row.item) }));
  const filtering = crowded || query !== "" || only !== null;
  const tools = filtering && (
    <div class="tools">
      {[...kinds].map(([kind, wanted]) => (
        <button
          class={`chip counted ${wanted === isHeld && logs.some(isHeld) ? "alarming" : ""}`}
          aria-pressed={only === kind}
          onClick={() => setOnly(only === kind ? null : kind)}
        >
          {kind} ({logs.filter(wanted).length})
        </button>
      ))}
      <Search label="Filter partitions" value={query} onChange={setQuery} />
    </div>
  );
  return (
    <>
      <Panel id="partitions" title="Partitions" tools={tools}>
        <div {...watch}>
          {shown.map(({ key, item, gone, slots }) => (
            <Partition
              key={key}
              slots={slots}
              marked={marksIn(item)}
              held={isHeld(item)}
              gone={gone}
            />
          ))}
          {shown.length === 0 && (
            <Empty>{filtering ? "No partition matches." : "No topics yet."}</Empty>
          )}
          {more}
        </div>
        {shown.length > 0 && <Legend />}
      </Panel>
      <Readers partitions={shown.filter(({ item }) => isWritten(item)).map(({ slots }) => slots)} />
    </>
  );
}

function Legend(): JSX.Element {
  return (
    <ul class="legend" aria-label="Legend">
      {(["open", "committed", "aborted"] as const).map((status) => (
        <li>
          <span class={`swatch ${status}`}>
            <StatusIcon of={status} />
          </span>
          {status}
        </li>
      ))}
      {FLAGS.map(({ field, short, long }) => (
        <li>
          <span class={`flag ${field}`}>{short}</span>
          {long}
        </li>
      ))}
    </ul>
  );
}
