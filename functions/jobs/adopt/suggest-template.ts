/**
 * Suggests a `storage.location.template` for a table whose folders fit no partition. For example, the folder
 * `eu/2026-12-01/` and the keys `region` and `dt` give a template that ends in `${region}/${dt}/`.
 */

import type { Prefix } from "../../core/prefix.js";
import type { Registered } from "../../partitions/registered.js";
import { DEFAULT_PARTITION } from "../../table/hive-escape.js";
import { PLACE, placeNamed, soundsDated } from "../../table/key-names.js";
import type { Layout } from "../../table/layout.js";
import type { PropertyValues } from "../../table/parameters.js";
import { parameter } from "../../table/parameters.js";
import type { PartitionKey } from "../../table/partition-key.js";
import type { Table } from "../../table/table.js";
import { TEMPLATE, withProperties } from "../../table/table.js";
import { LEAST_FIT, type Suggestion, soleOf } from "./suggestion.js";

/** What nearly all the folders at one depth have in common. */
interface Level {
  /** The folders' name, if they all have the same. */
  fixed?: string;
  /** What comes before the value, such as `date=`. */
  lead: string;
  values: string[];
}

/** Part of a template, and the keys that it has used. */
interface Draft {
  text: string;
  used: PartitionKey[];
  formats: PropertyValues;
}

/** With more keys than this, the keys are tried only in their declared order. */
const MOST_KEYS = 6;
/** A search with more drafts than this gives no answer, since an untried draft might fit too. */
const MOST_DRAFTS = 2000;
const DATE_LETTERS = ["yyyy", "MM", "dd", "HH"];

/**
 * Suggests the template under which `folders`, which fit no partition now, become the table's partitions. Every way to
 * assign the keys to the folders is drafted, and each draft is tried on the real folders.
 */
export function suggestTemplate(table: Table, root: Prefix, folders: string[], registered: Registered): Suggestion {
  const { keys } = table;
  if (root.uri.includes("${")) return {};
  const sample = folders.filter((_, at) => at % Math.ceil(folders.length / 200) === 0);
  const levels = levelsOf(sample);
  const known = [...registered].flatMap(({ directory, identity }) =>
    directory && root.strictlyContains(directory) ? [{ directory, identity }] : [],
  );
  const parameters = table.definition.Parameters ?? {};
  const fittingAmong = (drafts: Iterable<Draft>): PropertyValues[] => {
    const fitting: PropertyValues[] = [];
    let count = 0;
    for (const draft of drafts) {
      if (++count > MOST_DRAFTS) return [];
      const unset = Object.entries(draft.formats).filter(([name]) => parameter(parameters, name) === undefined);
      const properties = { [TEMPLATE]: draft.text, ...Object.fromEntries(unset) };
      const { layout } = withProperties(table, properties);
      if (!layout) continue;
      const isHome = ({ directory, identity }: (typeof known)[number]): boolean =>
        layout.root.contains(directory) && layout.isHome(layout.root.relative(directory), identity);
      if (known.filter(isHome).length < known.length * LEAST_FIT) continue;
      if ([sample, folders].every((some) => fits(layout, root, some))) fitting.push(properties);
    }
    return fitting;
  };
  // Registered partitions show which folder is which key. Without any, the keys' names, types and order have to show
  // it.
  const drafts = (isInKeyOrder: boolean): Iterable<Draft> =>
    draftsOf(levels, keys, { text: root.uri, used: [], formats: {} }, { hasEvidence: known.length > 0, isInKeyOrder });
  const inKeyOrder = fittingAmong(drafts(true));
  return soleOf(inKeyOrder.length > 0 || keys.length > MOST_KEYS ? inKeyOrder : fittingAmong(drafts(false)));
}

function levelsOf(folders: string[]): Level[] {
  const paths = folders.map((folder) => folder.split("/").slice(0, -1));
  const depth = Number(commonest(paths.map(({ length }) => String(length))).value);
  const deepEnough = paths.filter(({ length }) => length >= depth);
  return Array.from({ length: depth }, (_, at) => {
    const names = deepEnough.map((path) => path[at] ?? "");
    const [name, start] = [
      commonest(names),
      commonest(names.map((it) => /^(?:[^=]*=|[a-z_-]*[_-](?=\d{4}))?/i.exec(it)?.[0] ?? "")),
    ];
    const lead = start.share >= LEAST_FIT ? start.value : "";
    const values = names.filter((it) => it.startsWith(lead)).map((it) => it.slice(lead.length));
    return { fixed: name.share === 1 ? name.value : undefined, lead, values };
  });
}

function commonest(texts: string[]): { value: string; share: number } {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  const [value = "", count = 0] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [];
  return { value, share: count / texts.length };
}

/**
 * Every way to complete `draft` over the remaining `levels` so that each key is used once. `hasEvidence` says that
 * registered partitions will test the drafts, so unlikely drafts are given too.
 */
