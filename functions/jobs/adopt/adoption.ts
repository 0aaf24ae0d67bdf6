import type { TableRules } from "../../assess/rules.js";
import { supposing } from "../../assess/rules.js";
import type { Reason } from "../../core/reason.js";
import type { PropertyValues } from "../../table/parameters.js";
import { overridden, parameter, valuesOf } from "../../table/parameters.js";
import { DISCOVER, FORMAT, PERIOD, PURGE, TIMESTAMP, ZONE } from "../../table/properties.js";
import { fullName, ownProperty } from "../../table/table.js";
import type { Examination } from "./examination.js";
import { needs, why } from "./reasons.js";
import { dateAmong, whyDoubted, whyUnfitToPurgeBy } from "./timestamp-fitness.js";

/** What the `adopt` command was asked for, beyond opting the table in. */
export interface Wishes {
  /** A period, as it is to be stored. */
  retain?: string;
  purge?: boolean;
  /** Whether the command names exactly this table, as opposed to a pattern that matches it. */
  isNamedAlone?: boolean;
}

/** The properties to set, which are only those that change, or why the table is left alone. */
export type Adoption = { changes: PropertyValues; warnings: Reason[] } | { skipped: Reason };

/** Why a table is not adopted, whatever its folders contain. */
export function whyNotAdopted({ table, skipped }: TableRules): Reason | undefined {
  const hasOptedOut = ownProperty(table, DISCOVER) !== undefined && !table.properties.discover;
  return skipped ?? table.layoutError ?? (hasOptedOut ? why.optedOut(DISCOVER) : undefined);
}

/** Decides one table's new properties, and withholds whatever would expire or delete data on a guess. */
export function planAdoption(rules: TableRules, examination: Examination, wishes: Wishes): Adoption {
  const { suggested, timestamp: guess } = examination;
  const doubt = whyDoubted(rules.table, examination);
  if (doubt) return planInDoubt(rules, examination, wishes, doubt);
  const adoption = planChanges(rules, suggested, wishes);
  if (!wishes.purge || "skipped" in adoption || Object.keys(adoption.changes).length === 0) return adoption;

  const { timestamp, retention } = supposing(rules, adoption.changes).table.properties;
  const unproved = timestamp
    ? whyUnfitToPurgeBy(timestamp, retention?.periodMs ?? 0, examination)
    : guess.rivals && needs.unclearTimestamp(guess.rivals);
  if (unproved) return planInDoubt(rules, examination, wishes, unproved);
  const date = timestamp ? undefined : dateAmong(examination.prospect);
  if (timestamp || (wishes.isNamedAlone && !date)) return adoption;
  const undated = date ? why.tooFewDatesToPurgeBy(date) : why.noDatesToPurgeBy(fullName(rules.table));
  return withWarning(planChanges(rules, suggested, { ...wishes, purge: false }), undated, undated);
}

/** Plans without a doubtful timestamp, and so also without the period and the purge that would depend on it. */
function planInDoubt(
  rules: TableRules,
  { template, timestamp }: Examination,
  { retain, purge }: Wishes,
  doubt: Reason,
): Adoption {
  const withheld = [
    (timestamp.properties ?? timestamp.rivals) && TIMESTAMP,
    retain && PERIOD,
    purge && `${PURGE}=true`,
  ];
  const warning = why.guessWithheld({ withheld: withheld.filter((name) => typeof name === "string"), doubt });
  return withWarning(planChanges(rules, template?.properties ?? {}, {}), warning, purge ? doubt : undefined);
}

/**
 * Adds a warning. A skipped table's reason advises passing --purge. For a caller who has already passed it, `ifSkipped`
 * replaces that reason.
 */
function withWarning(adoption: Adoption, warning: Reason, ifSkipped: Reason | undefined): Adoption {
  if ("skipped" in adoption) return { skipped: ifSkipped ?? adoption.skipped };
  return { ...adoption, warnings: [warning, ...adoption.warnings] };
}

/** Suggestions only fill what is unset, and nothing starts to delete without `purge`. */
function planChanges(rules: TableRules, suggested: PropertyValues, { retain, purge }: Wishes): Adoption {
  const { properties, definition, overrides } = rules.table;
  const parameters = overridden(definition.Parameters, overrides);
  const retainedBy = rules.policyRule?.retain && rules.policyRule.name;
  const wanted: PropertyValues = { [DISCOVER]: "true", ...suggested, ...(retain && { [PERIOD]: retain }) };
  const hasOwnWish = parameter(parameters, PURGE) !== undefined;
  // A table of the type MANAGED_TABLE purges by default. Without --purge, that default is turned off.
  if (purge) wanted[PURGE] = "true";
  else if (!hasOwnWish && properties.purges) wanted[PURGE] = "false";
  const isSet = ([name, value]: [string, string]): boolean =>
    valuesOf(parameters, name).join().toLowerCase() === value.toLowerCase();
  // A property that the policy's rule gives to the table is not set on the table.
  const isGiven = ([name]: [string, string]): boolean => name in overrides || Boolean(retainedBy && name === PERIOD);
  const changes = Object.fromEntries(Object.entries(wanted).filter((entry) => !isSet(entry) && !isGiven(entry)));
  // Under a rule without `retain`, a table's period needs the table's own opt-in and timestamp, so those are copied
  // from the rule.
  const copied = retain && !retainedBy ? [DISCOVER, TIMESTAMP, FORMAT, ZONE].filter((name) => name in overrides) : [];
  for (const name of copied) changes[name] = parameter(overrides, name) ?? "";
  const warnings = retainedBy && (retain || purge) ? [why.retentionByRule(retainedBy)] : [];
  if (!purge && hasOwnWish && properties.purges) {
    if (properties.hasPeriod && DISCOVER in changes && !rules.isOptedInToRetention)
      return { skipped: why.wouldStartPurging() };
    // With a period in force, any suggestion may bring more partitions under it.
    const risky = properties.hasPeriod
      ? [PERIOD, ...Object.keys(suggested), ...copied.filter((it) => it !== DISCOVER)]
      : [PERIOD];
    const withheld = risky.filter((name) => name in changes);
    for (const name of withheld) delete changes[name];
    if (withheld.length > 0) warnings.push(why.alreadyPurges(withheld));
  }

  const { layout, properties: after } = supposing(rules, changes).table;
  if (PERIOD in changes && after.retention && !after.retention.timestamp) warnings.push(why.agesByCreation());
  if (purge && !retainedBy && layout && !rules.settings.purgeLocations.some((prefix) => layout.root.overlaps(prefix))) {
    warnings.push(why.outsidePurgeLocations(layout.root.places.map(({ uri }) => uri).join(",")));
  }
  return { changes, warnings };
}
