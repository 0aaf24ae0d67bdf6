import type { Reason } from "../core/reason.js";
import { readDate, scanDate, writeDate } from "./date-format.js";
import { keyNameIn, type Slot } from "./folder-pattern.js";
import { DEFAULT_PARTITION } from "./hive-escape.js";
import { isTime, type PartitionKey } from "./partition-key.js";
import { type Projection, whyNoInteger } from "./projection.js";
import { why } from "./reasons.js";

/**
 * Collects a partition's values while `Layout.classify` reads a path folder by folder, and checks each against its key.
 */
export class SlotValues {
  /** The values, as the catalog should store them. */
  readonly values: string[] = [];
  /** The values as the folders spell them: `01` where `values` has `1`. */
  readonly spelled: string[] = [];

  constructor(
    private readonly keys: PartitionKey[],
    private readonly projections: Projection[],
  ) {}

  /** Adds a slot's text to its key's value. Returns a reason if the text does not fit the key. */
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
        // A folder `dt=2026-12-01` under the template `${dt}` needs a corrected template, not another format.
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
    // A template may name a key twice, and both places must then have the same value.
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