function* draftsOf(
  levels: Level[],
  keys: PartitionKey[],
  draft: Draft,
  terms: { hasEvidence: boolean; isInKeyOrder: boolean },
): Generator<Draft> {
  const { hasEvidence, isInKeyOrder } = terms;
  const [level] = levels;
  const left = keys.filter((key) => !draft.used.includes(key));
  if (!level) {
    if (left.length === 0) yield draft;
    return;
  }
  const next = (text: string, used: PartitionKey[], depth = 1, formats = {}): Generator<Draft> => {
    const longer = {
      text: `${draft.text}${text}/`,
      used: [...draft.used, ...used],
      formats: { ...draft.formats, ...formats },
    };
    return draftsOf(levels.slice(depth), keys, longer, terms);
  };
  const slot = ({ name }: PartitionKey): string => `\${${name}}`;
  // A folder that is a number or a date is a value, even if there is only one so far.
  if (level.fixed !== undefined && (hasEvidence || !/^[\d.-]+$/.test(level.values[0] ?? "")))
    yield* next(level.fixed, []);
  const named = keys.find(({ name }) => level.lead.toLowerCase() === `${name}=`);
  for (const key of (isInKeyOrder ? left.slice(0, 1) : left).filter((it) => (named ?? it) === it)) {
    // Nobody writes the month above the year, or the day above the month.
    const isInOrder = !left.some((other) => placeNamed(other) >= 0 && placeNamed(other) < placeNamed(key));
    if (hasEvidence || named || (isInOrder && isLikely(key, level, left))) yield* next(level.lead + slot(key), [key]);
    if (!soundsDated(key) || placeNamed(key) === PLACE.year) continue;
    // One date over several folders, as Firehose writes it.
    for (let depth = 2; depth <= DATE_LETTERS.length && depth <= levels.length; depth++) {
      const isDate = levels
        .slice(0, depth)
        .every(({ lead, values }, unit) => (unit === 0 || !lead) && mostly(values, (it) => fitsUnit(unit, it)));
      const format = {
        [`projection.${key.name}.type`]: "date",
        [`projection.${key.name}.format`]: DATE_LETTERS.slice(0, depth).join("/"),
      };
      if (isDate && (depth > 2 || placeNamed(key) === 1)) yield* next(level.lead + slot(key), [key], depth, format);
    }
  }
  // Several keys in one folder, as in 2026-12-01 for year, month and day.
  const [shape = "", mark] = /^\d{4}([-_.])\d\d(?:\1\d\d){0,2}$/.exec(level.values[0] ?? "") ?? [];
  const parts = shape.split(mark ?? "-").map((_, unit) => left.find((key) => placeNamed(key) === unit));
  if (mark && parts.every((key) => key !== undefined)) yield* next(level.lead + parts.map(slot).join(mark), parts);
}

/** The least and the most that a year, a month, a day and an hour can be. */
const RANGES = [
  [1970, 2100],
  [1, 12],
  [1, 31],
  [0, 23],
];

function fitsUnit(place: number, value: string): boolean {
  const [least = 0, most = -1] = RANGES[place] ?? [];
  return /^\d{1,4}$/.test(value) && Number(value) >= least && Number(value) <= most;
}

function mostly(values: string[], test: (value: string) => boolean): boolean {
  return values.filter(test).length >= values.length * LEAST_FIT;
}

const looksDated = (value: string): boolean => /^(?:\d{4}\D\w|\d{6}|\d\d?\D\d\d?\D\d{4})/.test(value);

/** Whether the folder names at one depth are likely values for a key with this name. */
function isLikely(key: PartitionKey, { values }: Level, left: PartitionKey[]): boolean {
  if (soundsDated(key)) return mostly(values, (value) => isLikelyTime(key, value));
  return !(mostly(values, looksDated) && left.some((other) => soundsDated(other) && placeNamed(other) !== PLACE.hour));
}

function isLikelyTime(key: PartitionKey, value: string): boolean {
  return (
    value === DEFAULT_PARTITION ||
    fitsUnit(placeNamed(key), value) ||
    (placeNamed(key) !== PLACE.year && looksDated(value))
  );
}

/**
 * Whether nearly all the folders become partitions, and none gets an odd value. A text key takes any folder's name, so
 * a template that would register `backup/` as a day has to be rejected here.
 */
function fits(layout: Layout, root: Prefix, folders: string[]): boolean {
  let partitions = 0;
  for (const folder of folders) {
    const directory = root.child(folder);
    const placed = layout.root.contains(directory) ? layout.classify(layout.root.relative(directory)) : undefined;
    if (placed?.kind !== "partition") continue;
    const isOdd = (key: PartitionKey, at: number): boolean => {
      const value = placed.values[at] ?? "";
      return value.includes("=") || (soundsDated(key) && !isLikelyTime(key, value));
    };
    if (layout.keys.some(isOdd)) return false;
    partitions++;
  }
  return partitions > 0 && partitions >= folders.length * LEAST_FIT;
}
