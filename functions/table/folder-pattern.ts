/** The pattern that the folder's name must have at each level of a table, such as `dt=VALUE`. */
import { InputError } from "../core/errors.js";
import { type DateToken, scanDate } from "./date-format.js";
import { escapeValue, unescapeValue } from "./hive-escape.js";
import type { PartitionKey } from "./partition-key.js";
import type { Projection } from "./projection.js";
import { why } from "./reasons.js";
import type { TemplatePiece } from "./template.js";

/**
 * The place of a key's value in a folder's name. A value with slashes, such as `2026/12/01`, has a slot in each folder.
 */
export interface Slot {
  /** The key's position among the table's partition keys. */
  key: number;
  /** The part of the key's date format that falls in this folder. */
  tokens?: DateToken[];
  /** An enum's values, or their parts at this depth, longest first. They show where the slot ends. */
  choices?: string[];
  /**
   * Set if an enum's values span different numbers of folders, as in `a,b/c`. `values` are the whole values, and
   * `stems` are the paths that a longer value goes on from, here `b`.
   */
  ragged?: { values: Set<string>; stems: Set<string> };
  /** How many digits a projected integer has. */
  width?: number;
  /** Hive escapes the values that it writes after `=`. Athena's bare placeholders are not escaped. */
  escaped: boolean;
  /** Whether the value began in the folder above. */
  continues: boolean;
  /** Whether the value ends in this folder. */
  ends: boolean;
  /** Whether the value ends in its folder's slash, as under the format `yyyy/MM/dd/`. */
  takesSlash?: true;
  /** The width of everything after the slot in its folder's name; infinite if that width varies. */
  tail: number;
}

/** What the folders at one depth of a table are called. */
export interface FolderPattern {
  /** In `key=value`: the key's name, which matches in any case. */
  keyName?: string;
  /** Whether the value may also stand alone, without `key=`. */
  mayBeBare?: true;
  parts: (string | Slot)[];
  /** Whether a slot is ragged, so that the name may span several folders. */
  ragged?: true;
  /** For messages. */
  text: string;
}

/** The table's definition is valid, and Athena can query it, but no listing can show what its partitions are. */
export class Unknowable extends InputError {}

export function hiveFolders(keys: PartitionKey[], projections: Projection[]): FolderPattern[] {
  return keys.flatMap((key, at) => {
    const [first, ...rest] = templateFolders([at], keys, projections, true);
    // A Glue crawler names a key `partition_0`, `partition_1` and so on when the folders at its depth are not
    // key=value.
    const mayBeBare = key.name === `partition_${at}` || undefined;
    const text = mayBeBare ? `\${${key.name}}` : `${key.name}=…`;
    return first ? [{ ...first, keyName: key.name, mayBeBare, text }, ...rest] : [];
  });
}

/** Splits a template into one pattern for each folder. `afterEquals` is set if the pieces follow Hive's `key=`. */
export function templateFolders(
  pieces: TemplatePiece[],
  keys: PartitionKey[],
  projections: Projection[],
  afterEquals = false,
): FolderPattern[] {
  let folder: FolderPattern = { parts: [], text: "" };
  const folders = [folder];
  const add = (part: string | Slot, text: string, inNextFolder: boolean): void => {
    if (inNextFolder) {
      folder = { parts: [], text: "" };
      folders.push(folder);
    }
    const before = folder.parts.at(-1);
    if (typeof before === "object" && typeof part === "object" && !hasEnd(before) && !Number.isFinite(widthOf(part))) {
      const reason = why.endUnknown(keys[before.key]?.name ?? "");
      // If both keys are projected, Athena can query the table. Otherwise the template is a mistake.
      throw projections[before.key]?.type && projections[part.key]?.type
        ? new Unknowable(reason)
        : new InputError(reason);
    }
    if (part !== "") folder.parts.push(part);
    if (typeof part === "object" && part.ragged) folder.ragged = true;
    folder.text += text;
  };
  pieces.forEach((piece, at) => {
    if (typeof piece === "string") {
      for (const [depth, text] of piece.split("/").entries()) add(text, text, depth > 0);
      return;
    }
    const projection = projections[piece] ?? {};
    // To read folders that Hive has escaped, people write the escapes into the format: HH'%3A'mm.
    const spellsEscapes = projection.format?.tokens.some((token) => "text" in token && token.text.includes("%"));
    const escaped = !spellsEscapes && (afterEquals || String(pieces[at - 1]).endsWith("="));
    // An enum's value may end in a slash. That slash starts another folder only if more text follows the value.
    const endsFolder = String(pieces[at + 1] ?? "/").startsWith("/");
    const values = projection.values?.map((value) => (endsFolder ? withoutSlash(value) : value));
    const spans = spansOf({ ...projection, values }, escaped);
    for (const [depth, span] of spans.entries()) {
      const slot = { key: piece, ...span, escaped, continues: depth > 0, ends: depth === spans.length - 1, tail: 0 };
      add(slot, `\${${keys[piece]?.name}}`, depth > 0);
    }
  });
  for (const { parts } of folders) {
    let tail = 0;
    for (const part of parts.toReversed()) {
      if (typeof part === "object") part.tail = tail;
      tail += widthOf(part);
    }
  }
  return withoutFinalSlashes(folders);
}

/** Removes the empty folder that follows a format with a final slash, such as `yyyy/MM/dd/`. */
function withoutFinalSlashes(folders: FolderPattern[]): FolderPattern[] {
  return folders.filter(({ parts: [only, other] }, at) => {
    const before = folders[at - 1]?.parts.at(-1);
    if (other || typeof only !== "object" || !only.continues || !only.ends || typeof before !== "object") return true;
    if (!only.tokens?.every((token) => widthOf(token) === 0)) return true;
    Object.assign(before, { ends: true, takesSlash: true });
    return false;
  });
}

