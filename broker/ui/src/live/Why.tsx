import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Action } from "../board/Action";
import { Filter } from "../board/context";
import { Explanations, useNarrowed } from "../board/Explanations";
import { exactly } from "../model/request";
import { visible } from "../model/text";
import type { Explanation } from "../model/generated";
import { Link } from "../place";
import { Empty, Panel } from "../widgets/Panel";
import { useHeld, usePointer } from "../widgets/steady";
import { Badge } from "../widgets/words";

interface Props {
  explanations: Explanation[];
  /** What has just happened, if an earlier moment is shown. */
  moment?: string;
  /** No record was written yet. */
  unused: boolean;
}

export function Why({ explanations, moment, unused }: Props): JSX.Element {
  const [query] = useContext(Filter);
  const shown = useNarrowed(explanations);
  const blocked = shown.filter(({ concern }) => concern === "blocked").length;
  const welcome = unused && explanations.length === 0 && !moment;
  const title = moment ? "At this moment" : welcome ? "Waiting for records" : "Why";
  const nothing = query ? "Nothing that matches the filter" : "Nothing";
  return (
    <Panel
      id="why"
      title={title}
      tools={blocked > 0 && <Badge tone="busy">{blocked} blocked</Badge>}
    >
      <div class="scrolling" tabIndex={0}>
        {moment && (
          <p class="padded" aria-live="polite">
            {visible(moment)}
          </p>
        )}
        {welcome && <Welcome />}
        {!welcome && shown.length === 0 && <Empty>{nothing} is blocked or was refused.</Empty>}
        <Explanations of={shown} tools={<Remedies first={shown[0]} />} />
      </div>
    </Panel>
  );
}

/** Under the pointer, the buttons keep their aim, and are off if something else has come first. */
function Remedies({ first }: { first?: Explanation }): JSX.Element {
  const [, narrow] = useContext(Filter);
  const [over, watch] = usePointer();
  const { partition, holder } = useHeld(first, over, null) ?? {};
  const show = (partition: string) => {
    narrow(partition);
    document.getElementById("partitions")?.scrollIntoView({ block: "nearest" });
  };
  return (
    <div class="tools" {...watch}>
      {holder && (
        <Action
          command={{ "expire-transaction": { "transactional-id": exactly(holder) } }}
          hint={`Abort the transaction of ${visible(holder)} now`}
          disabled={holder !== first?.holder}
        >
          Abort it
        </Action>
      )}
      {partition && (
        <button class="small" title="Narrow the page to it" onClick={() => show(partition)}>
          Show
        </button>
      )}
    </div>
  );
}

function Welcome(): JSX.Element {
  return (
    <div class="prose padded">
      <p>
        Point any Kafka client at the address under Nodes. Whatever blocks it, or is refused, is
        explained in this box.
      </p>
      <p>
        No client at hand? <Link to={{ view: "catalogue" }}>Play a scenario</Link>.
      </p>
    </div>
  );
}
