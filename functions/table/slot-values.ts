import type { Reason } from "../core/reason.js";
import { readDate, scanDate, writeDate } from "./date-format.js";
import { type FolderPattern, keyNameIn, matchFolder, type Slot } from "./folder-pattern.js";
import { DEFAULT_PARTITION } from "./hive-escape.js";
import { isTime, type PartitionKey } from "./partition-key.js";
import { type Projection, whyNoInteger } from "./projection.js";
import { why } from "./reasons.js";

/** The values that a path's folders have given so far. */
export class SlotValues {
  /** As the catalog should hold them. */
  readonly values: string[] = [];
  readonly spelled: string[] = [];

  constructor(
    private readonly keys: PartitionKey[],
    private readonly projections: Projection[],
  ) {}

  /** Adds a slot's text to its key's value. Returns why it does not fit, if it does not. */
  fill(slot: Slot, text: string): Reason | undefined {
    const { values, spelled } = this;
    const [key, projection] = [this.keys[slot.key] as PartitionKey, this.projections[slot.key] ?? {}];
    const { format, values: listed } = projection;
    let whole = slot.continues ? `${spelled[slot.key]}/${text}` : text;
    if (slot.takesSlash || (slot.ends && listed?.includes(`${whole}/`) && !listed.includes(whole))) whole += "/";
    spelled[slot.key] = whole;
    let value: string | undefined = whole;
    if (format && slot.tokens && whole !== DEFAULT_PARTITION) {
      const fields = slot.ends ? readDate(format, whole) : undefined;
      if (slot.ends ? !fields : scanDate(slot.tokens, text, 0) !== text.length) {
        const isNamedDate = !slot.escaped && slot.ends && !slot.continues && readDate(format, afterEquals(text));
        return isNamedDate ? whyNamed(text, key) : why.strayFormat({ text: whole, key: key.name });
      }
      if (fields && format.firstUnit === 0 && isTime(key)) value = writeDate(fields);
    } else if (!slot.escaped && keyNameIn(text) === key.name && !slot.choices?.includes(text)) {
      return whyNamed(text, key);
    }
    if (!slot.ends) return undefined;
    const noInteger = whyNoInteger(projection, key, whole);
    if (noInteger) return noInteger;
    value = key.store(value);
    if (value === undefined) {
      return why.strayValue({ text: whole, key: key.name, type: key.type });
    }
    if ((values[slot.key] ?? value) !== value) return why.strayTwoValues(key.name);
    values[slot.key] = value;
    return undefined;
  }
}

function afterEquals(text: string): string {
  return text.slice(text.indexOf("=") + 1);
}

/** A template's fixed text matches exactly, so the advice has the folder's own spelling of the name. */
function whyNamed(text: string, { name }: PartitionKey): Reason {
  return why.strayNamedValue({ found: text.slice(0, text.indexOf("=")), key: name });
}

/** An enum whose values span different numbers of folders, such as `a,b/c`. Its list shows where each value ends. */

/**
 * Where in a key the name that starts `at` ends, after as many folders as its enum's value takes, and how far the key
 * had to be read to tell. Both are 0 if the key stops before that.
 */
export function extentOf(
  folder: FolderPattern,
  key: string,
  at: number,
  spelled: string[],
  isLast: boolean,
): { end: number; seen: number } {
  for (let end = key.indexOf("/", at) + 1; ; ) {
    const stem = stemIn(folder, key.slice(at, end - 1), spelled);
    // Of `a` and `a/b` at the end of a path, the first holds the second, as it does for Athena.
    if (!stem || (stem.mayEnd && isLast)) return { end, seen: end };
    const next = key.indexOf("/", end) + 1;
    if (next === 0) return { end: 0, seen: 0 };
    const longer = `${stem.text}/${key.slice(end, next - 1)}`;
    if (stem.mayEnd && !stem.values.has(longer) && !stem.stems.has(longer)) return { end, seen: next };
    end = next;
  }
}

/** The start of a longer value, if a name ends in one. It may end there if it is a value too, with no text to follow. */
function stemIn(
  folder: FolderPattern,
  name: string,
  spelled: string[],
): ({ text: string; mayEnd: boolean } & NonNullable<Slot["ragged"]>) | undefined {
  for (const [index, slot] of folder.parts.entries()) {
    if (typeof slot === "string" || !slot.ragged) continue;
    const parts = [...folder.parts.slice(0, index), { ...slot, tail: 0 }];
    const own = matchFolder({ ...folder, parts }, name)?.at(-1)?.[1];
    // Hive's `%2F` stands for a slash, but in a value that is whole.
    if (own === undefined || !name.endsWith(own)) continue;
    const text = slot.continues ? `${spelled[slot.key]}/${own}` : own;
    const mayEnd = slot.ragged.values.has(text) && index === folder.parts.length - 1;
    if (slot.ragged.stems.has(text)) return { text, mayEnd, ...slot.ragged };
  }
  return undefined;
}
