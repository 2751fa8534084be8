// Nothing that can be clicked may move by itself. Rows have fixed heights, and these do the rest.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { usePaged } from "./paged";

interface Watch {
  onPointerEnter: () => void;
  onPointerLeave: () => void;
}

/** Whether the pointer is over the element that is given the handlers. */
export function usePointer(): [boolean, Watch] {
  const [over, setOver] = useState(false);
  return [over, { onPointerEnter: () => setOver(true), onPointerLeave: () => setOver(false) }];
}

/** `value`, except that it stays as it was while `hold` is set and `subject` is the same. */
export function useHeld<T>(value: T, hold: boolean, subject: unknown): T {
  const held = useRef({ value, subject });
  if (!hold || held.current.subject !== subject) held.current = { value, subject };
  return held.current.value;
}

export interface Row<T> {
  key: string;
  item: T;
  gone: boolean;
}

/**
 * `items` in the order in which they first came, until `arrangement` changes. While `hold` is set,
 * one that goes leaves its row behind.
 */
export function useRows<T>(
  items: T[],
  keyOf: (item: T) => string,
  hold: boolean,
  arrangement?: unknown,
): Row<T>[] {
  const last = useRef({ arrangement, rows: new Map<string, T>() });
  const present = new Map(items.map((item) => [keyOf(item), item]));
  const before = last.current.arrangement === arrangement ? [...last.current.rows] : [];
  const rows = new Map([...before.filter(([key]) => hold || present.has(key)), ...present]);
  last.current = { arrangement, rows };
  return [...rows].map(([key, item]) => ({ key, item, gone: !present.has(key) }));
}

interface Props<T> {
  items: T[];
  keyOf: (item: T) => string;
  arrangement?: unknown;
  size: number;
  noun: string;
  class: string;
  children: (item: T) => ComponentChildren;
}

/** A paged list for rows with buttons. */
export function SteadyList<T>(props: Props<T>): JSX.Element {
  const [over, watch] = usePointer();
  const rows = useRows(props.items, props.keyOf, over, props.arrangement);
  const [shown, more] = usePaged(rows, props.size, props.noun);
  return (
    <div {...watch}>
      <ul class={props.class}>
        {shown.map(({ key, item, gone }) => (
          <li key={key} inert={gone}>
            {props.children(item)}
          </li>
        ))}
      </ul>
      {more}
    </div>
  );
}

const BOXES = ".panel, .items > li";

/** From touching a control until leaving its box, the pointer keeps what is above from resizing. */
export function useSteadyAbovePointer(): void {
  useEffect(() => {
    let box: Element | null = null;
    let above: HTMLElement[] = [];
    const release = () => {
      for (const { style } of above) style.height = style.overflowY = "";
      [box, above] = [null, []];
    };
    const onOver = (event: PointerEvent) => {
      const target = event.target as Element;
      if (box && box === target.closest(BOXES)) return;
      release();
      if (event.pointerType === "touch" || !target.closest("button, input")) return;
      box = target.closest(BOXES);
      const { top, left } = target.getBoundingClientRect();
      for (const other of document.querySelectorAll<HTMLElement>(BOXES)) {
        const its = other.getBoundingClientRect();
        const inColumn = its.left <= left && left <= its.right;
        if (!box || its.bottom > top || !(inColumn || other.closest(".pair"))) continue;
        Object.assign(other.style, { height: `${its.height}px`, overflowY: "auto" });
        above.push(other);
      }
    };
    const listening = new AbortController();
    document.body.addEventListener("pointerover", onOver, listening);
    document.body.addEventListener("pointerleave", release, listening);
    return () => listening.abort();
  }, []);
}
