import { OutOfTime } from "../core/errors.js";
import type { Host } from "../runtime/host.js";
import { namedTable, readPayload } from "../runtime/payload.js";
import type { TableName } from "../table/table.js";
import type { Purpose } from "./connection.js";
import { connected } from "./connection.js";
import { interruptibly } from "./interrupt.js";
import { givenFields } from "./job-command.js";
import type { LakeOptions } from "./options.js";
import type { Terminal } from "./terminal.js";

/** Runs a command that is no job, and prints its result. Returns that, unless it was interrupted. */
export function inspect<Result extends object>(
  terminal: Terminal,
  options: LakeOptions,
  look: (host: Host & { interrupt: AbortSignal }) => Promise<Result>,
  linesOf: (result: Result) => string[],
  purpose?: Purpose,
): Promise<Result | undefined> {
  return interruptibly(terminal, async (interrupt) => {
    try {
      const result = await connected(terminal, options, (host) => look({ ...host, interrupt }), purpose);
      if (options.json) terminal.printJson(result);
      else terminal.print(linesOf(result));
      if (interrupt.aborted) terminal.exitCode = interrupt.reason;
      return result;
    } catch (error) {
      if (!(error instanceof OutOfTime && interrupt.aborted)) throw error;
      terminal.exitCode = interrupt.reason;
      return undefined;
    }
  });
}

/** Reads the names as a payload's are read. */
export function readNames(table?: string, database?: string): { table?: TableName; database?: string } {
  const payload = readPayload(givenFields({ table, database }), ["table", "database"]);
  return { table: namedTable(payload), database: payload.database };
}
