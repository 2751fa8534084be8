import type { JSX } from "preact";
import type { Slots, Status } from "../model/slots";
import { Panel } from "../widgets/Panel";
import { Name } from "../widgets/words";
import { caption, colourOf, describe, StatusIcon } from "./Cell";

const SHOWN = 6;
const COMMITTED: Status[] = ["plain", "committed"];
const UNCOMMITTED: Status[] = [...COMMITTED, "open", "aborted"];

/** The newest records that a consumer is handed at each isolation level. */
export function Readers({ partitions }: { partitions: Slots[] }): JSX.Element | null {
  if (partitions.length === 0) return null;
  return (
    <Panel id="readers" title="What consumers see">
      <table>
        <thead>
          <tr>
            <td />
            <th scope="col">read_committed</th>
            <th scope="col">read_uncommitted</th>
          </tr>
        </thead>
        <tbody>
          {partitions.map((slots) => {
            const { partition, last_stable_offset, high_watermark } = slots.log.view;
            const waiting = last_stable_offset < high_watermark;
            return (
              <tr key={partition}>
                <th scope="row">
                  <Name of={partition} />
                </th>
                <Seen slots={slots} end={last_stable_offset} wanted={COMMITTED} waiting={waiting} />
                <Seen slots={slots} end={high_watermark} wanted={UNCOMMITTED} waiting={false} />
              </tr>
            );
          })}
        </tbody>
      </table>
    </Panel>
  );
}

function Seen(props: {
  slots: Slots;
  end: number;
  wanted: Status[];
  waiting: boolean;
}): JSX.Element {
  const { slots, more } = props.slots.last(SHOWN, props.end, props.wanted);
  return (
    <td>
      <div class="seen">
        {more && (
          <span class="muted" title="Earlier records are left out">
            …
          </span>
        )}
        {slots.map((slot) => (
          <span
            class={`token ${slot.status} ${colourOf(slot.batch?.producer)}`}
            data-offset={slot.offset}
            title={describe(slot)}
          >
            <small>{slot.offset}</small>
            <bdi class="caption">{caption(slot)}</bdi>
            {!COMMITTED.includes(slot.status) && <StatusIcon of={slot.status} />}
          </span>
        ))}
        {slots.length === 0 && !more && <span class="muted">nothing</span>}
        {props.waiting && <span class="waiting">waits at {props.end}</span>}
      </div>
    </td>
  );
}
