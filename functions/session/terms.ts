import { hostname } from "node:os";
import { InputError, quoted } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import { userName } from "../core/user-name.js";

/** The checked options of a scratch session. `ScratchOptions` in `index.ts` describes each field. */
export interface SessionTerms {
  root: Prefix;
  user: string;
  holder: string;
  ttlSeconds: number;
  maxAgeSeconds?: number;
}

const DEFAULT_TTL_SECONDS = 900;
const LONGEST_TTL_SECONDS = 7 * 24 * 3600;

/** Checks the options that the session's owner gave, and fills in the defaults. */
export function sessionTerms(asked: { root: string } & Partial<Omit<SessionTerms, "root">>): SessionTerms {
  const {
    user = userName() ?? "unknown",
    holder = hostname(),
    ttlSeconds = DEFAULT_TTL_SECONDS,
    maxAgeSeconds,
  } = asked;
  const root = Prefix.read(asked.root);
  // Hadoop resolves `//`, `.` and `..`, so a job would write outside the prefix that its lease covers.
  if (/(?:^|\/)\.{0,2}\//.test(root.key)) {
    throw new InputError(`The root ${quoted(root.uri)} has a doubled slash, or . or .. for a folder. Remove that.`);
  }
  if (typeof user !== "string" || !/^[^/\p{Cc}\p{Cs}]+$/u.test(user) || /^\s*\.{0,2}\s*$/.test(user)) {
    throw new InputError(
      `The user ${quoted(String(user))} must be one folder name. Give a plain name without a slash.`,
    );
  }
  if (typeof holder !== "string" || holder.trim() === "" || holder.length > 256) {
    throw new InputError("The holder must be a name of 1 to 256 characters.");
  }
  if (!Number.isInteger(ttlSeconds) || ttlSeconds < 1 || ttlSeconds > LONGEST_TTL_SECONDS) {
    throw new InputError(`The TTL must be a whole number of seconds from 1 to ${LONGEST_TTL_SECONDS}.`);
  }
  if (maxAgeSeconds !== undefined && (!Number.isInteger(maxAgeSeconds) || maxAgeSeconds < 1)) {
    throw new InputError("The maximum age must be a whole number of seconds, 1 or more. For no limit, leave it out.");
  }
  return { root, user, holder: holder.trim(), ttlSeconds, maxAgeSeconds };
}
