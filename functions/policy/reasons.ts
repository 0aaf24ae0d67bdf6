/** The wording of each reason that comes from the retention policy. A "slip" is a misspelled property. */

import { messageOf, quoted } from "../core/errors.js";
import type { Reason } from "../core/reason.js";
import { because, reasons } from "../core/reason.js";

const theRule = (name: string): string => `the policy's rule ${quoted(name)}`;
const EXCLUDE = "exclude the table from the rule with !, or give it a rule of its own";

export const why = reasons({
  policyUnknown: (error: unknown) => ({
    cause: `Nothing is dropped or purged while the policy cannot be read. ${messageOf(error)}`,
  }),
  policyChanged: () => ({
    cause: "The policy changed while this run worked on the table.",
    remedy: "A later run will go on with the table.",
  }),
  policyConflict: (it: { rule: string; property: string; value?: string; says: string }) => ({
    cause:
      `The table has ${it.property}=${it.value}, but ${theRule(it.rule)} has ${it.says}. Data is kept if either ` +
      "the table or the rule would keep it.",
    remedy: "Give the table a rule of its own, or remove the property and then apply the policy again.",
  }),
  notCovered: ({ rule, obstacle }: { rule: string; obstacle: Reason }) => ({
    cause: `The table matches ${theRule(rule)}, but no job can apply that rule. ${obstacle.wording().cause}`,
    remedy: `If that is intended, ${EXCLUDE}.`,
  }),
  ruleCannotDate: ({ rule, keys }: { rule: string; keys: { name: string }[] }) => ({
    cause:
      `The table matches ${theRule(rule)}, but none of its partitions expires. The table has no timestamp, and the ` +
      `rule has none that fits the table's keys (${keys.map(({ name }) => name).join(", ")}).`,
    remedy: `Add a timestamp to the rule, or ${EXCLUDE}.`,
  }),
  ruleCannotDateFreshness: ({ rule, keys }: { rule: string; keys: { name: string }[] }) => ({
    cause:
      `No timestamp of ${theRule(rule)} fits the table's keys (${keys.map(({ name }) => name).join(", ")}). So ` +
      "freshness is judged by when partitions are registered, and a backfill can hide a feed that has stopped.",
    remedy: "Give the rule a timestamp that fits those keys.",
  }),
  ruleMeetsSlip: ({ rule, slip }: { rule: string; slip: Reason }) =>
    because(
      `No partition of the table expires under ${theRule(rule)}, since a misspelled property may be meant to ` +
        "keep its data.",
      slip,
    ),
  ruleLeftBehind: ({ formerName, rule }: { formerName: string; rule: string }) => ({
    cause: `The table's location was that of ${formerName}, whose data expired under ${theRule(rule)}. This table matches no rule, so that data now stays.`,
    remedy: "Add the table to a rule. If the data is meant to stay, apply the policy again.",
  }),
  ruleMovesTable: (rule: string) => ({
    cause: `The properties of ${theRule(rule)} would put the table's data outside its location, so the rule is not applied and nothing is dropped or purged.`,
    remedy: "Set those properties on the table itself.",
  }),
  keptByRule: (rule: string) => ({
    cause: `The table's data is kept, since ${theRule(rule)} does not ask for a purge.`,
    remedy: "To have the data deleted, give that rule purge: true.",
  }),
  retainedForever: (rule: string) => ({ cause: `Nothing expires, since ${theRule(rule)} keeps the table forever.` }),
  ruleTimestampUnchecked: (rule: string) => ({
    cause: `The age of the data is taken from ${theRule(rule)}, which does not say trust-timestamp: true.`,
  }),
  protectionLost: ({ formerName, lost }: { formerName?: string; lost: string[] }) => ({
    cause: `${formerName ? `The table's location was that of ${formerName}, which kept its data longer` : `The table has lost ${lost.join(", ")}, and would now keep less of its data`}. So nothing in the table is dropped or purged.`,
    remedy:
      "If that was an accident, " +
      `${formerName ? "give the table its old name or a rule of its own" : "put back what the table lost"}. If it ` +
      "was intended, apply the policy again, which shows what will be deleted.",
  }),
});
