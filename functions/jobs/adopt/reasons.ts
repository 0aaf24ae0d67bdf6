import { counted } from "../../core/amounts.js";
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
  `If those dates do tell the data's age, set ${listed(properties)} yourself, with ALTER TABLE … SET TBLPROPERTIES.`;

/** A folder that is named key=value, but not as the table's keys are. */
interface Misfit {
  example: string;
  reason: Reason;
}

const unfitting = (misfit: Misfit | undefined): string =>
  misfit
    ? because(`Discovery finds none of its folders. At ${misfit.example}:`, misfit.reason).cause
    : "Its folders are not named key=value, so discovery finds none.";

/** What a table needs, or why that is not clear. */
export const needs = reasons({
  needsTemplate: ({ properties, add, misfit }: { properties: PropertyValues; add: number; misfit?: Misfit }) => ({
    cause: `${unfitting(misfit)} With a template it would ${add > 0 ? `add ${counted(add, "partition")}` : "know them, and add those that come later"}.`,
    remedy: `Set ${listed(properties)}.`,
  }),
  unclearTemplate: ({ rivals, misfit }: { rivals: PropertyValues[]; misfit?: Misfit }) => ({
    cause: `${unfitting(misfit)} Nothing shows which folder is which key.`,
    remedy: `Choose ${either(rivals)}.`,
  }),
  nestedTooDeep: ({ root, nest }: { root: string; nest: string }) => ({
    cause: `Its folders lie too deep for discovery, as after a copy into the wrong folder: they are under ${nest}`,
    remedy: `Move them up to ${root} or, if they belong where they are, make that the table's location.`,
  }),
  unknownLayout: () => ({
    cause: "None of its folders fits its partition keys, and no template was found that fits them.",
    remedy: `Check its location, or set ${TEMPLATE}: docs/reference/layouts.md has recipes.`,
  }),
  unclearTimestamp: (rivals: PropertyValues[]) => ({
    cause: "Its values can be read as dates in more than one way.",
    remedy: `Before giving it a period, choose ${either(rivals)}.`,
  }),
  datesAreNoAge: ({ properties, key }: { properties: PropertyValues; key: string }) => ({
    cause: `By its name, ${key} dates what the rows describe, and not the data itself.`,
    remedy: byHand(properties),
  }),
  datesMayLastLonger: ({ key, unit }: { key: string; unit: string }) => ({
    cause: `The dates in ${key} are whole ${unit.toLowerCase()} apart, so each may stand for more than its day.`,
    remedy: `Set projection.${key}.interval.unit to ${unit}, or to DAYS if each is one day's data, and repeat this.`,
  }),
  datesMayMislead: ({ properties, sign }: { properties: PropertyValues; sign: string }) => ({
    cause:
      sign === "fiscal"
        ? "By its keys' names, its years are not the calendar's, so its values may read as earlier than they are."
        : `Its values ${sign === "steps" ? "are further apart than each reads as lasting" : `look like whole ${sign.toLowerCase()}`}, so each may stand for more than it reads as.`,
    remedy: `If they do mean what they read as, set ${listed(properties) || `${PERIOD} and ${PURGE}`} yourself. If not, set a timestamp, format or projection interval that gives each its whole span.`,
  }),
  filesDisagree: ({ keys, example }: { keys: string[]; example?: { path: string; lastWrite: number } }) => ({
    cause: example
      ? `The files' times do not agree with the dates in ${keys.join(", ")}: ${example.path} was last written at ${isoTime(example.lastWrite)}. Those dates may not tell the age of the data.`
      : `No files show that the dates in ${keys.join(", ")} tell the age of the data.`,
    remedy: `If they do, as after a copy, set ${TIMESTAMP}, ${PERIOD} and ${PURGE} yourself, with ALTER TABLE … SET TBLPROPERTIES.`,
  }),
  coarseTimestamp: ({ key, days }: { key: string; days: number }) => ({
    cause: `Its timestamp is coarser than its folders: it leaves out ${key}, so data stays up to ${counted(days, "day")} longer than the period.`,
    remedy: `To expire each folder in its turn, put \${${key}} in ${TIMESTAMP}, and set ${FORMAT} to match.`,
  }),
  needsTimestamp: (properties: PropertyValues) => ({
    cause: "Its values are dates, but its period counts from when each partition was registered.",
    remedy: `Set ${listed(properties)}.`,
  }),
});

/** Why adopt leaves a table, or a part of what was asked. */
export const why = reasons({
  optedOut: (name: string) => ({
    cause: `Someone has set ${name} to other than true.`,
    remedy: "Remove that property, or set it to true.",
  }),
  wouldStartPurging: () => ({
    cause: `It already has a period and ${PURGE}=true, so opting it in would delete data.`,
    remedy: "Pass --purge if that is meant. If not, set that property to false.",
  }),
  alreadyPurges: (withheld: string[]) => ({
    cause: `It already has ${PURGE}=true, so data that expires would be deleted. It is not given ${withheld.join(" or ")}.`,
    remedy: "Pass --purge if that is meant. If not, set that property to false.",
  }),
  guessWithheld: ({ withheld, doubt }: { withheld: string[]; doubt: Reason }) =>
    because(`It is not given ${withheld.join(" or ")}.`, doubt),
  agesByCreation: () => ({
    cause: "It has no timestamp, so its period counts from when each partition was registered.",
    remedy: `If its values are dates, set ${TIMESTAMP}.`,
  }),
  noDatesToPurgeBy: (table: string) => ({
    cause: `It is not given ${PURGE}=true. Its partitions have no dates, so each would be deleted a period after it was registered, even if it is still in use.`,
    remedy: `If that is meant, repeat this command with ${table} alone in place of the pattern.`,
  }),
  tooFewDatesToPurgeBy: (date: string) => ({
    cause: `It is not given ${PURGE}=true. Some of its values are dates, such as ${quoted(date)}, but no format fits enough of them, so each partition would age from its registration.`,
    remedy: `Set ${TIMESTAMP} and ${FORMAT} yourself, and repeat this command.`,
  }),
  outsidePurgeLocations: (root: string) => ({
    cause: `Its data is deleted only if the deployment's PURGE_LOCATIONS holds ${root}, and this shell's does not.`,
    remedy: "Check the deployment.",
  }),
  newBareValues: ({ key, values, count }: { key: string; values: string[]; count: number }) => ({
    cause: `These folder names would become new values of ${key}: ${values.map(quoted).join(", ")}${count > values.length ? `, and ${count - values.length} more` : ""}.`,
    remedy: "If one of those folders is not the table's data, move it out of the table first.",
  }),
  firstRunRefused: (refusal: Reason) => because("A guard would stop that run.", refusal),
  heldForNow: (hold: Reason) => because("More would be dropped once a hold ends.", hold),
  retentionByRule: (rule: string) => ({
    cause: `The policy's rule ${quoted(rule)} gives this table its period and says whether it purges, so neither is set on the table.`,
    remedy: "To change them, change the policy.",
  }),
  changedMeanwhile: () => ({
    cause: "Its properties, keys or location changed after the preview, so it was left alone.",
    remedy: "Run adopt again.",
  }),
  noMatch: ({ pattern, region }: { pattern: string; region?: string }) => ({
    cause: `No table matches ${quoted(pattern)} in ${region || "the profile's region"}.`,
    remedy: "Check the pattern, --region and TABLEKEEPER_DATABASE_PATTERN.",
  }),
});