export function withoutSlash(value: string): string {
  return value.endsWith("/") ? value.slice(0, -1) : value;
}

/** Whether the slot shows by itself where its value ends, without fixed text after it. */
function hasEnd({ tokens, choices, width }: Slot): boolean {
  return (tokens ?? choices ?? width) !== undefined;
}

/** What a key's value looks like in each of the folders that it spans. */
function spansOf(
  { format, values, width, folders = 1 }: Projection,
  escaped: boolean,
): Pick<Slot, "tokens" | "choices" | "ragged" | "width">[] {
  if (format) return splitAtSlashes(format.tokens).map((tokens) => ({ tokens }));
  if (!values?.length) return Array.from({ length: folders }, () => ({ width }));
  const split = values.map((value) => value.split("/"));
  // After `=`, Hive would write any value as one folder, though Athena's templates take it as it stands.
  const depth = escaped ? 1 : split.reduce((least, { length }) => Math.min(least, length), Number.POSITIVE_INFINITY);
  const stems = new Set(
    split.flatMap((parts) => parts.slice(depth).map((_, at) => parts.slice(0, depth + at).join("/"))),
  );
  const longestFirst = (a: string, b: string): number => b.length - a.length;
  return Array.from({ length: depth }, (_, at) => {
    const isLast = at === depth - 1;
    const choices = split.map((parts) => parts.slice(at, isLast ? undefined : at + 1).join("/")).sort(longestFirst);
    return isLast && stems.size > 0 ? { choices, ragged: { values: new Set(values), stems } } : { choices };
  });
}

function splitAtSlashes(tokens: DateToken[]): DateToken[][] {
  const spans: DateToken[][] = [[]];
  for (const token of tokens) {
    const pieces = "text" in token ? token.text.split("/").map((text) => ({ text })) : [token];
    for (const [depth, piece] of pieces.entries()) {
      if (depth > 0) spans.push([]);
      spans.at(-1)?.push(piece);
    }
  }
  return spans;
}

/** The text that a folder's name gives each slot; undefined if the name does not fit. */
export function matchFolder({ keyName, mayBeBare, parts }: FolderPattern, name: string): [Slot, string][] | undefined {
  const isNamed = keyName !== undefined && keyNameIn(name) === keyName;
  if (keyName !== undefined && !isNamed && !mayBeBare) return undefined;
  const isBare = mayBeBare && !isNamed;
  let at = isNamed ? name.indexOf("=") + 1 : 0;
  const filled: [Slot, string][] = [];
  for (const [index, part] of parts.entries()) {
    if (typeof part === "string") {
      if (!name.startsWith(part, at)) return undefined;
      at += part.length;
      continue;
    }
    const end = endOfSlot(part, parts[index + 1], name, at);
    if (end < at) return undefined;
    const text = name.slice(at, end);
    filled.push([part, part.escaped && !isBare ? unescapeValue(text) : text]);
    at = end;
  }
  return at === name.length ? filled : undefined;
}

/** The path whose folders spell out these texts, one for each key: the reverse of `matchFolder`. */
export function writePath(folders: FolderPattern[], texts: string[]): string {
  const rest = [...texts];
  const nameOf = ({ keyName, mayBeBare, parts }: FolderPattern): string => {
    const written = parts.map((part) => {
      if (typeof part === "string") return part;
      const whole = (part.continues ? rest : texts)[part.key] ?? "";
      const [text = "", ...deeper] =
        part.ends && !part.takesSlash ? [part.choices ? withoutSlash(whole) : whole] : whole.split("/");
      rest[part.key] = deeper.join("/");
      return part.escaped && !mayBeBare ? escapeValue(text) : text;
    });
    return (keyName === undefined || mayBeBare ? "" : `${escapeValue(keyName)}=`) + written.join("");
  };
  return folders.map((folder) => `${nameOf(folder)}/`).join("");
}

/** The `key` of a folder that is named `key=value`. */
export function keyNameIn(name: string): string | undefined {
  const end = name.indexOf("=");
  return end > 0 ? unescapeValue(name.slice(0, end)).toLowerCase() : undefined;
}

function endOfSlot(slot: Slot, next: string | Slot | undefined, name: string, from: number): number {
  // If the rest of the name has a known width, the value may contain the separator: `${region}-${day}` reads
  // `us-east-1-2026-12-01`.
  const text = typeof next === "string" ? next : "";
  if (Number.isFinite(slot.tail) && name.startsWith(text, name.length - slot.tail)) return name.length - slot.tail;
  if (slot.tokens) return scanDate(slot.tokens, name, from);
  const choice = slot.choices?.find((value) => name.startsWith(value + text, from));
  if (choice !== undefined) return from + choice.length;
  if (slot.width && !text) return from + slot.width;
  return typeof next === "string" ? name.indexOf(next, from + 1) : -1;
}

/** How many characters a part takes in a folder's name; infinite if that varies. */
function widthOf(part: string | Slot | DateToken): number {
  if (typeof part === "string") return part.length;
  if ("text" in part) return part.text.length;
  if ("least" in part) return part.least === part.most ? part.most : Number.POSITIVE_INFINITY;
  if (part.width) return part.width;
  if (!part.tokens || part.escaped) return Number.POSITIVE_INFINITY;
  return part.tokens.reduce((sum, token) => sum + widthOf(token), 0);
}
