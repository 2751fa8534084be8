import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Command } from "../model/generated";
import { Commands } from "./context";

interface Props {
  command: Command;
  hint?: string;
  /** A button that does not apply keeps its place, or its neighbours would move. */
  disabled?: boolean;
  children: string;
}

/** A button that sends a command, drawn only where one can be sent. */
export function Action({ command, hint, disabled, children }: Props): JSX.Element | null {
  const commands = useContext(Commands);
  const [pending, setPending] = useState(false);
  if (!commands) return null;
  const off = disabled || pending || !commands.connected;
  const onClick = async (event: MouseEvent) => {
    // A double click is one wish, and by its second half the button may do the opposite.
    if (off || event.detail > 1) return;
    setPending(true);
    await commands.send(command);
    setPending(false);
  };
  return (
    <button class="action" title={hint} aria-disabled={off} onClick={onClick}>
      {children}
    </button>
  );
}
