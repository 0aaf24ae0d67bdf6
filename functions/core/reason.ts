/**
 * Why something was skipped, kept, refused or failed. Code that decides gives only a code and its evidence. Each folder
 * keeps the words for its codes in its `reasons.ts`, and they are put together where a report or a terminal needs them.
 */
export interface Reason {
  /** Stable across releases, for programs to match on. */
  code: string;
  evidence: unknown;
  wording(): Wording;
}

export interface Wording {
  cause: string;
  /** The start of the cause, without its examples or consequences, for a summary that has no room for those. */
  gist?: string;
  remedy?: string;
  /** A call that ends the remedy's sentence. How it is written depends on who is reading: see `Voice`. */
  invoke?: Invocation;
}

export interface Invocation {
  job: "discover" | "expire" | "restore";
  /** Absent when the advice is about a partition that the reader has to name. */
  payload?: Record<string, unknown>;
}

/** Writes an invocation for its reader: as a payload for Lambda, or as a command at a terminal. */
export type Voice = (invocation: Invocation, table?: string) => string;

export const LAMBDA_VOICE: Voice = ({ job, payload }) =>
  `invoke ${job}-partitions${payload ? ` with ${JSON.stringify(payload)}` : ""}`;

type Wordings = Record<string, (evidence: never) => Wording>;
type Makers<Table extends Wordings> = { [Code in keyof Table]: (...evidence: Parameters<Table[Code]>) => Reason };

/** Turns a table of wordings, by code, into one function for each code, which takes the evidence. */
export function reasons<Table extends Wordings>(table: Table): Makers<Table> {
  const makers = Object.entries(table).map(([code, word]) => [
    code,
    (evidence: never): Reason => ({ code, evidence, wording: () => word(evidence) }),
  ]);
  return Object.fromEntries(makers) as Makers<Table>;
}

/** The wording of a reason that rests on another: a sentence of its own, then the other's cause and remedy. */
export function because(lead: string, reason: Reason): Wording {
  const wording = reason.wording();
  return { ...wording, cause: `${lead} ${wording.cause}`, gist: wording.gist && `${lead} ${wording.gist}` };
}

/** A cause that consists of a gist and further sentences. */
export function detailed(gist: string, ...details: string[]): Pick<Wording, "cause" | "gist"> {
  return { cause: [gist, ...details].filter(Boolean).join(" "), gist };
}

export function gistOf(reason: Reason): string {
  const { cause, gist = cause } = reason.wording();
  return gist;
}

/**
 * An entry for a `reasons` table that reports another reason's words under the entry's own code. A command can so keep
 * a code that programs match on.
 */
export const alias = (reason: Reason): Wording => reason.wording();

/** The same reason and code, with a sentence put before its cause. */
export function framed(lead: string, reason: Reason): Reason {
  return { ...reason, wording: () => because(lead, reason) };
}

/** A reason whose words are already written, as those of an error or of stored state are. */
export function worded(code: string, words: string | Wording): Reason {
  return { code, evidence: words, wording: () => (typeof words === "string" ? { cause: words } : words) };
}

export function textOf(reason: Reason, voice?: Voice, table?: string): string {
  const wording = reason.wording();
  return [wording.cause, remedyOf(wording, voice, table)].filter(Boolean).join(" ");
}

export function remedyOf({ remedy, invoke }: Wording, voice = LAMBDA_VOICE, table?: string): string {
  // A payload or a command is copied from the end of the line, so no full stop follows it.
  const call = invoke && voice(invoke, table) + (invoke.payload ? "" : ".");
  return [remedy, call].filter(Boolean).join(" ");
}

/** A reason as a report's fields. */
export function fieldsOf(reason: Reason, voice?: Voice, table?: string): { reason: string; code: string } {
  return { reason: textOf(reason, voice, table), code: reason.code };
}
