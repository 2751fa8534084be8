import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../model/text";

/** The first `size` of `items`, and a button for the next ones. No list is ever drawn whole. */
export function usePaged<T>(items: T[], size: number, noun: string): [T[], JSX.Element | null] {
  const [pages, setPages] = useState(1);
  const hidden = items.length - pages * size;
  const more = (
    <button class="more" onClick={() => setPages(pages + 1)}>
      Show more <span class="muted">({count(hidden, noun)} not shown)</span>
    </button>
  );
  return [items.slice(0, pages * size), hidden > 0 ? more : null];
}

interface Props<T> {
  items: T[];
  size: number;
  noun: string;
  class: string;
  children: (item: T) => ComponentChildren;
}

export function PagedList<T>(props: Props<T>): JSX.Element {
  const [shown, more] = usePaged(props.items, props.size, props.noun);
  return (
    <>
      <ul class={props.class}>{shown.map(props.children)}</ul>
      {more}
    </>
  );
}
