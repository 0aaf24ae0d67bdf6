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

type Look<Result> = (host: Host & { interrupt: AbortSignal }) => Promise<Result>;

/**
 * Runs a command that is not one of the Lambda functions, such as `status`. `look` gets the result, which is printed as
 * JSON or through `linesOf`. Returns undefined if an interrupt stopped `look` before it had a result.
 */
export function inspect<Result extends object>(
  terminal: Terminal,
  options: LakeOptions,
  look: Look<Result>,
  linesOf: (result: Result) => string[],
  purpose?: Purpose,
): Promise<Result | undefined> {
  const print = (result: Result): void => (options.json ? terminal.printJson(result) : terminal.print(linesOf(result)));
  return inspectAndPrint(terminal, options, look, print, purpose);
}

/** Like `inspect`, for a command that prints its result itself. */
export function inspectAndPrint<Result>(
  terminal: Terminal,
  options: LakeOptions,
  look: Look<Result>,
  print: (result: Result, interrupt: AbortSignal) => void | Promise<void>,
  purpose?: Purpose,
): Promise<Result | undefined> {
  return interruptibly(terminal, async (interrupt) => {
    try {
      const result = await connected(terminal, options, (host) => look({ ...host, interrupt }), purpose);
      await print(result, interrupt);
      if (interrupt.aborted) terminal.exitCode = interrupt.reason;
      return result;
    } catch (error) {
      if (!(error instanceof OutOfTime && interrupt.aborted)) throw error;
      terminal.exitCode = interrupt.reason;
      return undefined;
    }
  });
}

/** Reads a typed table and database by the same rules as the fields of a function's payload. */
export function readNames(table?: string, database?: string): { table?: TableName; database?: string } {
  const payload = readPayload(givenFields({ table, database }), ["table", "database"]);
  return { table: namedTable(payload), database: payload.database };
}
