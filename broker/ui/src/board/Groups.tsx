import type { JSX } from "preact";
import { exactly } from "../model/request";
import type { State } from "../model/state";
import { count, naturally, visible } from "../model/text";
import type { MemberView, OffsetView } from "../model/generated";
import { usePaged } from "../widgets/paged";
import { Empty, Panel } from "../widgets/Panel";
import { SteadyList } from "../widgets/steady";
import { Badge, Name, Names, type Tone } from "../widgets/words";
import { Action } from "./Action";

const TONES: Record<string, Tone> = { Empty: "quiet", Stable: "good" };

export function Groups({ state }: { state: State }): JSX.Element {
  // A group can have offsets without ever having had a member.
  const withOffsets = [...state.offsets.values()].map(({ group }) => group);
  const names = [...new Set([...state.groups.keys(), ...withOffsets])].sort(naturally);
  return (
    <Panel id="groups" title="Groups">
      <SteadyList class="items" items={names} keyOf={String} size={4} noun="group">
        {(group) => <Group group={group} state={state} />}
      </SteadyList>
      {names.length === 0 && <Empty>No group has members or offsets yet.</Empty>}
    </Panel>
  );
}

function Group({ group, state }: { group: string; state: State }): JSX.Element {
  const view = state.groups.get(group);
  const members = view?.members ?? [];
  const phase = view?.state ?? "Empty";
  const offsets = [...state.offsets.values()].filter((offset) => offset.group === group);
  return (
    <>
      <header>
        <h3>
          <Name of={group} />
        </h3>
        <div class="tools">
          <Action
            command={{ rebalance: { group: exactly(group) } }}
            hint="Begin a new generation"
            disabled={members.length === 0}
          >
            Rebalance
          </Action>
        </div>
      </header>
      <p class="line muted">
        <Badge tone={TONES[phase] ?? "busy"}>{phase}</Badge>{" "}
        {view &&
          `${count(members.length, "member")} · generation ${view.generation} · ${view.protocol} protocol`}
      </p>
      <SteadyList
        class="members"
        items={members}
        keyOf={({ member_id }) => member_id}
        size={5}
        noun="member"
      >
        {(member) => <Member group={group} member={member} />}
      </SteadyList>
      {offsets.length > 0 && <Offsets offsets={offsets} state={state} />}
    </>
  );
}

function Member({ group, member }: { group: string; member: MemberView }): JSX.Element {
  return (
    <>
      <bdi class="name" title={visible(member.member_id)}>
        {visible(member.instance_id ?? (member.client_id || member.member_id))}
      </bdi>
      <span class="line">
        <Names label="reads" of={member.assignment} />
        {member.assignment.length === 0 && <span class="muted">reads nothing</span>}
      </span>
      <Action
        command={{ evict: { group: exactly(group), member: exactly(member.member_id) } }}
        hint="Expire its session now"
      >
        Evict
      </Action>
    </>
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
