import type { JSX } from "preact";
import type { NodeView } from "../model/generated";
import { PagedList } from "../widgets/paged";
import { Panel } from "../widgets/Panel";
import { Badge } from "../widgets/words";
import { Action } from "./Action";

export function Nodes({ nodes }: { nodes: NodeView[] }): JSX.Element {
  return (
    <Panel id="nodes" title="Nodes">
      <PagedList class="nodes" items={nodes} size={6} noun="node">
        {(node) => <Node key={node.id} node={node} />}
      </PagedList>
    </Panel>
  );
}

function Node({ node: { id, running, stalled } }: { node: NodeView }): JSX.Element {
  const [tone, word] = !running
    ? (["bad", "stopped"] as const)
    : stalled
      ? (["busy", "stalled"] as const)
      : (["good", "up"] as const);
  return (
    <li aria-label={`Node ${id}`}>
      <b>Node {id}</b>
      <Badge tone={tone}>{word}</Badge>
      <div class="tools">
        {running && (
          <Action
            verb={stalled ? "resume" : "stall"}
            body={{ node: id }}
            hint="A stalled node does not copy from leaders"
          >
            {stalled ? "Resume" : "Stall"}
          </Action>
        )}
        <Action verb={running ? "stop" : "start"} body={{ node: id }}>
          {running ? "Stop" : "Start"}
        </Action>
      </div>
    </li>
  );
}
