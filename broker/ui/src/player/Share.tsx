import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { addressOf } from "../place";
import { Icon } from "../widgets/Icon";

/** Offers the link to a step, and the iframe that embeds it. */
export function Share({
  name,
  title,
  step,
}: {
  name: string;
  title: string;
  step: number;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const link = addressOf({ view: "scenario", name }, step);
  return (
    <>
      <button onClick={() => dialog.current?.showModal()}>
        <Icon name="code" /> Embed
      </button>
      <dialog ref={dialog} aria-label="Embed">
        <h2>Embed this step</h2>
        <Snippet label="In a page" rows={4} text={iframe(`${link}&embed`, title)} />
        <Snippet label="As a link" rows={2} text={link} />
        <p class="muted">
          Readers must be able to reach this address. To publish a scenario, host the file that{" "}
          <code>fencepost run NAME --html FILE</code> writes.
        </p>
        <button onClick={() => dialog.current?.close()}>Close</button>
      </dialog>
    </>
  );
}

function Snippet({
  label,
  rows,
  text,
}: {
  label: string;
  rows: number;
  text: string;
}): JSX.Element {
  return (
    <label>
      {label}
      <textarea
        readOnly
        rows={rows}
        value={text}
        onFocus={(event) => event.currentTarget.select()}
      />
    </label>
  );
}

function iframe(address: string, title: string): string {
  const quoted = (text: string) =>
    `"${text.replace(/[&"<>]/g, (character) => `&#${character.charCodeAt(0)};`)}"`;
  // An address is percent-encoded already, and its ampersands are clearer as they are.
  return `<iframe src="${address}" title=${quoted(title)} width="100%" height="520" style="border:0"></iframe>`;
}
