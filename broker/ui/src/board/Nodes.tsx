import type { JSX } from "preact";
import type { NodeView } from "../model/generated";
import { PagedList } from "../widgets/paged";
import { Panel } from "../widgets/Panel";
import { Badge } from "../widgets/words";
import { Action } from "./Action";

export function Nodes({
  nodes,
  withAddress,
}: {
  nodes: NodeView[];
  withAddress?: boolean;
}): JSX.Element {
  return (
    <Panel id="nodes" title="Nodes">
      {withAddress && (
        <p class="padded">
          <code class="block" title="The address for clients">
            bootstrap.servers=
            <wbr />
            {nodes.slice(0, 3).map(({ address }, index) => (
              <>
                {index > 0 && ","}
                <wbr />
                {address}
              </>
            ))}
          </code>
        </p>
      )}
      <PagedList class="nodes" items={nodes} size={6} noun="node">
        {(node) => <Node key={node.id} node={node} />}
      </PagedList>
    </Panel>
  );
}

function Node({ node: { id, running, crashed, stalled } }: { node: NodeView }): JSX.Element {
  const [tone, word] = !running
    ? (["bad", crashed ? "crashed" : "stopped"] as const)
    : stalled
      ? (["busy", "stalled"] as const)
      : (["good", "up"] as const);
  return (
    <li aria-label={`Node ${id}`}>
      <b>Node {id}</b>
      <Badge tone={tone}>{word}</Badge>
      <div class="tools">
        <Action
          command={stalled ? { resume: { node: id } } : { stall: { node: id } }}
          hint="A stalled node does not copy from leaders"
          disabled={!running}
        >
          {stalled ? "Resume" : "Stall"}
        </Action>
        <Action command={running ? { stop: { node: id } } : { start: { node: id } }}>
          {running ? "Stop" : "Start"}
        </Action>
        <Action
          command={{ crash: { node: id } }}
          hint="It dies, and leads until the cluster notices"
          disabled={!running}
        >
          Crash
        </Action>
      </div>
    </li>
  );
}
