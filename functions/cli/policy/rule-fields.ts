/** Checks the values in a rule of the policy file. */

import { InputError, quoted } from "../../core/errors.js";
import { atMost, nearest } from "../../core/typed-text.js";
import type { StoredRule } from "../../policy/rule.js";
import { CREATION, FOREVER, keysNamedIn } from "../../policy/rule.js";
import { OF_TIMESTAMPS } from "../../policy/under-rule.js";
import { partitionKey } from "../../table/partition-key.js";
import { describePeriod, readPolicyPeriod } from "../../table/period.js";
import { DISCOVER, EXTERNAL, FREQUENCY, OURS, OWNER, PERIOD, PURGE, TIMESTAMP } from "../../table/properties.js";
import { describeTable, TEMPLATE } from "../../table/table.js";
import type { TemplatePiece } from "../../table/template.js";
import { LONGEST_TEMPLATE, readTemplate } from "../../table/template.js";

export const RULE_FIELDS = [
  "name",
  "tables",
  "retain",
  "purge",
  "timestamp",
  "trust-timestamp",
  "properties",
  "owner",
  "reason",
];

/** A rule has a field for each of these properties. */
const FIELD_FOR = new Map([
  [DISCOVER, "tables"],
  [PERIOD, "retain"],
  [PURGE, "purge"],
  [EXTERNAL.toLowerCase(), "purge"],
  [TIMESTAMP, "timestamp"],
  [OWNER, "owner"],
]);
const PROPERTIES = [...OURS, FREQUENCY, TEMPLATE].filter((name) => !FIELD_FOR.has(name));
/** Matches a property that is about one partition key, such as `projection.dt.format`, and captures that key. */
const OF_ONE_KEY =
  /^(?:projection\.(.+)\.(?:type|format|values|range|digits|interval|interval\.unit)|tablekeeper\.folders\.(.+))$/;

const MOST_TIMESTAMPS = 100;

/** What to write in place of a field that does not exist. */
export function adviceOnField(typed: string, allowed: string[]): string {
  if (RULE_FIELDS.includes(typed)) return "Indent it, so that it stands inside its rule.";
  if (/^(?:exclu|except)/i.test(typed)) return "To exclude a table, add it to tables with !, as in raw.*|!raw.legal.";
  const property = propertyEndingIn(typed);
  return property ? `Put ${property} under properties.` : `Did you mean ${nearest(typed, allowed)}?`;
}

/** People leave out the prefix, as in keep-newest. */
function propertyEndingIn(typed: string): string | undefined {
  return PROPERTIES.find((name) => `.${name}`.endsWith(`.${typed.toLowerCase()}`));
}

export function readRetain(typed: string): string {
  return typed.toLowerCase() === FOREVER ? FOREVER : describePeriod(readPolicyPeriod(typed));
}

export function readTimestamps(typed: string[]): string[] {
  if (typed.length > MOST_TIMESTAMPS)
    throw new InputError(`The list has over ${MOST_TIMESTAMPS} timestamps. Split the rule into several.`);
  return typed.map((template, position) => {
    if (template.toLowerCase() === CREATION) {
      if (position === typed.length - 1) return CREATION;
      throw new InputError(
        "creation fits every table, so the timestamps after it would never be used. Put creation last.",
      );
    }
    const keys = keysNamedIn(template).map((name) => partitionKey(name, "string"));
    const pieces = readTemplate(template, keys);
    const isPlain = (piece: TemplatePiece): boolean => typeof piece === "number" || !/[${}|,]/.test(piece);
    if (keys.length > 0 && keys.every(({ name }) => name) && pieces.every(isPlain)) return template;
    throw new InputError(
      `${quoted(template)} is not a timestamp. Name each partition key as in "\${year}-\${month}", give several timestamps as a list, or write creation.`,
    );
  });
}

/** Reads one of a rule's `properties` as a table's would be read, and throws if a table could not use it. */
export function readRuleProperty(name: string, value: string): [string, string] {
  const field = FIELD_FOR.get(name);
  if (field) throw new InputError(`A rule sets this through its field ${field}. Remove the property.`);
  if (name === TEMPLATE) return [name, atMost(LONGEST_TEMPLATE, value, "Shorten it.")];
  const [, projected, key = projected] = OF_ONE_KEY.exec(name) ?? [];
  if (key === undefined && !PROPERTIES.includes(name))
    throw new InputError(
      `No job reads this property, and a policy alters no table. Did you mean ${propertyEndingIn(name) ?? nearest(name, PROPERTIES)}?`,
    );
  // The property is tried on a made-up table with one key, so that the jobs' own code judges the value.
  const Name = key ?? "dt";
  const sample = { PartitionKeys: [{ Name }], Parameters: { [TIMESTAMP]: `\${${Name}}`, [name]: value } };
  const { layoutError, properties } = describeTable("", sample);
  const problem = layoutError ?? properties.warnings[0];
  // The caller names the property, so only the inner error's own words are wanted.
  const { error } = Object(problem?.evidence) as { error?: Error };
  if (problem) throw new InputError(error?.message ?? problem);
  return [name, value];
}

/** The field of a rule that can have no effect beside the others, and why. */
export function contradictionIn({
  retain,
  purge,
  timestamp,
  trustTimestamp,
  properties = {},
}: StoredRule): [string, string] | undefined {
  if (purge !== undefined && retain === undefined)
    return ["purge", "This field has an effect only beside retain. Add retain, or remove purge."];
  if (purge && retain === FOREVER)
    return ["purge", "Nothing expires under retain: forever. Remove purge, or give a period."];
  if (trustTimestamp && !timestamp)
    return ["trust-timestamp", "The rule has no timestamp to trust. Add a timestamp, or remove trust-timestamp."];
  const needy = timestamp?.includes(CREATION) && OF_TIMESTAMPS.find((name) => name in properties);
  return needy ? ["properties", `${needy} needs a timestamp other than creation. Remove one of the two.`] : undefined;
}
