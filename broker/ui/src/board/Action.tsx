import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Commands } from "./context";

interface Props {
  /** The route under `/api`. */
  verb: string;
  body?: object;
  hint?: string;
  children: string;
}

/** A button that sends a command, drawn only where one can be sent. */
export function Action({ verb, body = {}, hint, children }: Props): JSX.Element | null {
  const send = useContext(Commands);
  return (
    send && (
      <button class="action" title={hint} onClick={() => send(verb, body)}>
        {children}
      </button>
    )
  );
}
