import { useEffect, useState } from "preact/hooks";
import { request } from "../model/request";
import { extend, timelineOf, type Timeline } from "../model/state";
import type { Feed } from "../model/generated";

const SHORTEST_PAUSE = 300;
const LONGEST_PAUSE = 2000;

export interface Snapshot extends Omit<Feed, "base" | "events"> {
  timeline: Timeline;
}

/** Follows the live cluster. The last snapshot stays while the broker cannot be reached. */
export function useFeed(): { snapshot: Snapshot | null; connected: boolean } {
  const [snapshot, setSnapshot] = useState<Snapshot | null>(null);
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    let stopped = false;
    let latest: Snapshot | null = null;
    const poll = async () => {
      const started = performance.now();
      let pause = LONGEST_PAUSE;
      try {
        latest = await next(latest);
        setSnapshot(latest);
        setConnected(true);
        // The more an answer costs the broker, the less often it is asked for one.
        pause = Math.min(SHORTEST_PAUSE + 8 * (performance.now() - started), LONGEST_PAUSE);
      } catch {
        setConnected(false);
      }
      // A hidden tab gets no animation frames, so it asks nothing.
      setTimeout(() => requestAnimationFrame(() => stopped || poll()), pause);
    };
    poll();
    return () => {
      stopped = true;
    };
  }, []);
  return { snapshot, connected };
}

async function next(latest: Snapshot | null): Promise<Snapshot> {
  const query = latest ? `?run=${latest.run}&after=${latest.last_seq}` : "";
  const { base, events, ...present } = await request<Feed>(`page/feed${query}`);
  const timeline = base ? timelineOf(base, events) : latest && extend(latest.timeline, events);
  if (!timeline) throw new Error("the feed must begin with a base");
  return { ...present, timeline };
}
