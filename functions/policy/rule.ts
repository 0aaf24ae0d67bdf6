/** One rule of a policy: as it is stored, and ready to be matched. */

import * as z from "zod/mini";
import type { TablePattern } from "../core/name-pattern.js";
import { readTablePattern } from "../core/name-pattern.js";
import type { Period } from "../table/period.js";
import { readPolicyPeriod } from "../table/period.js";
import type { TableName } from "../table/table.js";
import { fullName } from "../table/table.js";

export const ruleSchema = z.object({
  name: z.string(),
  /** A pattern on `database.table`, such as `pii.*|!pii.countries`. */
  tables: z.string(),
  /** A period such as `90d`, or `forever`. Without `retain`, the rule sets no period. */
  retain: z.optional(z.string()),
  purge: z.optional(z.boolean()),
  /**
   * Templates such as `${year}-${month}`. A table takes the first template whose keys it has. `creation` fits every
   * table, and counts age from when the partition was registered.
   */
  timestamp: z.optional(z.array(z.string())),
  /** Unless this is true, a purge by the rule's timestamp waits until the files are past the period too. */
  trustTimestamp: z.optional(z.boolean()),
  properties: z.optional(z.record(z.string(), z.string())),
  owner: z.optional(z.string()),
  reason: z.optional(z.string()),
});

export type StoredRule = z.infer<typeof ruleSchema>;

export interface PolicyRule extends StoredRule {
  pattern: TablePattern;
  /** Absent if the rule has no `retain`, or keeps its tables for ever. */
  period?: Period;
}

export const FOREVER = "forever";
export const CREATION = "creation";

export function prepareRule(rule: StoredRule): PolicyRule {
  const { tables, retain = FOREVER } = rule;
  return {
    ...rule,
    pattern: readTablePattern(tables),
    period: retain === FOREVER ? undefined : readPolicyPeriod(retain),
  };
}

/** A table takes the first rule that matches it. */
export function ruleFor(rules: PolicyRule[], name: TableName): PolicyRule | undefined {
  return rules.find(({ pattern }) => pattern.matches(fullName(name)));
}

/** The partition keys that a timestamp's template names. */
export function keysNamedIn(template: string): string[] {
  return [...template.matchAll(/\$\{([^${}]*)\}/g)].map(([, name = ""]) => name.trim().toLowerCase());
}
