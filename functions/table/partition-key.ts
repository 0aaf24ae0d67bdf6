import { DEFAULT_PARTITION } from "./hive-escape.js";
import { storeDate, storeDecimal, storeFloat, storeInteger, storeTimestamp } from "./typed-values.js";

/** A partition column, and what its type makes of a value. */
export interface PartitionKey {
  /** In lower case. */
  name: string;
  type: string;
  /** The value as the catalog should hold it; undefined if it does not fit the type. */
  store(text: string): string | undefined;
  /** A text that is equal for values which a query cannot tell apart, such as the integers `01` and `1`. */
  compareAs(text: string): string;
  /** The ways in which engines commonly write this value. Glue compares values as text, so each has to be asked for. */
  usualSpellings(stored: string): string[];
}

interface TypeRules {
  store(text: string): string | undefined;
  compareAs?(stored: string): string;
  /** Other ways to write what `compareAs` gives. */
  respell?(plain: string): string[];
}

const LONGEST_VALUE = 1024;
const INTEGER_BITS: Record<string, number> = { tinyint: 8, smallint: 16, int: 32, integer: 32, bigint: 64 };
const FLOAT_BITS: Record<string, 32 | 64> = { float: 32, real: 32, double: 64, doubleprecision: 64 };

export function partitionKey(name: string, typeName: string | undefined): PartitionKey {
  const type = (typeName ?? "string").toLowerCase().replaceAll(" ", "");
  const rules = rulesOfType(type);
  const store = (text: string): string | undefined => {
    if (text === DEFAULT_PARTITION) return text;
    return text.length === 0 || text.length > LONGEST_VALUE ? undefined : rules.store(text);
  };
  const compareAs = (text: string): string => {
    const stored = store(text);
    if (stored === undefined || stored === DEFAULT_PARTITION) return text;
    return rules.compareAs?.(stored) ?? stored;
  };
  const usualSpellings = (stored: string): string[] => {
    const plain = compareAs(stored);
    return [...(rules.respell?.(plain) ?? []), plain].filter((text) => compareAs(text) === plain);
  };
  return { name: name.toLowerCase(), type, store, compareAs, usualSpellings };
}

/**
 * One text for all the spellings of a partition's values: `["1"]` for both `01` and `1` of an integer key. Drop records
 * are named after this text, so a change to it must still find the old records: see former-spelling.ts.
 */
export function identityOf(keys: PartitionKey[], values: string[]): string {
  return JSON.stringify(values.map((value, at) => keys[at]?.compareAs(value) ?? value));
}

export function isInteger(key: PartitionKey): boolean {
  return Object.hasOwn(INTEGER_BITS, key.type);
}

export function isFloat(key: PartitionKey): boolean {
  return Object.hasOwn(FLOAT_BITS, key.type);
}

export function isTime(key: PartitionKey): boolean {
  return key.type === "date" || key.type.startsWith("timestamp");
}

function rulesOfType(type: string): TypeRules {
  const [, base = "", first, second] = /^([a-z]*)(?:\((\d+)(?:,(\d+))?\))?$/.exec(type) ?? [];
  if (Object.hasOwn(INTEGER_BITS, base)) {
    return {
      store: (text) => storeInteger(text, INTEGER_BITS[base] ?? 0),
      respell: (plain) => [plain.padStart(2, "0")],
    };
  }
  if (Object.hasOwn(FLOAT_BITS, base)) {
    return {
      store: (text) => storeFloat(text, FLOAT_BITS[base] ?? 64),
      compareAs: (stored) => String(Number(stored)),
      respell: (plain) => [`${plain}.0`],
    };
  }
  const fitsLength = (text: string): boolean => first === undefined || [...text].length <= Number(first);
  switch (base) {
    case "decimal":
    case "numeric":
      return { store: (text) => storeDecimal(text, Number(first ?? 10), Number(second ?? 0)) };
    case "boolean":
      return { store: (text) => /^(?:true|false)$/i.exec(text)?.[0].toLowerCase() };
    case "date":
      return { store: storeDate, respell: (plain) => [`${plain} 00:00:00`] };
    case "timestamp":
      return {
        store: storeTimestamp,
        compareAs: (stored) => (stored.includes(".") ? stored.replace(/\.?0*$/, "") : stored),
        respell: (plain) => [`${plain}.0`, `${plain}.000`],
      };
    case "char":
      return {
        store: (text) => (fitsLength(unpadded(text)) ? text : undefined),
        compareAs: unpadded,
        respell: (plain) => [plain.padEnd(Math.min(Number(first ?? 0), LONGEST_VALUE))],
      };
    case "varchar":
      return { store: (text) => (fitsLength(text) ? text : undefined) };
    default:
      return { store: (text) => text };
  }
}

function unpadded(text: string): string {
  return text.replace(/(?<! ) +$/, "");
}
