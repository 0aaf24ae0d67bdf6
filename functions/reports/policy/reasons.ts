import { quoted } from "../../core/errors.js";
import type { Reason } from "../../core/reason.js";
import { because, reasons } from "../../core/reason.js";

export const why = reasons({
  ruleMatchesNothing: ({ name, tables }: { name: string; tables: string }) => ({
    cause: `The rule ${quoted(name)} matches no table.`,
    remedy: `Check ${quoted(tables)} and the region, unless its tables are yet to be made.`,
  }),
  ruleShadowed: ({ rule, by }: { rule: string; by: string[] }) => ({
    cause: `The rule ${quoted(rule)} is shadowed: each of its tables takes an earlier rule (${by.map(quoted).join(", ")}).`,
    remedy: "A table takes the first rule that matches it, so move this rule up.",
  }),
  alternativeUnmet: ({ rule, alternative }: { rule: string; alternative: string }) => ({
    cause: `In the rule ${quoted(rule)}, ${quoted(alternative)} matches no table.`,
    remedy: "Check its spelling.",
  }),
  replacesUnreadable: (reason: Reason) => because("There is no stored policy to compare with.", reason),
  acceptsLoss: (loss: Reason) => ({
    cause: `${loss.wording().cause} Applying this plan accepts the loss, and ends this trouble.`,
  }),
  guardWouldRefuse: (refusal: Reason) => because("A guard would refuse the next run.", refusal),
  heldBack: (hold: Reason) => ({ cause: `What is held is not counted. ${hold.wording().cause}` }),
  purgesWaitForFiles: (rule: string) => ({
    cause: `Where a table takes its timestamp from the rule ${quoted(rule)}, each purge waits until the partition's files are past the period too.`,
    remedy: "If that timestamp is right for all the rule's tables, add trust-timestamp: true.",
  }),
});
