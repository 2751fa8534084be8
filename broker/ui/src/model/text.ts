import type { Excerpt } from "./generated";

/** Spells out the characters that would be invisible, or would reorder the text around them. */
export const visible = (text: string): string =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${hex(code)}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });

const hex = (byte: number): string => byte.toString(16).padStart(2, "0");

const bytesOf = ({ base64 }: Excerpt): Uint8Array =>
  Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function spell(excerpt: Excerpt, words: (bytes: Uint8Array) => string): string {
  const bytes = bytesOf(excerpt);
  return words(bytes) + (bytes.length < excerpt.size ? "…" : "");
}

export const asText = (excerpt: Excerpt): string =>
  spell(excerpt, (bytes) => visible(new TextDecoder().decode(bytes)));

export const asHex = (excerpt: Excerpt): string =>
  spell(excerpt, (bytes) => Array.from(bytes, hex).join(" "));

export const count = (number: number, noun: string): string =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const compact = (number: number): string =>
  number.toLocaleString("en", { notation: "compact" });

/** In UTC, so that a recording reads the same everywhere. */
export const timeOfDay = (ms: number): string => timestamp(ms).slice(-13, -1);

/** A producer may send any number at all. */
export const timestamp = (ms: number): string => new Date(ms).toJSON() ?? String(ms);

export function duration(ms: number): string {
  const units = [
    ["d", 86_400_000],
    ["h", 3_600_000],
    ["min", 60_000],
  ] as const;
  const [unit, size] = units.find(([, size]) => ms >= 2 * size) ?? ["s", 1000];
  return `${Math.floor(Math.max(ms, 0) / size)} ${unit}`;
}

export const contains = (text: string, query: string): boolean =>
  text.toLowerCase().includes(query.trim().toLowerCase());

/** Puts `orders:2` before `orders:10`. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
