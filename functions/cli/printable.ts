import { stringify } from "csv-stringify/sync";

/** Controls, bidirectional and other invisible formatting, line separators, and halves of a surrogate pair. */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;

/**
 * Escapes whatever could move the cursor or disguise a name. The escapes are JSON's, so a line of JSON keeps its value.
 */
export function printable(line: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return line.replace(UNSAFE, (character) => character.split("").map(escaped).join(""));
}

/** Rows as lines with their cells aligned. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  return cells.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/**
 * Quotes a word for a shell. The result contains nothing that `printable` would escape, or that a browser would copy as
 * a blank.
 */
export function shellWord(word: string): string {
  if (printable(word) !== word || /[^\S ]/.test(word)) {
    const octal = (byte: number): string => `\\${byte.toString(8).padStart(3, "0")}`;
    const format = word.replace(/^-|[^\w .:=/+-]/gu, (character) => [...Buffer.from(character)].map(octal).join(""));
    return `"$(printf '${format}')"`;
  }
  return /^[\w.:=/+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

type Cell = string | number | boolean | undefined;

/**
 * A header and a line for each row. A spreadsheet would run a cell that starts with `=`, `+`, `-` or `@` as a formula,
 * so it gets a `'` in front. Line breaks and other controls are escaped as they are in all output.
 */
export function csvLines<Name extends string>(names: readonly Name[], rows: { [Key in Name]?: Cell }[]): string[] {
  const shown = (cell: Cell): Cell =>
    typeof cell === "boolean" || typeof cell === "string" ? printable(`${cell}`) : cell;
  const records = [[...names], ...rows.map((row) => names.map((name) => shown(row[name])))];
  // Text is always quoted, since some spreadsheets also split at semicolons, which would start a new cell.
  return records.map((record, at) => stringify([record], { escape_formulas: true, quoted_string: at > 0, eof: false }));
}
