// Finds scenarios by what people paste: words in any spelling, a setting, or a line of a log.

/** So that `exactly once`, `Exactly-once` and `exactlyOnce` are the same. */
const squash = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** Such as `ProducerFencedException` or `PRODUCER_FENCED`, which squash to the same stem. */
const ERROR_NAME = /\b[A-Z]\w+(?=Exception\b)|\b[A-Z]+(?:_[A-Z]+)+\b/g;

const stem = (word: string): string => squash(word).replace(/(?<=.{4})(ing|ed|es|e|s)$/, "");

/** The items that match, those that do in their heading first. `textsOf` gives that and the rest. */
export function search<T>(items: T[], query: string, textsOf: (item: T) => [string, string]): T[] {
  const errors = (query.match(ERROR_NAME) ?? []).map((name) =>
    squash(name.replace("Pid", "ProducerId")),
  );
  const words = query.split(/[\s=]+/).map(stem);
  // A log line has many words that no story uses, so the error in it speaks for all of it.
  const matches = (text: string) =>
    errors.some((name) => text.includes(name)) || words.every((word) => text.includes(word));
  const rank = (item: T) => {
    const [heading, rest] = textsOf(item);
    return [heading, heading + rest].map(squash).findIndex(matches);
  };
  const ranked = Map.groupBy(items, rank);
  return [...(ranked.get(0) ?? []), ...(ranked.get(1) ?? [])];
}
