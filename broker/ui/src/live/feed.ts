import { useEffect, useRef, useState } from "preact/hooks";
import { request } from "../model/request";
import { extend, timelineOf, type Timeline } from "../model/state";
import type { Feed } from "../model/generated";

const SHORTEST_PAUSE = 300;
const LONGEST_PAUSE = 2000;
/** Pausing this many times as long as an answer took keeps the page's cost to the broker small. */
const PAUSE_FACTOR = 15;
/** A frozen broker keeps its connections open, so only its silence tells. */
const SILENCE = 3000;
const GIVE_UP = 30_000;

export interface Snapshot extends Omit<Feed, "base" | "events"> {
  timeline: Timeline;
}

interface Following {
  /** The last one stays while the broker cannot be reached. */
  snapshot: Snapshot | null;
  connected: boolean;
  /** Asks now, and settles once that has been answered or has failed. */
  refresh: () => Promise<void>;
}

export function useFeed(): Following {
  const [snapshot, setSnapshot] = useState<Snapshot | null>(null);
  const [connected, setConnected] = useState(true);
  const asking = useRef({ waiting: [] as (() => void)[], wake: () => {} }).current;
  useEffect(() => {
    let stopped = false;
    let latest: Snapshot | null = null;
    const poll = async (): Promise<number> => {
      const started = performance.now();
      const silence = setTimeout(() => setConnected(false), SILENCE);
      try {
        latest = await next(latest);
        setSnapshot(latest);
        setConnected(true);
        return SHORTEST_PAUSE + PAUSE_FACTOR * (performance.now() - started);
      } catch {
        setConnected(false);
        return LONGEST_PAUSE;
      } finally {
        clearTimeout(silence);
      }
    };
    const follow = async () => {
      while (!stopped) {
        const served = asking.waiting.splice(0);
        const pause = Math.min(await poll(), LONGEST_PAUSE);
        for (const settle of served) settle();
        if (asking.waiting.length > 0) continue;
        await new Promise<void>((wake) => {
          asking.wake = wake;
          // A hidden tab gets no animation frames, so it asks nothing.
          setTimeout(() => requestAnimationFrame(() => wake()), pause);
        });
      }
    };
    follow();
    return () => {
      stopped = true;
    };
  }, []);
  const refresh = () =>
    new Promise<void>((settle) => {
      asking.waiting.push(settle);
      asking.wake();
    });
  return { snapshot, connected, refresh };
}

async function next(latest: Snapshot | null): Promise<Snapshot> {
  const query = latest ? `?run=${latest.run}&after=${latest.last_seq}` : "";
  const signal = AbortSignal.timeout(GIVE_UP);
  const { base, events, ...present } = await request<Feed>(`page/feed${query}`, { signal });
  const timeline = base ? timelineOf(base, events) : latest && extend(latest.timeline, events);
  if (!timeline) throw new Error("the feed must begin with a base");
  return { ...present, timeline };
}
