/** What is wrong with a table's properties. */

import type { Reason } from "../core/reason.js";
import { editsBetween, tidy } from "../core/typed-text.js";
import { whyTemplateDisagrees } from "./misfits.js";
import { DISCOVER, FREQUENCY, PERIOD, PURGE } from "./properties.js";
import { why } from "./reasons.js";
import type { Table } from "./table.js";
import { TEMPLATE } from "./table.js";

const BORROWED_NAMES = [DISCOVER, PERIOD, FREQUENCY, TEMPLATE, PURGE];

/**
 * Properties whose names are close to one of Hive's or Athena's. Jobs only warn of them, since other tools may own
 * them.
 */
export function misspelledProperties({ properties, definition }: Table, names = BORROWED_NAMES): Reason[] {
  return Object.keys(definition.Parameters ?? {}).flatMap((name) => {
    const typed = tidy(name).toLowerCase().slice(0, 64);
    const meant = names.find((known) => typed !== known && editsBetween(typed, known) <= 2);
    return meant && !properties.bad.has(typed) ? [why.misspelledProperty({ name, meant })] : [];
  });
}

export function propertyProblems({ layoutError, properties }: Table): Reason[] {
  const { warnings, deletionBlockedBy } = properties;
  // `deletionBlockedBy` already quotes the warning that caused it.
  const others = warnings.filter((warning) => warning !== deletionBlockedBy?.evidence);
  return [layoutError, deletionBlockedBy, ...others].filter((problem) => problem !== undefined);
}

/** `propertyProblems`, and also the properties that are valid but do not seem to be what was meant. */
export function propertyFindings(table: Table): Reason[] {
  return [...propertyProblems(table), ...misspelledProperties(table), whyTemplateDisagrees(table) ?? []].flat();
}
