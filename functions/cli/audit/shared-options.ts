/** What `audit`, `adopt` and `policy` share: a read-only run, the progress line, and the reading of `--retain`. */

import { describeDuration, readDuration } from "../../core/duration.js";
import { InputError, quoted } from "../../core/errors.js";
import type { Voice } from "../../core/reason.js";
import type { Settings } from "../../core/settings.js";
import { tidy } from "../../core/typed-text.js";
import type { Run } from "../../runner/run.js";
import type { Host } from "../../runtime/host.js";
import { startRun } from "../../runtime/host.js";
import { readSettings } from "../../runtime/settings.js";
import { COMMAND_VOICE } from "../advice.js";
import { unlessBad } from "../deployment.js";
import { listingOnly } from "../listing-only.js";
import type { Terminal } from "../terminal.js";

/** A run that cannot write. Whoever audits may have no deployment, so remedies are commands even in JSON. */
export function startLooking(host: Host): Run {
  const voice = readSettings(host.env).state ? COMMAND_VOICE : STATELESS_VOICE;
  return startRun("discover-partitions", { ...listingOnly(host), voice }, true);
}

/** An audit needs no state location, but every command that fixes a finding does. */
const STATELESS_VOICE: Voice = (invocation, table) =>
  `give a state location with --state s3://BUCKET/PREFIX/ and ${COMMAND_VOICE(invocation, table)}`;

/**
 * Reads `--retain`, and returns the period as a table's property stores it. `90` and `6m` are refused: Hive reads them
 * as seconds and minutes, which nobody means here.
 */
export function readRetain(typed: string, { minRetentionMs = 0 }: Settings): string {
  const ms = /^\d+\s*m?$/i.test(tidy(typed)) ? undefined : unlessBad(() => readDuration(typed));
  if (!ms) {
    throw new InputError(
      `--retain ${quoted(typed)} is not a clear period. Write it in days or hours, such as 90d or 12h. Only a policy takes months and years.`,
    );
  }
  if (ms < minRetentionMs) {
    throw new InputError(
      `--retain ${quoted(typed)} is under TABLEKEEPER_MIN_RETENTION. Use at least ${describeDuration(minRetentionMs)}.`,
    );
  }
  return describeDuration(ms);
}

/** Puts the count of tables in front of the progress line. */
export function tableProgress(terminal: Terminal): (done: number, total: number) => void {
  return (done, total) => {
    terminal.progressLead = `${done.toLocaleString("en-US")} of ${total.toLocaleString("en-US")} tables, `;
  };
}
