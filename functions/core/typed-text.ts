/** Reads simple values as people type them: lists, keywords, booleans and numbers. */
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { distance as editsBetween } from "fastest-levenshtein";
import { InputError, quoted } from "./errors.js";

export { editsBetween };

const QUOTES = ['""', "''", "``", "“”", "‘’"];

/** Removes what shells, editors and consoles leave around a value: blanks, a byte-order mark, one pair of quotes. */
export function tidy(text: string): string {
  const trimmed = text.trim();
  const inner = trimmed.slice(1, -1);
  const pair = QUOTES.find((ends) => trimmed.length > 1 && ends === `${trimmed[0]}${trimmed.at(-1)}`);
  return pair && ![...pair].some((mark) => inner.includes(mark)) ? inner.trim() : trimmed;
}

/** Returns the text, or throws an `InputError` if it is longer than `most`. */
export function atMost(most: number, text: string, remedy: string): string {
  if (text.length <= most) return text;
  throw new InputError(`${quoted(text)} is longer than ${most} characters. ${remedy}`);
}

/** Refuses a name that is too long for a database, a table or a partition key in Glue. */
export function checkName(name: string): string {
  return atMost(255, name, "No name in Glue is that long, so check what was pasted.");
}

/**
 * Decodes bytes into text, and returns any other value as it is. Windows PowerShell's `>` writes UTF-16 with a
 * byte-order mark.
 */
export function decodeBytes(value: unknown): unknown {
  if (!(value instanceof Uint8Array || value instanceof ArrayBuffer)) return value;
  const encoding = getBOMEncoding(value) ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(value);
  } catch {
    throw new InputError(`The input is not valid ${encoding.toUpperCase()} text. Save it as UTF-8.`);
  }
}

export function readList(text: string): string[] {
  return tidy(text).split(",").map(tidy).filter(Boolean);
}

/** A list of settings, where `none` spells an empty one. */
export function readListOrNone(text: string): string[] {
  return readList(text).filter((item) => item.toLowerCase() !== "none");
}

export function readKeyword<Word extends string>(text: string, words: readonly Word[]): Word {
  const typed = tidy(text).toLowerCase();
  const word = words.find((candidate) => candidate.toLowerCase() === typed);
  if (word === undefined) throw new InputError(`${quoted(text)} is not allowed. Use one of: ${words.join(", ")}.`);
  return word;
}

export function readBoolean(text: string): boolean {
  return readKeyword(text, ["true", "false"]) === "true";
}

export function readWholeNumber(text: string, least: number, most: number): number {
  const typed = tidy(text);
  if (/^\d+$/.test(typed) && Number(typed) >= least && Number(typed) <= most) return Number(typed);
  throw new InputError(`${quoted(text)} is not allowed. Use a whole number from ${least} to ${most}.`);
}

/** The known name that was probably meant: the only name that starts with `typed`, or else the fewest edits away. */
export function nearest(typed: string, known: readonly string[]): string | undefined {
  const short = typed.slice(0, 64).toLowerCase();
  const scored = known.map((name) => ({ name, edits: editsBetween(short, name.toLowerCase()) }));
  const completed = known.filter((name) => short.length > 2 && name.toLowerCase().startsWith(short));
  return (completed.length === 1 ? completed[0] : undefined) ?? scored.sort((a, b) => a.edits - b.edits)[0]?.name;
}
