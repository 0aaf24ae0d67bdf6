/** The entry point of the `tablekeeper/scratch` library, with which a Node program opens a scratch session. */
import { Aws } from "../aws/aws.js";
import { type S3Client, sendThrough } from "../aws/s3-commands.js";
import { systemClock } from "../core/clock.js";
import { InputError } from "../core/errors.js";
import { nearest } from "../core/typed-text.js";
import type { ScratchSession } from "./scratch-session.js";
import { openSession } from "./session.js";
import { sessionTerms } from "./terms.js";

export type { ScratchSession };

export interface ScratchOptions {
  /** Your own client. It is used as it is, and never closed. */
  s3: Pick<S3Client, "send">;
  /** One of the `SCRATCH_ROOTS` of `clean-scratch`, which deletes dead sessions. Write it as `s3://bucket/prefix/`. */
  root: string;
  /** The folder between the root and the session. By default, the operating system's user name. */
  user?: string;
  /** The name by which `clean-scratch` can pick this process's sessions. By default, the host name. */
  holder?: string;
  /** How long the session outlives its last renewal. By default, 900. */
  ttlSeconds?: number;
  /** How long after opening the lease is lost, even though this process lives. By default, there is no limit. */
  maxAgeSeconds?: number;
}

const OPTIONS = ["s3", "root", "user", "holder", "ttlSeconds", "maxAgeSeconds"];
/** Few attempts, because the caller's client retries within each attempt. */
const ATTEMPTS = 4;

/** Opens a session under a scratch root, and renews its lease in the background without keeping the process alive. */
export async function openScratchSession(options: ScratchOptions): Promise<ScratchSession> {
  const unknown = Object.keys(options ?? {}).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new InputError(`${unknown} is not an option. Did you mean ${nearest(unknown, OPTIONS)}?`);
  if (typeof options?.s3?.send !== "function" || typeof options.root !== "string") {
    throw new InputError('Pass your client and a root: openScratchSession({ s3, root: "s3://bucket/tmp/" }).');
  }
  const aws = new Aws({ send: sendThrough(options.s3), clock: systemClock, attempts: ATTEMPTS });
  return openSession(aws, sessionTerms(options));
}
