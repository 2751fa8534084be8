// Where the reader is, kept in the address so that every view can be linked to.

import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

export type Place = { view: "home" } | { view: "catalogue" } | { view: "scenario"; name: string };

const query = (): URLSearchParams => new URLSearchParams(location.search);

export const embedded = query().has("embed");

/** The step in the address, if there is one. */
export function linkedStep(): number | null {
  const step = Number.parseInt(query().get("t") ?? "");
  return Number.isNaN(step) ? null : step;
}

function currentPlace(): Place {
  const name = query().get("scenario");
  if (name) return { view: "scenario", name };
  return { view: query().has("scenarios") ? "catalogue" : "home" };
}

export function addressOf(place: Place, step?: number): string {
  const address = new URL(location.href);
  address.hash = "";
  address.search = place.view === "catalogue" ? "scenarios" : "";
  if (place.view === "scenario") address.searchParams.set("scenario", place.name);
  if (step !== undefined) address.searchParams.set("t", String(step));
  return address.href;
}

/** Browsers let a page change its own address only over HTTP and in a file. */
const ownsAddress =
  !embedded && window.top === window && /^(https?|file):$/.test(location.protocol);

export function rememberStep(name: string, step: number): void {
  if (ownsAddress) history.replaceState(null, "", addressOf({ view: "scenario", name }, step));
}

export const Navigation = createContext<(place: Place) => void>(() => {});

export function usePlace(): [Place, (place: Place) => void] {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    window.onpopstate = () => setPlace(currentPlace());
  }, []);
  const go = (next: Place) => {
    if (ownsAddress) history.pushState(null, "", addressOf(next));
    setPlace(next);
    scrollTo(0, 0);
  };
  return [place, go];
}

interface Props {
  to: Place;
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current, children }: Props): JSX.Element {
  const go = useContext(Navigation);
  const onClick = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a href={addressOf(to)} aria-current={current ? "page" : undefined} onClick={onClick}>
      {children}
    </a>
  );
}
