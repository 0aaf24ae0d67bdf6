import { quoted } from "../../core/errors.js";
import type { Reason } from "../../core/reason.js";
import { because, reasons } from "../../core/reason.js";

export const why = reasons({
  ruleMatchesNothing: ({ name, tables }: { name: string; tables: string }) => ({
    cause: `The rule ${quoted(name)} matches no table.`,
    remedy: `Unless its tables are still to be created, check ${quoted(tables)} and the region.`,
  }),
  ruleShadowed: ({ rule, by }: { rule: string; by: string[] }) => ({
    cause:
      `The rule ${quoted(rule)} has no effect: each of its tables matches an earlier rule ` +
      `(${by.map(quoted).join(", ")}).`,
    remedy: "A table gets the first rule that matches it, so move this rule up.",
  }),
  alternativeUnmet: ({ rule, alternative }: { rule: string; alternative: string }) => ({
    cause: `In the rule ${quoted(rule)}, ${quoted(alternative)} matches no table.`,
    remedy: "Check its spelling.",
  }),
  replacesUnreadable: (reason: Reason) => because("There is no stored policy to compare with.", reason),
  acceptsLoss: (loss: Reason) => ({
    cause: `${loss.wording().cause} Applying this plan accepts that change.`,
  }),
  guardWouldRefuse: (refusal: Reason) => because("A guard would refuse the next run.", refusal),
  heldBack: (hold: Reason) => ({ cause: `Held partitions are not counted. ${hold.wording().cause}` }),
  purgesWaitForFiles: (rule: string) => ({
    cause: `Where a table takes its timestamp from the rule ${quoted(rule)}, each purge waits until the partition's files are past the period too.`,
    remedy: "If that timestamp is right for all the rule's tables, add trust-timestamp: true.",
  }),
});
