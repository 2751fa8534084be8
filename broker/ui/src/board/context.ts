import { createContext } from "preact";

export type Send = (verb: string, body: object) => void;

/** Sends commands. Null unless the board shows the live cluster as it is now. */
export const Commands = createContext<Send | null>(null);

/** The transactional id of each producer id that has one. */
export const ProducerNames = createContext(new Map<number, string>());
