import { useEffect, useState } from "preact/hooks";

/** Asks the control port. Paths are relative, so that the page also works behind a proxy. */
export async function request<T>(path: string, init?: RequestInit): Promise<T> {
  const response = await fetch(path, init);
  if (response.ok) return response.json();
  const failure = await response.json().catch(() => null);
  throw new Error(failure?.error ?? response.statusText);
}

/** A name as a control takes it when its `*` is to match only itself. */
export const exactly = (name: string): string => name.replace(/(\\*)\*/g, "$1$1\\*");

export const messageOf = (error: unknown): string => (error as Error).message;

export interface Loaded<T> {
  value?: T;
  error?: string;
}

/** The answer at `path`, once it has come. A null path asks nothing. */
export function useLoaded<T>(path: string | null): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T> & { path?: string }>({});
  useEffect(() => {
    if (path === null) return;
    let wanted = true;
    request<T>(path).then(
      (value) => wanted && setLoaded({ path, value }),
      (error) => wanted && setLoaded({ path, error: messageOf(error) }),
    );
    return () => {
      wanted = false;
    };
  }, [path]);
  return loaded.path === path ? loaded : {};
}
