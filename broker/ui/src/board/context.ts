import { createContext } from "preact";
import type { CastMember, Command } from "../model/generated";

/** Settles once the page shows what came of the command. */
export type Send = (command: Command) => Promise<void>;

/** Null unless the board shows the live cluster as it is now. */
export const Commands = createContext<{ send: Send; connected: boolean } | null>(null);

/** The query that asks the broker for records as they were at the moment shown. Null in a player. */
export const RecordSource = createContext<string | null>(null);

/** The transactional id of each producer id that has one. */
export const ProducerNames = createContext(new Map<number, string>());

/** A scenario's actors, so that the picture can use the names that its steps do. */
export const Cast = createContext<CastMember[]>([]);

/** What the partitions and the explanations are narrowed to, and how to change it. */
export const Filter = createContext<[string, (query: string) => void]>(["", () => {}]);
