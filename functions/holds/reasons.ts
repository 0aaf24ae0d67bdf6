import { isoTime } from "../core/duration.js";
import { messageOf, quoted } from "../core/errors.js";
import { reasons } from "../core/reason.js";
import type { HoldScope } from "./store.js";

export function describeScope({ database, table, partition, location }: HoldScope): string {
  if (database === undefined) return location ?? "everything";
  if (table === undefined) return `the database ${database}`;
  const filter = Object.entries(partition ?? {}).map(([key, value]) => `${key}=${value}`);
  return `${database}.${table}${filter.length > 0 ? ` where ${filter.join(" and ")}` : ""}`;
}

interface InForce {
  id: string;
  scope: HoldScope;
  until?: number;
  /** Absent if only its key was read. */
  reason?: string;
}

const detailsOf = ({ until, reason }: InForce): string =>
  `${until === undefined ? "" : ` until ${isoTime(until)}`}${reason === undefined ? "" : `, for ${quoted(reason)}`}.`;

export const why = reasons({
  held: (hold: InForce) => ({
    cause: `The hold ${hold.id} keeps ${describeScope(hold.scope)}${detailsOf(hold)}`,
    remedy: `When the hold is no longer needed, run tablekeeper release ${hold.id}.`,
  }),
  paused: (hold: InForce) => ({
    cause: `Every drop and deletion is paused by ${hold.id}${detailsOf(hold)}`,
    remedy: "To end the pause, run tablekeeper resume.",
  }),
  holdUnreadable: ({
    uri,
    problem,
    isNewer,
    isScopeInKey,
  }: {
    uri: string;
    problem: string;
    isNewer: boolean;
    isScopeInKey?: boolean;
  }) => ({
    cause: isScopeInKey
      ? `${uri} cannot be read as a hold: ${problem}. At least the scope that its name gives is held.`
      : `Everything is held, because ${uri} cannot be read as a hold: ${problem}.`,
    remedy: isNewer
      ? "Deploy that release again."
      : "Find out what that hold was meant to keep, place a new hold on it, and then delete the damaged object.",
  }),
  holdsUnknown: (error: unknown) => ({
    cause: `Everything is held, because the holds cannot be read. ${messageOf(error)}`,
  }),
});
