/** How a command that covers many tables is told which: by a name or a pattern, `--database` and `--owner`. */

import { type Command, Option } from "commander";
import type { Attribution } from "../assess/rules.js";
import { InputError, quoted } from "../core/errors.js";
import { checkAlternatives, fits, readTablePattern, type TablePattern } from "../core/name-pattern.js";
import { tidy } from "../core/typed-text.js";
import type { Scope } from "../table/scope.js";
import { readNames } from "./inspection.js";
import { databaseOption, single } from "./options.js";
import type { Terminal } from "./terminal.js";

export function withScope(command: Command, byDefault?: string): Command {
  const help = `One table as database.table, or a pattern with *, | and !.${byDefault ? ` The default is ${byDefault}.` : ""}`;
  return command.argument("[pattern]", help, single).addOption(databaseOption());
}

/**
 * A pattern that notes which of its alternatives have matched a table, since a mistyped exclusion protects nothing.
 * `unmet` starts with every alternative, such as `raw.*` and `!raw.legal`, and shrinks as the catalog is read.
 */
export interface WatchedPattern extends TablePattern {
  unmet: Set<string>;
}

export function readScope(
  typed: string | undefined,
  database: string | undefined,
): Scope & { pattern?: WatchedPattern } {
  if (typed === undefined || !/[*|!,]/.test(typed)) return readNames(typed, database);
  return { ...readNames(undefined, database), pattern: readPattern(typed, database) };
}

/** With `--database`, an alternative may be a table's name alone. */
export function readPattern(typed = "*", typedDatabase?: string): WatchedPattern {
  checkAlternatives(typed);
  const { database } = readNames(undefined, typedDatabase);
  const inDatabase = (text: string): string => (text.includes(".") ? text : text.replace(/^!?/, `$&${database}.`));
  const pattern = readTablePattern(
    database ? tidy(typed).split("|").map(tidy).filter(Boolean).map(inDatabase).join("|") : typed,
  );
  const outside = pattern.included.find((it) => database && !it.startsWith(`${database}.`));
  if (outside)
    throw new InputError(`${quoted(outside)} reaches outside --database ${database}. Leave one of them out.`);
  const unmet = new Set(pattern.text === "*" ? [] : pattern.text.split("|"));
  const matches = (name: string): boolean => {
    for (const alternative of unmet) if (fits(name, alternative)) unmet.delete(alternative);
    return pattern.matches(name);
  };
  // The tables of a database that is left out are never listed, so an exclusion need only name that database.
  const reachesDatabase = (name: string): boolean => {
    if (pattern.reachesDatabase(name)) return true;
    for (const alternative of unmet) if (fits(name, alternative.replace(/\.[^.]*$/, ""))) unmet.delete(alternative);
    return false;
  };
  return { ...pattern, matches, reachesDatabase, unmet };
}

export function warnOfUnmet(terminal: Terminal, pattern: WatchedPattern | undefined): void {
  const unmet = [...(pattern?.unmet ?? [])];
  terminal.tell(unmet.map((it) => `warning: ${quoted(it)} matches no table. Check its spelling and the region.`));
}

/**
 * Throws if an alternative matched no table. In an erasure a mistyped exclusion erases too much, and in `verify` a
 * mistyped name proves too little.
 */
export function demandMet(pattern: WatchedPattern | undefined, outcome: string): void {
  const [unmet] = pattern?.unmet ?? [];
  if (unmet !== undefined)
    throw new InputError(`${quoted(unmet)} matches no table, so ${outcome}. Check its spelling and the region.`);
}

export function ownerOption(): Option {
  const option = new Option(
    "--owner <name>",
    "Take only the tables of this owner, as the policy or tablekeeper.owner names it.",
  );
  return option.argParser((name, previous?: string) => tidy(single(name, previous)).toLowerCase());
}

/** A table's rule and owner, as a line under its name. */
export function attributionLines({ policyRule, policyReason, owner }: Attribution): string[] {
  const rule = policyRule && `Policy rule: ${policyRule}${policyReason ? ` (${policyReason})` : ""}.`;
  return rule || owner ? [[rule, owner && `Owner: ${owner}.`].filter(Boolean).join(" ")] : [];
}
