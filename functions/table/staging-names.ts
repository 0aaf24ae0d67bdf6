/** Recognises the names of the directories in which query engines stage files before they commit them. */
import { InputError, quoted } from "../core/errors.js";
import { readListOrNone } from "../core/typed-text.js";
import { DEFAULT_PARTITION } from "./hive-escape.js";
import { isHiddenName, type Layout } from "./layout.js";

/** What Hive, Spark, Hadoop's committers and EMRFS leave behind. A final `*` matches any text. */
export const STAGING_NAMES = [".hive-staging_*", ".spark-staging-*", "_temporary", "__magic*", ".emrfs_staging_*"];

/**
 * The starts of hidden names, in lower case, under which table formats and engines keep data that must never be
 * deleted.
 */
export const LASTING_NAMES = [
  ...["_delta_log", "_delta_index", "_change_data", "_symlink_format_manifest"], // Delta
  ...[".hoodie"], // Hudi
  ...["_spark_metadata", "_checkpoint", "_schemas"], // streaming jobs
  ...["_metadata", "_common_metadata", "_orc_acid_version"], // Parquet and ORC
  ...["_versions", "_transactions", "_indices", "_deletions"], // Lance
  ...["__hive_default_partition__", "__default_partition__"], // rows with no value, in Hive and in Paimon
];

const WELL_FORMED = /^[_.]+[a-z][\w.-]*\*?$/i;
const LOOKS_LIKE_STAGING = /[_.-](?:staging|tmp|temp|temporary|scratch)(?![a-z])/i;
/** Matches the start of the part of a name that differs from job to job: a UUID, a number or an unusual character. */
const JOB_ID = /[\da-f]{8}-[\da-f]{4}-|[^a-z_.-]/i;

/** Reads the setting that adds names to the built-in ones. */
export function readStagingNames(text: string): string[] {
  const names = readListOrNone(text);
  for (const name of names) {
    if (!WELL_FORMED.test(name)) {
      throw new InputError(
        `${quoted(name)} is not a staging name. Start with _ or a dot and then a word, and put * only at the ` +
          "end, as in .staging_*.",
      );
    }
    const lasting = lastingNameUnder(name);
    if (lasting) {
      throw new InputError(`${quoted(name)} could match ${lasting}, which tables need. Name only staging directories.`);
    }
  }
  return names;
}

function lastingNameUnder(pattern: string): string | undefined {
  const lower = pattern.toLowerCase();
  return LASTING_NAMES.find((lasting) => lower.startsWith(lasting) || matches(lower, lasting));
}

function matches(pattern: string, name: string): boolean {
  return pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
}

export function isStagingName(name: string, moreNames: string[]): boolean {
  return [...STAGING_NAMES, ...moreNames].some((pattern) => matches(pattern, name));
}

/**
 * For an unlisted name that looks like a staging directory's: the pattern to add to the setting to have such folders
 * removed.
 */
export function suggestedPattern(name: string): string | undefined {
  const id = name.search(JOB_ID);
  const pattern = id < 0 ? name : `${name.slice(0, id)}*`;
  // If the pattern has lost a word such as `tmp`, it would also match folders that do not look like staging at all.
  return LOOKS_LIKE_STAGING.test(pattern) && WELL_FORMED.test(pattern) && !lastingNameUnder(pattern)
    ? pattern
    : undefined;
}

/**
 * The first hidden folder on the way to a key. The key and the returned paths are relative to the table's root. Only
 * the first hidden folder can be a staging directory, so nothing inside `_delta_log` or `.hoodie` counts.
 */
export function firstHiddenFolder(
  layout: Layout,
  key: string,
): { parent: string; path: string; name: string } | undefined {
  for (let at = 0, end = key.indexOf("/"); end >= 0; at = end + 1, end = key.indexOf("/", at)) {
    const [name, path] = [key.slice(at, end), key.slice(0, end + 1)];
    // A partition's folder is data, even if its key is named like `__magic_id` or its template ends in `_staged`.
    if (!isHiddenName(name) || name.includes("=") || name === DEFAULT_PARTITION || isInLayout(layout, path)) continue;
    return { parent: key.slice(0, at), path, name };
  }
  return undefined;
}

/**
 * Whether a folder is the root, a partition's folder, or a folder between the two. Engines stage only in those folders.
 */
export function isInLayout(layout: Layout, folder: string): boolean {
  const { kind, path } = layout.classify(folder);
  return path === folder && (kind === "inner" || kind === "partition");
}
