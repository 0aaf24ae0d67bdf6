/** A policy's plan for people: at a terminal, or as a pull request's comment. */

import { counted, describeBytes } from "../../core/amounts.js";
import { chunks } from "../../core/concurrency.js";
import type { PlannedRule, PolicyPlan } from "../../reports/policy/plan.js";
import type { PlannedTable } from "../../reports/policy/plan-table.js";
import { printable } from "../printable.js";

interface Section {
  title: string;
  lines: string[];
}

const MOST_NAMES = 50;
/** The most characters in one section. GitHub takes 65,536 in a comment, and a plan has at most seven sections. */
const MOST_IN_MARKDOWN = 8500;

export function planLines(plan: PolicyPlan): string[] {
  const sections = sectionsOf(plan).flatMap(({ title, lines }) => [
    `${title}:`,
    ...lines.map((line) => `  ${line}`),
    "",
  ]);
  return [...sections, ...summaryOf(plan)];
}

/** Every name stands in a fenced block, where nothing is markup, a link or a mention. */
export function planMarkdown(plan: PolicyPlan): string[] {
  const sections = sectionsOf(plan).flatMap(({ title, lines }) => {
    let length = 0;
    const shown = lines.map(printable).filter((line) => {
      length += line.length + 1;
      return length <= MOST_IN_MARKDOWN;
    });
    // The fence must be longer than any run of backticks inside it, or a name could close the block.
    const longestRun = Math.max(2, ...(shown.join("\n").match(/`+/g) ?? []).map((run) => run.length));
    const fence = "`".repeat(longestRun + 1);
    const more = lines.length - shown.length;
    const rest =
      more > 0 ? [`${counted(more, "more line")} would not fit. \`tablekeeper policy plan\` shows all.`] : [];
    return ["", `### ${title}`, "", `${fence}text`, ...shown, fence, ...rest];
  });
  return ["## Retention policy plan", "", ...summaryOf(plan), ...sections];
}

function sectionsOf({ rules, tables, unmatched, warnings }: PolicyPlan): Section[] {
  // A table with a loss has lost a property or a name that kept its data longer. Such tables are listed only in their
  // own section.
  const those = (isWanted: (table: PlannedTable) => unknown, hasLoss = false): string[] =>
    tables
      .filter((table) => Boolean(table.hasLoss) === hasLoss && isWanted(table))
      .sort((a, b) => b.bytes - a.bytes)
      .flatMap(tableLines);
  const isWorthShowing = ({ outcome, expiring, findings }: PlannedTable): unknown =>
    outcome === "changed" || (outcome === "unchanged" && (expiring > 0 || findings.length > 0));
  return [
    { title: "Warnings", lines: warnings },
    { title: "Tables that lost a property which kept their data, or were renamed", lines: those(() => true, true) },
    { title: "Rules", lines: rules.flatMap(ruleLines) },
    { title: "What would happen", lines: those(isWorthShowing) },
    { title: "Tables in conflict with their rule", lines: those(({ outcome }) => outcome === "conflict") },
    { title: "Tables that their rule does not cover", lines: those(({ outcome }) => outcome === "notCovered") },
    { title: "Tables that no rule matches, which go by their own properties", lines: nameLines(unmatched) },
  ].filter(({ lines }) => lines.length > 0);
}

function ruleLines({ name, tables, retain, purge, owner, takes }: PlannedRule): string[] {
  const terms = [retain ? `retain ${retain}` : "no retention", purge && "purge", owner && `owner ${owner}`];
  const heading = `${name} (${tables}): ${terms.filter(Boolean).join(", ")}. ${counted(takes.length, "table")}.`;
  return [heading, ...nameLines(takes).map((line) => `    ${line}`)];
}

function nameLines(names: string[]): string[] {
  const lines = [...chunks(names.slice(0, MOST_NAMES), 100, (name) => name.length + 2)].map((some) => some.join(", "));
  return names.length > MOST_NAMES ? [...lines, `and ${names.length - MOST_NAMES} more, which --json lists`] : lines;
}

const number = (count: number): string => count.toLocaleString("en-US");

const cancelled = (count: number): string => `${counted(count, "scheduled purge")} would be cancelled.`;
const resumed = (count: number): string =>
  `${counted(count, "scheduled purge")} that the stored policy stops would go ahead, and the data would be PURGED.`;

function tableLines(planned: PlannedTable): string[] {
  const { table, rule, before, after, expiring, partitions, bytes, purges, adding = 0, dropping = 0 } = planned;
  const details = [
    before && `${before} -> ${after}`,
    adding + dropping > 0 && `Discovery would add ${counted(adding, "partition")} and drop ${number(dropping)}.`,
    expiring > 0 &&
      `${number(expiring)} of ${counted(partitions, "partition")} would expire (${describeBytes(bytes)}). Their data would be ${purges ? "PURGED" : "kept"}.`,
    planned.needsForce && "The mass-drop guard would refuse that expiry, unless the plan is applied with --force.",
    planned.purgesCancelled && cancelled(planned.purgesCancelled),
    planned.purgesResumed && resumed(planned.purgesResumed),
    ...planned.findings.map(({ text, remedy }) => [text, remedy].filter(Boolean).join(" ")),
  ];
  const shown = details.flatMap((line) => (line ? `    ${line}` : []));
  return [
    `${table} (${rule === null ? "no rule" : `rule ${rule}`})`,
    ...(shown.length > 0 ? shown : ["    The table's rule changes, but the next runs would do nothing different."]),
  ];
}

/** The summary contains only numbers and fixed text, so it needs no escaping. */
function summaryOf({ rules, tables, unmatched, complete }: PolicyPlan): string[] {
  const having = (outcome: PlannedTable["outcome"]): string =>
    number(tables.filter((it) => it.outcome === outcome).length);
  const sum = (some: PlannedTable[], field: "expiring" | "bytes" | "purgesResumed" | "purgesCancelled"): number =>
    some.reduce((total, it) => total + (it[field] ?? 0), 0);
  const [purged, refused] = [tables.filter(({ purges }) => purges), tables.filter(({ needsForce }) => needsForce)];
  const losses = tables.filter(({ hasLoss }) => hasLoss).length;
  return [
    rules.length === 0 && "The file has no rules, so it ends the policy. Each table goes by its own properties.",
    `Tables: ${having("changed")} changed, ${having("unchanged")} unchanged, ${having("conflict")} in conflict, ${having("notCovered")} not covered, ${number(unmatched.length)} with no rule.`,
    `${counted(sum(tables, "expiring"), "partition")} would expire (${describeBytes(sum(tables, "bytes"))}). The data of ${number(sum(purged, "expiring"))} would be purged (${describeBytes(sum(purged, "bytes"))}).`,
    sum(tables, "purgesCancelled") > 0 && cancelled(sum(tables, "purgesCancelled")),
    losses > 0 &&
      `${counted(losses, "table")} lost a property or had a change of name. The plan shows what accepting that would do.`,
    sum(tables, "purgesResumed") > 0 && resumed(sum(tables, "purgesResumed")),
    refused.length > 0 &&
      `The mass-drop guard would refuse ${counted(refused.length, "table")}. policy apply --force confirms exactly these expiries.`,
    !complete && "The plan is INCOMPLETE: part of the lake could not be read.",
  ].filter((line) => line !== false);
}
