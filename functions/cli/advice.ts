/**
 * Writes a remedy as a `tablekeeper` command. For example, the job `expire` with the payload
 * `{database: "sales", table: "orders", force: true}` becomes `tablekeeper expire sales.orders --force`.
 */

import type { Invocation, Voice } from "../core/reason.js";
import { partitionArguments } from "./partition-option.js";
import { shellWord } from "./printable.js";

interface Asked {
  database?: string;
  table?: string;
  partition?: Record<string, string>;
}

/** A `Voice` words the call that ends a remedy. Lambda's voice gives a payload, and this voice gives a command. */
export const COMMAND_VOICE: Voice = ({ job, payload }, table = "TABLE") =>
  payload
    ? `run: ${commandFor({ job, payload })}`
    : // The advice is about one partition, and a command that named only the table would do too much.
      `use tablekeeper ${job} ${shellWord(table)} with --partition`;

export function commandFor({ job, payload: { erase, ...payload } = {} }: Invocation): string {
  const command = payload.relocate || payload.columns ? "repair" : erase ? "erase" : job;
  return ["tablekeeper", command, ...argumentsOf(payload)].map(shellWord).join(" ");
}

export const flagOf = (field: string): string => `--${field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** A payload's table as `database.table`. */
export function tableArgumentFor({ database, table }: { database: string; table: string }): string {
  return table.startsWith(`${database}.`) ? table : `${database}.${table}`;
}

/** A database whose name has a dot needs `--database`, since a command splits a table's name at the first dot. */
function argumentsOf({ database = "", table = "", partition = {}, ...rest }: Asked): string[] {
  const name = tableArgumentFor({ database, table });
  const given = Object.entries<unknown>(rest).filter(([, value]) => value !== undefined);
  return [
    name,
    ...(database.includes(".") ? ["--database", database] : []),
    ...partitionArguments(partition),
    ...given.flatMap(([field, value]) => [flagOf(field), ...(value === true ? [] : [`${value}`])]),
  ];
}
