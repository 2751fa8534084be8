import type { JSX } from "preact";
import type { State } from "../model/state";
import { count, naturally, visible } from "../model/text";
import type { MemberView, OffsetView } from "../model/generated";
import { PagedList, usePaged } from "../widgets/paged";
import { Empty, Panel } from "../widgets/Panel";
import { Badge, Name, Names, type Tone } from "../widgets/words";
import { Action } from "./Action";

const TONES: Record<string, Tone> = { Empty: "quiet", Stable: "good" };

export function Groups({ state }: { state: State }): JSX.Element {
  // A group can have offsets without ever having had a member.
  const withOffsets = [...state.offsets.values()].map(({ group }) => group);
  const names = [...new Set([...state.groups.keys(), ...withOffsets])].sort(naturally);
  return (
    <Panel id="groups" title="Groups">
      {names.length === 0 && <Empty>No group has members or offsets yet.</Empty>}
      <PagedList class="items" items={names} size={4} noun="group">
        {(group) => <Group key={group} group={group} state={state} />}
      </PagedList>
    </Panel>
  );
}

function Group({ group, state }: { group: string; state: State }): JSX.Element {
  const view = state.groups.get(group);
  const members = view?.members ?? [];
  const phase = view?.state ?? "Empty";
  const offsets = [...state.offsets.values()].filter((offset) => offset.group === group);
  return (
    <li>
      <header>
        <h3>
          <Name of={group} />
        </h3>
        <Badge tone={TONES[phase] ?? "busy"}>{phase}</Badge>
        <div class="tools">
          {members.length > 0 && (
            <Action verb="rebalance" body={{ group }} hint="Begin a new generation">
              Rebalance
            </Action>
          )}
        </div>
      </header>
      {view && (
        <p class="muted">
          {view.protocol} protocol · generation {view.generation} ·{" "}
          {count(members.length, "member")}
        </p>
      )}
      <PagedList class="members" items={members} size={5} noun="member">
        {(member) => <Member key={member.member_id} group={group} member={member} />}
      </PagedList>
      {offsets.length > 0 && <Offsets offsets={offsets} state={state} />}
    </li>
  );
}

function Member({ group, member }: { group: string; member: MemberView }): JSX.Element {
  return (
    <li>
      <bdi class="name" title={visible(member.member_id)}>
        {visible(member.instance_id ?? (member.client_id || member.member_id))}
      </bdi>
      <span class="muted">reads</span>
      {member.assignment.length > 0 ? (
        <Names of={member.assignment} />
      ) : (
        <span class="muted">nothing</span>
      )}
      <Action verb="evict" body={{ group, member: member.member_id }} hint="Expire its session now">
        Evict
      </Action>
    </li>
  );
}

function Offsets({ offsets, state }: { offsets: OffsetView[]; state: State }): JSX.Element {
  const sorted = offsets.toSorted((a, b) => naturally(a.partition, b.partition));
  const [shown, more] = usePaged(sorted, 6, "partition");
  return (
    <>
      <table class="offsets">
        <thead>
          <tr>
            <th scope="col">partition</th>
            <th scope="col">committed</th>
            <th scope="col">staged</th>
            <th scope="col" title="The high watermark less the committed offset">
              lag
            </th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ partition, committed, staged }) => {
            const end = state.logs.get(partition)?.view.high_watermark;
            return (
              <tr key={partition}>
                <th scope="row">
                  <Name of={partition} />
                </th>
                <td>{committed ?? "–"}</td>
                <td>
                  {staged.length === 0 && "–"}
                  {staged.map(({ offset, transactional_id }) => (
                    <span class="waiting" title={`Staged by ${visible(transactional_id)}`}>
                      {offset}
                    </span>
                  ))}
                </td>
                <td>{committed === null || end === undefined ? "–" : end - committed}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </>
  );
}
