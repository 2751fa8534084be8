import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Icon } from "./Icon";

interface Props {
  /** What one position is: a step or an event. */
  unit: string;
  position: number;
  last: number;
  playing: boolean;
  onMove: (position: number) => void;
  onToggle: () => void;
  children: ComponentChildren;
}

/** Play, pause and move through time, by button, slider and key. */
export function Transport({
  unit,
  position,
  last,
  playing,
  onMove,
  onToggle,
  children,
}: Props): JSX.Element {
  const move = (to: number) => {
    if (to >= 0 && to <= last && to !== position) onMove(to);
  };
  useKeys({
    ArrowLeft: () => move(position - 1),
    ArrowRight: () => move(position + 1),
    Home: () => move(0),
    End: () => move(last),
    " ": onToggle,
  });
  return (
    <div class="transport" role="group" aria-label="Time">
      <button class="primary" onClick={onToggle} title="Space">
        <Icon name={playing ? "pause" : "play"} />
        {playing ? "Pause" : "Play"}
      </button>
      <button
        aria-label={`Previous ${unit}`}
        title="Left arrow"
        aria-disabled={position === 0}
        onClick={() => move(position - 1)}
      >
        <Icon name="back" />
      </button>
      <button
        aria-label={`Next ${unit}`}
        title="Right arrow"
        aria-disabled={position === last}
        onClick={() => move(position + 1)}
      >
        <Icon name="forward" />
      </button>
      <input
        type="range"
        aria-label={`Go to ${unit}`}
        max={last}
        value={position}
        style={{ "--progress": `${last ? (100 * position) / last : 100}%` }}
        onInput={(event) => move(event.currentTarget.valueAsNumber)}
      />
      {children}
    </div>
  );
}

/** Keys for the whole page, except where the focused control has its own use for them. */
function useKeys(actions: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const action = actions[event.key];
      const owners =
        event.key === " " ? "button, summary, [type=search], textarea" : "input, textarea";
      const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
      if (!action || modified || event.defaultPrevented) return;
      if ((event.target as Element).closest(`${owners}, dialog`)) return;
      event.preventDefault();
      action();
    };
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  });
}
