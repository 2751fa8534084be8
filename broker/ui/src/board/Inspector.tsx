import type { ComponentChildren, JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Slot } from "../model/slots";
import { asHex, asText, count, timestamp } from "../model/text";
import type { BatchPreview, Excerpt, RecordPreview } from "../model/generated";
import { Icon } from "../widgets/Icon";
import { Name } from "../widgets/words";
import { describe } from "./Cell";
import { ProducerNames } from "./context";
import { useStored } from "./stored";

interface Props {
  partition: string;
  slot: Slot;
  onClose: () => void;
}

/** Everything about one offset. */
export function Inspector({ partition, slot, onClose }: Props): JSX.Element {
  const { offset } = slot;
  const [hex, setHex] = useState(false);
  const stored = useStored(partition, slot.status === "removed" ? null : offset);
  const batch = stored ?? slot.batch;
  const record = batch?.records.find((record) => record.offset === offset);
  return (
    <div class="inspector" tabIndex={-1} role="region" aria-label="Record">
      <header>
        <h4>
          Offset {offset} <span class="muted">{describe(slot)}</span>
        </h4>
        {record && (
          <button class="chip" aria-pressed={hex} onClick={() => setHex(!hex)}>
            Hex
          </button>
        )}
        <button class="chip" aria-label="Close" title="Escape" onClick={onClose}>
          <Icon name="cross" />
        </button>
      </header>
      {record && <Contents record={record} spell={hex ? asHex : asText} />}
      {batch && !batch.marker && !record && (
        <p class="muted">Its contents are not in the history that is kept.</p>
      )}
      {batch && <Provenance batch={batch} offset={offset} record={record} />}
    </div>
  );
}

function Contents({
  record,
  spell,
}: {
  record: RecordPreview;
  spell: (excerpt: Excerpt) => string;
}): JSX.Element {
  const bytes = (excerpt: Excerpt | null, absent = "no value") =>
    excerpt ? <bdi class="bytes">{spell(excerpt)}</bdi> : <span class="stand-in">{absent}</span>;
  const size = (excerpt: Excerpt | null) => excerpt && <small>{count(excerpt.size, "byte")}</small>;
  const omitted = record.header_count - record.headers.length;
  return (
    <dl class="contents">
      <Field name="Key">
        {bytes(record.key, "no key")} {size(record.key)}
      </Field>
      <Field name="Value">
        {bytes(record.value, "no value: a tombstone")} {size(record.value)}
      </Field>
      <Field name="Headers">
        {record.headers.map(([key, value]) => (
          <div>
            {bytes(key)} = {bytes(value)}
          </div>
        ))}
        {omitted > 0 && <span class="muted">and {omitted} more</span>}
        {record.header_count === 0 && <span class="muted">none</span>}
      </Field>
    </dl>
  );
}

function Provenance({
  batch,
  offset,
  record,
}: {
  batch: BatchPreview;
  offset: number;
  record?: RecordPreview;
}): JSX.Element {
  const { producer, base_sequence, base_offset, last_offset } = batch;
  const name = useContext(ProducerNames).get(producer?.id ?? -1);
  return (
    <dl class="facts">
      {name !== undefined && (
        <Field name="Transactional id">
          <Name of={name} />
        </Field>
      )}
      <Field name="Producer">{producer?.id ?? "none"}</Field>
      {producer && <Field name="Epoch">{producer.epoch}</Field>}
      {base_sequence !== null && (
        <Field name="Sequence">{(base_sequence + offset - base_offset) % 2 ** 31}</Field>
      )}
      {last_offset > base_offset && (
        <Field name="Batch">
          {base_offset}–{last_offset}
        </Field>
      )}
      {record && <Field name="Timestamp">{timestamp(record.timestamp)}</Field>}
    </dl>
  );
}

function Field({ name, children }: { name: string; children: ComponentChildren }): JSX.Element {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}
