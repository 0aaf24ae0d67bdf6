/** The wording of each reason that comes from a table's definition, its properties, its values or its folders. */

import { describeDuration } from "../core/duration.js";
import { quoted } from "../core/errors.js";
import { because, type Reason, reasons, textOf, type Wording } from "../core/reason.js";
import { editsBetween, nearest } from "../core/typed-text.js";
import { foldersProperty } from "./parameters.js";

const FORMAT = "tablekeeper.retention.format";
const NEVER_EXPIRES = "so the partition never expires.";
const stray = (cause: string, remedy = "Rename or move the folder."): Wording => ({ cause, remedy });

/** What someone who typed a period that is too short may have meant, and how to write that. */
function likelyMeant(typed: string): string {
  const count = Number.parseInt(typed, 10);
  return /\d\s*m$/i.test(typed) ? `${count} months, write ${count * 31}d` : `${count} days, write ${count}d`;
}

function ifValueGoesOn(key: string): string {
  return (
    `If the values of ${key} contain slashes, make the key an enum that lists them, or set ${foldersProperty(key)} ` +
    "to the number of folders in each value."
  );
}

export const why = reasons({
  lacksKey: ({ missing, keys }: { missing: string; keys: string[] }) => ({
    cause: `The table has no partition key ${quoted(missing)}, so its partitions do not show which rows have that value. Its keys are ${keys.join(", ")}.`,
    remedy: keys.some((key) => editsBetween(key, missing.toLowerCase()) <= 2)
      ? `Did you mean ${nearest(missing, keys)}?`
      : "If the table has no such rows, leave it out of the pattern with !. Otherwise delete the rows with a query engine.",
  }),
  symlinkTable: () => ({
    cause: "The table's partitions contain only lists of files, and its rows lie wherever those lists point.",
    remedy: "Erase the rows in the table that owns the files, and leave this table out of the pattern with !.",
  }),
  finerThanPartitions: ({ key, value }: { key: string; value: string }) => ({
    cause: `${quoted(value)} names only a part of a partition of ${key}, and an erasure takes whole partitions.`,
    remedy: "Give the value as the catalog has it.",
  }),
  lookalikeValues: (texts: string[]) => ({
    cause: `The table also has ${texts.join(" and ")}. That value differs only by case or blanks, so it does not match.`,
    remedy: "If it means the same, repeat the request with that spelling.",
  }),
  misspelledProperty: ({ name, meant }: { name: string; meant: string }) => ({
    cause: `The property ${quoted(name)} does nothing.`,
    remedy: `Did you mean ${meant}?`,
  }),
  noLocation: () => ({ cause: "The table has no location in S3.", remedy: "Set the table's location." }),
  // Tables that are not ours to manage.
  resourceLink: () => ({
    cause: "The table is a resource link.",
    remedy: "Manage the table in the catalog that owns it.",
  }),
  federatedTable: () => ({
    cause: "The table is a federated table.",
    remedy: "Manage it in the metastore that owns it.",
  }),
  view: () => ({ cause: "The table is a view, which has no files.", remedy: "Name the table that the view reads." }),
  governedTable: () => ({ cause: "The table is a governed table.", remedy: "Lake Formation manages its files." }),
  notInS3: () => ({
    cause: "The table's location is not in S3.",
    remedy: "Only s3://, s3a:// and s3n:// locations are supported.",
  }),
  directoryBucket: () => ({
    cause: "The table is in a directory bucket, which does not list its objects in order.",
    remedy: "Use a general purpose bucket.",
  }),
  tableFormat: (format: string) => ({
    cause: `The table is in ${format} format, which tracks its own partitions.`,
    remedy: `Use ${format}'s own maintenance.`,
  }),
  hudiTable: (payload: Record<string, unknown>) => ({
    cause:
      "The table is in Hudi format, which tracks its own files, so tablekeeper does not drop or purge its partitions.",
    remedy: "Use Hudi's own maintenance. To register its partitions for Athena,",
    invoke: { job: "discover", payload },
  }),
  storageHandler: (handler: string) => ({
    cause: `The table's storage_handler, ${handler}, manages its data.`,
    remedy: "Use that system's own maintenance.",
  }),
  unpartitioned: () => ({ cause: "The table has no partition keys, so there is nothing to manage." }),

  // Properties.
  badProperty: ({ name, error }: { name: string; error: Error }) => ({ cause: `${name}: ${error.message}` }),
  ignoredProperty: ({ name, error }: { name: string; error: Error }) => ({
    cause: `${name} is ignored: ${error.message}`,
  }),
  unknownProperty: ({ name, meant }: { name: string; meant?: string }) => ({
    cause: `${quoted(name)} is not a known property.`,
    remedy: `Did you mean ${meant}?`,
  }),
  deletionBlocked: (problem: Reason) => ({
    cause: textOf(problem),
    remedy: "Until that is corrected, nothing is dropped or deleted in this table.",
  }),
  shortPeriod: ({ name, typed, ms }: { name: string; typed: string; ms: number }) => ({
    cause: `${name} is ${quoted(typed)}, which means ${describeDuration(ms)}: bare digits are seconds and m is minutes.`,
    remedy: `For ${likelyMeant(typed)}.`,
  }),
  ambiguousPeriod: ({ name, typed, ms }: { name: string; typed: string; ms: number }) => {
    const spelled = `${Number.parseInt(typed, 10)}${/m$/i.test(typed) ? "min" : "s"}`;
    return {
      cause: `${name} is ${quoted(typed)}, which means ${describeDuration(ms)}: bare digits are seconds and m is minutes. Partitions expire, but no data is deleted until the unit is spelled out.`,
      remedy: `If that is meant, write ${spelled}. For ${likelyMeant(typed)}.`,
    };
  },
  blankInEnum: ({ name, value }: { name: string; value: string }) => ({
    cause: `${name} has ${quoted(value)}, whose blank is part of the value, here as for Athena.`,
    remedy: "Remove the blanks around the values.",
  }),
  athenaIgnoresExpiry: ({ key, days }: { key?: string; days: number }) => ({
    cause:
      "The table has projection.enabled=true, so Athena ignores the catalog and goes on reading expired " +
      "partitions until their data is deleted. Queries that still need those partitions will not fail before " +
      "then.",
    remedy: key
      ? `To hide expired partitions from Athena too, set projection.${key}.range to NOW-${days}DAYS,NOW.`
      : "To hide expired partitions from Athena too, narrow the projection's ranges or values.",
  }),
  weekYearInFormat: (name: string) => ({
    cause: `${name} has YYYY, the year of a week, so around New Year Athena looks in the wrong year's folders.`,
    remedy: "Write yyyy. Tablekeeper already reads the format that way.",
  }),

  // Values that may not be the table's own.
  outsideIntegers: ({ key, value }: { key: string; value: string }) => ({
    cause:
      `${quoted(value)} is not an integer, although projection.${key}.type says so. The partition's data may ` +
      "belong to another table.",
    remedy: "If the data is this table's, change that type to injected.",
  }),
  outsideEnum: ({ key, value }: { key: string; value: string }) => ({
    cause: `${quoted(value)} is not in projection.${key}.values, so the partition's data may belong to another table.`,
    remedy: "If the data is this table's, add the value to that list, with no blanks around it.",
  }),
  nestedValue: ({ key, value }: { key: string; value: string }) => ({
    cause:
      `The folder of ${quoted(value)} contains the folders of longer values in projection.${key}.values. They ` +
      `count as part of the partition ${quoted(value)}, which is never purged.`,
    remedy:
      `If ${quoted(value)} has no files of its own, take it off that list. Otherwise move its files to a value ` +
      "that no other value starts with.",
  }),

  // Values that name no time.
  undated: ({ text, hasFormat, formats }: { text: string; hasFormat: boolean; formats: string[] }) => ({
    cause: `${text} ${hasFormat ? `does not fit ${FORMAT}` : "cannot be read as a time with certainty"}, ${NEVER_EXPIRES}`,
    remedy:
      formats.length > 0
        ? `Set ${FORMAT} to ${formats.join(" or ")}${formats.length > 1 ? ", whichever is meant" : ""}.`
        : `If the value is a time, set ${FORMAT} to its format. If not, check tablekeeper.retention.timestamp.`,
  }),
  undatedByOrder: ({ key, readAs }: { key: string; readAs: string }) => ({
    cause: `The timestamp has \${${key}} where a date has its ${readAs}, ${NEVER_EXPIRES}`,
    remedy: "In tablekeeper.retention.timestamp, give year, month, day and so on in that order, and leave none out.",
  }),
  undatedByFormat: (text: string) => ({
    cause: `The catalog stores ${text}, which does not fit ${FORMAT}, ${NEVER_EXPIRES}`,
    remedy: "Remove that property: such values are read without it.",
  }),
  undatedDefault: () => ({
    cause: "This is the default partition, for rows with no value, so it has no age and never expires.",
  }),
  undatedByProjection: (problem: Reason) => ({
    ...because("The partition's values cannot be read back as dates, so it never expires.", problem),
    remedy: `Or set ${FORMAT} to the format of the whole timestamp.`,
  }),
  undatedByInterval: (problem: Reason) =>
    because("The partition's span of time is not known, so it never expires.", problem),

  // What Athena learns from a query, and no listing shows.
  bucketsUnknown: ({ key, known }: { key: string; known?: string }) => ({
    cause:
      `Nothing lists the buckets that \${${key}} stands for in storage.location.template, so ` +
      `${known ? `only the table's location, ${known},` : "no bucket"} is searched.`,
    remedy: `Set projection.${key}.type to enum, and list at most 1,000 values in projection.${key}.values.`,
  }),
  noBucketName: (root: string) => ({
    cause: `With a projected value filled in, the template starts ${quoted(root)}, and no bucket can have that name.`,
    remedy: "Correct the template or the values, which take only commas between them.",
  }),
  endUnknown: (key: string) => ({
    cause: `Nothing shows where \${${key}} ends.`,
    remedy: `Put text after it, or set projection.${key}.type to date with a .format, integer with .digits, or enum with .values.`,
  }),
  filesBelowInjected: ({ key, location }: { key: string; location: string }) => ({
    cause: `The partition at ${location} has files in subfolders, and nothing shows whether those are part of \${${key}}.`,
    remedy: `${ifValueGoesOn(key)} If not, set that property to 1.`,
  }),

  // Layouts that do not fit the data.
  noFolderFits: ({ location, reason }: { location: string; reason: Reason }) =>
    because(`No folder is a partition of this table. At ${location}:`, reason),
  templateFitsNoFolder: ({ location, reason }: { location: string; reason: Reason }) => ({
    ...because(`The template fits no folder. At ${location}:`, reason),
    remedy: "Correct storage.location.template so that it spells the folders as they are, case included.",
  }),
  templateFitsNothing: (root: string) => ({
    cause: `The template fits no folder: there is no data under ${root}, where it starts.`,
    remedy: "If the table has data, correct storage.location.template.",
  }),
  askedOutsideFormat: ({ text, key }: { text: string; key: string }) => ({
    cause: `${quoted(text)} does not fit projection.${key}.format.`,
    remedy: "Give the whole value, as the folders spell it.",
  }),
  templateDisagrees: (found: { location: string; root: string; payload: Record<string, unknown> }) => ({
    cause:
      `The table's location and template disagree: the table is at ${found.location}, but its partitions are ` +
      `looked for under ${found.root}, where storage.location.template starts.`,
    remedy:
      "If the template is right, set the location to match. If the table has moved, start the template with the new location, and",
    invoke: { job: "discover", payload: found.payload },
  }),
  partitionAboveOthers: (found: { values: string[]; location: string; payload: Record<string, unknown> }) => ({
    cause: `The partition ${JSON.stringify(found.values)} is at ${found.location}, above or at the folders of the real partitions, so queries may miss their rows or read them twice.`,
    remedy: "To drop the partition and keep the files,",
    invoke: { job: "discover", payload: found.payload },
  }),

  // Keys that belong to no partition.
  strayBareFolder: (key: string) =>
    stray(
      `Folders here must be named ${key}=….`,
      "Rename or move the folder. If the table's folders are not key=value, set storage.location.template: " +
        "docs/reference/layouts.md has recipes.",
    ),
  strayKeyName: ({ found, key }: { found: string; key: string }) =>
    stray(
      `The folder's key is ${quoted(found)}, but the table's is ${quoted(key)}.`,
      "Give the table's partition key the folders' name, or rename the folders.",
    ),
  strayKeyOrder: ({ found, key }: { found: string; key: string }) =>
    stray(
      `The folder's key is ${quoted(found)}, but at this depth the table's is ${quoted(key)}.`,
      "Give the table exactly the folders' keys, in their order, or move the folder.",
    ),
  strayNamedValue: ({ found, key }: { found: string; key: string }) =>
    stray(
      `The folder is named ${found}=…, but the template has only the value.`,
      `In storage.location.template, write ${found}=\${${key}}.`,
    ),
  strayInteger: ({ text, key }: { text: string; key: string }) =>
    stray(
      `${quoted(text)} is not an integer, which projection.${key}.type asks for.`,
      "Rename or move the folder, or correct the type.",
    ),
  strayFolder: (pattern: string) =>
    stray(`Folders here must be named ${pattern}.`, "Rename or move the folder, if queries should read it."),
  strayFile: (pattern: string) =>
    stray("This file is in no partition.", `Move the file under a folder named ${pattern}.`),
  strayFormat: ({ text, key }: { text: string; key: string }) =>
    stray(
      `${quoted(text)} does not fit projection.${key}.format.`,
      "Rename or move the folder, or correct the format.",
    ),
  strayValue: ({ text, key, type }: { text: string; key: string; type: string }) =>
    stray(`${quoted(text)} is not a valid value for ${key} (${type}), and would break queries.`),
  strayTwoValues: (key: string) => stray(`The path gives ${key} two different values.`),
});

/**
 * Adds a remedy for a stray folder that follows an injected value, and may be part of that value. The reason's `code`
 * stays the same.
 */
export function afterInjected(key: string, reason: Reason): Reason {
  const wording = (): Wording => {
    const { cause, remedy } = reason.wording();
    return { cause, remedy: `${remedy} ${ifValueGoesOn(key)}` };
  };
  return { ...reason, wording };
}
