import { counted, firstFew } from "../../core/amounts.js";
import { isoTime } from "../../core/duration.js";
import { quoted } from "../../core/errors.js";
import type { Reason } from "../../core/reason.js";
import { because, reasons } from "../../core/reason.js";
import type { PropertyValues } from "../../table/parameters.js";
import { FORMAT, PERIOD, PURGE, TIMESTAMP } from "../../table/properties.js";
import { TEMPLATE } from "../../table/table.js";

const listed = (properties: PropertyValues): string =>
  Object.entries(properties)
    .map(([name, value]) => `${name}=${value}`)
    .join(" and ");
const either = (rivals: PropertyValues[]): string =>
  rivals.slice(0, 3).map(listed).join(", or ") + (rivals.length > 3 ? ", or others" : "");
const byHand = (properties: PropertyValues): string =>
  `If those dates do show the data's age, set ${listed(properties)} yourself, with ALTER TABLE … SET TBLPROPERTIES.`;

/** A folder that is named key=value, but not as the table's keys are. */
interface Misfit {
  example: string;
  reason: Reason;
}

const unfitting = (misfit: Misfit | undefined): string =>
  misfit
    ? because(`Discovery finds none of the table's folders. At ${misfit.example}:`, misfit.reason).cause
    : "The table's folders are not named key=value, so discovery finds none of them.";

/** What a table needs, or why that is not clear. */
export const needs = reasons({
  needsTemplate: ({ properties, add, misfit }: { properties: PropertyValues; add: number; misfit?: Misfit }) => ({
    cause: `${unfitting(misfit)} With a template, discovery would ${add > 0 ? `add ${counted(add, "partition")}` : "recognise the folders, and add new ones"}.`,
    remedy: `Set ${listed(properties)}.`,
  }),
  unclearTemplate: ({ rivals, misfit }: { rivals: PropertyValues[]; misfit?: Misfit }) => ({
    cause: `${unfitting(misfit)} Nothing shows which folder is which key.`,
    remedy: `Choose ${either(rivals)}.`,
  }),
  nestedTooDeep: ({ root, nest }: { root: string; nest: string }) => ({
    cause: `The table's folders lie too deep for discovery, as after a copy into the wrong folder: they are under ${nest}`,
    remedy: `Move the folders up to ${root} or, if they belong where they are, make that place the table's location.`,
  }),
  unknownLayout: () => ({
    cause: "None of the table's folders fits its partition keys, and no template was found that fits them.",
    remedy: `Check the table's location, or set ${TEMPLATE}: docs/reference/layouts.md has recipes.`,
  }),
  unclearTimestamp: (rivals: PropertyValues[]) => ({
    cause: "The table's values can be read as dates in more than one way.",
    remedy: `Before you give the table a period, choose ${either(rivals)}.`,
  }),
  datesAreNoAge: ({ properties, key }: { properties: PropertyValues; key: string }) => ({
    cause: `By its name, ${key} is a date of the things that the rows describe, and does not show the age of the data.`,
    remedy: byHand(properties),
  }),
  datesMayLastLonger: ({ key, unit }: { key: string; unit: string }) => ({
    cause: `The dates in ${key} are whole ${unit.toLowerCase()} apart, so each may stand for more than its day.`,
    remedy:
      `Set projection.${key}.interval.unit to ${unit}, or to DAYS if each date is one day's data, and repeat this ` +
      "command.",
  }),
  datesMayMislead: ({ properties, sign }: { properties: PropertyValues; sign: string }) => ({
    cause:
      sign === "fiscal"
        ? "By the keys' names, the years are not calendar years, so the values may be read as earlier than they are."
        : "The table's values " +
          `${sign === "steps" ? "are further apart than their format suggests" : `look like whole ${sign.toLowerCase()}`}, ` +
          "so each may stand for a longer time than it is read as.",
    remedy:
      `If each value does mean only that time, set ${listed(properties) || `${PERIOD} and ${PURGE}`} yourself. If ` +
      "not, set a timestamp, format or projection interval that gives each value its whole span.",
  }),
  filesDisagree: ({ keys, example }: { keys: string[]; example?: { path: string; lastWrite: number } }) => ({
    cause: example
      ? `The files' times do not agree with the dates in ${keys.join(", ")}: ${example.path} was last written at ${isoTime(example.lastWrite)}. Those dates may not show the age of the data.`
      : `No files show that the dates in ${keys.join(", ")} show the age of the data.`,
    remedy:
      `If the dates are right, as after a copy, set ${TIMESTAMP}, ${PERIOD} and ${PURGE} yourself, with ALTER ` +
      "TABLE … SET TBLPROPERTIES.",
  }),
  coarseTimestamp: ({ key, days }: { key: string; days: number }) => ({
    cause: `The table's timestamp leaves out ${key}, so data stays up to ${counted(days, "day")} longer than the period.`,
    remedy: `To expire each folder in its turn, put \${${key}} in ${TIMESTAMP}, and set ${FORMAT} to match.`,
  }),
  needsTimestamp: (properties: PropertyValues) => ({
    cause: "The table's values are dates, but its period counts from when each partition was registered.",
    remedy: `Set ${listed(properties)}.`,
  }),
});

