// The few characters that stand for a value or a writer in a cell, chosen to tell them apart.

const LOOKS_LIKE_JSON = /^\s*(\{\s*"|\[\s*["{[])/;
/** A string, which is a key if a colon follows, or a bare value. An excerpt may end in either. */
const JSON_TOKEN = /"((?:[^"\\]|\\.)*)"?(\s*:)?|[-+.\w]+/g;

/** Of JSON, only the values: its keys are the same in every record. */
export function gist(text: string): string {
  if (!LOOKS_LIKE_JSON.test(text)) return text;
  const values = [...text.matchAll(JSON_TOKEN)].filter(([, , colon]) => !colon);
  return `{${values.map(([bare, quoted]) => quoted ?? bare).join(", ")}}`;
}

/** Shortens those of `texts` that would look alike in `room` characters, to where they differ. */
export function tellApart(texts: string[], room: number): Map<string, string> {
  const alike = Map.groupBy(new Set(texts), (text) => text.slice(0, room - 1));
  const shortened = new Map<string, string>();
  for (const group of alike.values()) {
    const fit = group.length === 1 || group.every((text) => text.length <= room);
    const start = fit ? 0 : startOfDifference(group, room);
    for (const text of group) shortened.set(text, start ? `…${text.slice(start)}` : text);
  }
  return shortened;
}

/** Goes back to the start of the word, as far as leaves room for the difference itself. */
function startOfDifference([first = "", ...others]: string[], room: number): number {
  let same = 0;
  while (same < first.length && others.every((text) => text[same] === first[same])) same++;
  const word = first.slice(0, same).search(/[\p{L}\p{N}]*$/u);
  return Math.max(word, same - Math.max(room - 5, 0));
}

/** A label for each producer id with a name. One that would pass for another is left out. */
export function labels(names: Map<number, string>, room: number): Map<number, string> {
  const shortened = tellApart([...names.values()], room);
  const look = (label: string) => (label.length > room ? label.slice(0, room - 1) : label);
  const alike = Map.groupBy(shortened.values(), look);
  const all = [...names].map(([id, name]) => [id, shortened.get(name) ?? name] as const);
  return new Map(all.filter(([, label]) => alike.get(look(label))?.length === 1));
}
