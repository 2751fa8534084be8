import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Slots, Status } from "../model/slots";
import { Panel } from "../widgets/Panel";
import { Name, Names } from "../widgets/words";
import { captioner, colourOf, describe, StatusIcon } from "./Cell";
import { Cast } from "./context";

const SHOWN = 6;
const COMMITTED: Status[] = ["plain", "committed"];
const UNCOMMITTED: Status[] = [...COMMITTED, "open", "aborted"];

/** The newest records that a consumer is handed at each isolation level. */
export function Readers({ partitions }: { partitions: Slots[] }): JSX.Element | null {
  const cast = useContext(Cast);
  if (partitions.length === 0) return null;
  return (
    <Panel id="readers" title="What consumers see">
      <table>
        <thead>
          <tr>
            <td />
            {["read_committed", "read_uncommitted"].map((level) => (
              <th scope="col">
                {level}{" "}
                <Names
                  of={cast.filter(({ isolation }) => isolation === level).map(({ actor }) => actor)}
                />
              </th>
            ))}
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
  const caption = captioner(slots, 10);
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
            {caption(slot)}
            {!COMMITTED.includes(slot.status) && <StatusIcon of={slot.status} />}
          </span>
        ))}
        {slots.length === 0 && !more && <span class="muted">nothing</span>}
        {props.waiting && <span class="waiting">waits at {props.end}</span>}
      </div>
    </td>
  );
}
