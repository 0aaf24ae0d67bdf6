import { type Reason, textOf, worded } from "./reason.js";

/** A failure that tablekeeper foresees. Its message names the cause and the remedy, so no stack is logged for it. */
export abstract class KnownError extends Error {
  /** The code of the error's reason, if the error was made from a message and not from a `Reason`. */
  protected abstract readonly kind: string;
  private readonly given?: Reason;

  constructor(why: string | Reason) {
    super(typeof why === "string" ? why : textOf(why));
    if (typeof why !== "string") this.given = why;
  }

  get reason(): Reason {
    return this.given ?? { ...worded(this.kind, this.message), evidence: this };
  }
}

/** Something a person typed is wrong. */
export class InputError extends KnownError {
  override name = "InputError";
  protected readonly kind = "badInput";
}

/** A stored object cannot be read, so whatever depends on it must stop. */
export class DamagedState extends KnownError {
  override name = "DamagedState";
  protected readonly kind = "damagedState";
}

/** The invocation is about to end. This is not a failure: the work is left for the next invocation. */
export class OutOfTime extends KnownError {
  override name = "OutOfTime";
  protected readonly kind: string = "outOfTime";
  constructor(why = "The invocation ran out of time.") {
    super(why);
  }
}

/** AWS keeps throttling the calls. The work stops and saves its place, as at a deadline, and goes on later. */
export class Throttled extends OutOfTime {
  override name = "Throttled";
  protected override readonly kind = "throttled";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function reasonOf(error: unknown): Reason {
  if (error instanceof KnownError) return error.reason;
  return { code: "unexpected", evidence: error, wording: () => ({ cause: messageOf(error) }) };
}

/** For a log line: the stack of an error that nobody foresaw, which is a fault in tablekeeper. */
export function stackOf(error: unknown): { stack?: string } {
  return error instanceof Error && !(error instanceof KnownError) ? { stack: error.stack } : {};
}

/** Input as it appears in a message: quoted, and short however long it was. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text);
}

/**
 * Whether the whole run has to end, because of its deadline or an interruption. Throttling does not count, because it
 * may affect just one table.
 */
export function isStop(error: unknown): boolean {
  return error instanceof OutOfTime && !(error instanceof Throttled);
}

/**
 * Turns one table's failure into a reason, so that a report can go on. A deadline or an interruption is thrown again.
 */
export function reasonUnlessStopped(error: unknown): Reason {
  if (isStop(error)) throw error;
  return reasonOf(error);
}