/** Why adopt leaves a table, or a part of what was asked. */
export const why = reasons({
  optedOut: (name: string) => ({
    cause: `The table has ${name} set to something other than true.`,
    remedy: "Remove that property, or set it to true.",
  }),
  wouldStartPurging: () => ({
    cause: `The table already has a period and ${PURGE}=true, so opting it in would delete data.`,
    remedy: "If that is intended, pass --purge. If not, set that property to false.",
  }),
  alreadyPurges: (withheld: string[]) => ({
    cause:
      `The table already has ${PURGE}=true, so data that expires would be deleted. The table is not given ` +
      `${withheld.join(" or ")}.`,
    remedy: "If that is intended, pass --purge. If not, set that property to false.",
  }),
  guessWithheld: ({ withheld, doubt }: { withheld: string[]; doubt: Reason }) =>
    because(`The table is not given ${withheld.join(" or ")}.`, doubt),
  agesByCreation: () => ({
    cause: "The table has no timestamp, so its period counts from when each partition was registered.",
    remedy: `If its values are dates, set ${TIMESTAMP}.`,
  }),
  noDatesToPurgeBy: (table: string) => ({
    cause:
      `The table is not given ${PURGE}=true. Its partitions have no dates, so each would be deleted one period ` +
      "after it was registered, even if it is still in use.",
    remedy: `If that is intended, repeat this command with ${table} alone in place of the pattern.`,
  }),
  tooFewDatesToPurgeBy: (date: string) => ({
    cause:
      `The table is not given ${PURGE}=true. Some of its values are dates, such as ${quoted(date)}, but no format ` +
      "fits enough of them. So each partition's age would count from its registration.",
    remedy: `Set ${TIMESTAMP} and ${FORMAT} yourself, and repeat this command.`,
  }),
  outsidePurgeLocations: (root: string) => ({
    cause:
      `The table's data is deleted only if the deployment's PURGE_LOCATIONS includes ${root}. The setting that ` +
      "this command sees does not.",
    remedy: "Check that setting in the deployment.",
  }),
  newBareValues: ({ key, values }: { key: string; values: string[] }) => ({
    cause: `These folder names would become new values of ${key}: ${firstFew(values.map(quoted), 50)}.`,
    remedy: "If one of those folders is not the table's data, move it out of the table first.",
  }),
  firstRunRefused: (refusal: Reason) => because("A guard would stop that run.", refusal),
  heldForNow: (hold: Reason) => because("More would be dropped once a hold ends.", hold),
  retentionByRule: (rule: string) => ({
    cause: `The policy's rule ${quoted(rule)} gives this table its period and says whether it purges, so neither is set on the table.`,
    remedy: "To change them, change the policy.",
  }),
  changedMeanwhile: () => ({
    cause: "The table's properties, keys or location changed after the preview, so the table was not changed.",
    remedy: "Run adopt again.",
  }),
  noMatch: ({ pattern, region }: { pattern: string; region?: string }) => ({
    cause: `No table matches ${quoted(pattern)} in ${region || "the profile's region"}.`,
    remedy: "Check the pattern, --region and TABLEKEEPER_DATABASE_PATTERN.",
  }),
});
