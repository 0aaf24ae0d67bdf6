import type { Command } from "commander";
import { counted } from "../core/amounts.js";
import { describeDuration } from "../core/duration.js";
import { InputError, KnownError, messageOf } from "../core/errors.js";
import type { Entry, HoldEntry, Report } from "../core/report.js";
import { findSlippedHolds } from "../jobs/holds/held-tables.js";
import { cleanScratch } from "../runtime/clean-scratch.js";
import { discoverPartitions } from "../runtime/discover-partitions.js";
import { expirePartitions } from "../runtime/expire-partitions.js";
import type { Host, Invoke } from "../runtime/host.js";
import { startRun } from "../runtime/host.js";
import { readSettings } from "../runtime/settings.js";
import { connected } from "./connection.js";
import { askHolds, printHolds, withHoldOptions } from "./hold.js";
import { holdLines, scopeOf } from "./holds-text.js";
import { interruptibly } from "./interrupt.js";
import { checkPayload, settle } from "./job-command.js";
import { type JobOptions, single, withExamples, yesOption } from "./options.js";
import { diffLines, reportLines } from "./report-text.js";
import { EXIT, type Terminal } from "./terminal.js";

const MOST_CHANGES_SHOWN = 20;

function withReleaseOptions(command: Command): Command {
  return withHoldOptions(
    command.option("--reason <text>", "Why the hold ends. The history keeps this text.", single).addOption(yesOption()),
  );
}

export function addRelease(program: Command, terminal: Terminal): void {
  const command = program
    .command("release")
    .description("End a hold, after showing what would then expire or be deleted.")
    .argument("<id>", "The hold's id, which status shows.", (id) => single(id))
    .action((id, options) => releaseHolds(terminal, options, { release: id, dryRun: true }, () => true));
  withExamples(withReleaseOptions(command), "release h-3f2a9c1b7d40 --dry-run");
}

export function addResume(program: Command, terminal: Terminal): void {
  const command = program
    .command("resume")
    .description("End every pause, after showing what would then expire or be deleted.")
    .action((options) => releaseHolds(terminal, options, {}, ({ all }) => all === true));
  withExamples(withReleaseOptions(command), "resume --stage prod");
}

/**
 * Previews, asks and then releases. `finding` is a payload for hold-deletions that only looks holds up: `{}` lists all
 * holds, and a dry run of a release gives one hold. `isMeant` picks the holds to release from those.
 */
function releaseHolds(
  terminal: Terminal,
  options: JobOptions & { reason?: string },
  finding: Record<string, unknown>,
  isMeant: (hold: HoldEntry) => boolean,
): Promise<void> {
  const { dryRun = false, json, yes, reason } = options;
  checkPayload({ ...finding, reason });
  const act = async (host: Host & { interrupt: AbortSignal }): Promise<void> => {
    const found = await askHolds(host, finding);
    const meant = (found.holds ?? []).filter(isMeant);
    const holds = meant.filter(({ endedAt }) => !endedAt);
    const unchanged = { ...found, holds: meant, dryRun };
    if (holds.length === 0) {
      const idle = found.holds?.find(({ unreadable }) => unreadable)?.reason ?? "Nothing is paused.";
      return printHolds(terminal, options, unchanged, meant.length > 0 ? [] : [idle]);
    }

    const preview = [...holdLines(holds), "", ...(await previewLines(host, holds))];
    if (dryRun && !json) return printHolds(terminal, options, unchanged, preview);
    terminal.tell(preview);
    if (dryRun) return printHolds(terminal, options, unchanged, []);
    if (!yes && !terminal.canAsk) throw new InputError("There is no terminal to ask on. Pass --yes, or --dry-run.");
    const { interrupt } = host;
    if (
      interrupt.aborted ||
      !(yes || (await terminal.confirm("Release the hold, and let this go ahead?", interrupt)))
    ) {
      terminal.tell(["Nothing was released."]);
      terminal.exitCode = interrupt.aborted ? interrupt.reason : EXIT.failed;
      return;
    }
    // The releases get no interrupt, so that Ctrl-C cannot leave only some of the holds released.
    const reports: Report[] = [];
    for (const { id } of holds)
      reports.push(await askHolds({ ...host, interrupt: undefined }, { release: id, reason }));
    const report = { ...found, ...reports.at(-1), holds: reports.flatMap((each) => each.holds ?? []) };
    const lines = report.holds
      .filter(({ endedAt }) => endedAt)
      .map((it) => `Released: the hold ${it.id} on ${scopeOf(it)} has ended.`);
    printHolds(terminal, options, report, lines);
  };
  return interruptibly(terminal, (interrupt) =>
    connected(terminal, options, (host) => act({ ...host, interrupt }), { runs: "hold-deletions" }),
  );
}

interface Preview {
  /** For each table and for scratch data: the first lines of the diff, and how many more there are. */
  changes: string[];
  pending: number;
  remarks: string[];
}

async function previewOf(host: Host, invoke: Invoke): Promise<Preview> {
  const bySubject = new Map<unknown, { lines: string[]; count: number }>();
  const log: Host["log"] = (_level, _message, fields) => {
    const subject = fields.table ?? fields.root;
    // Only drops and deletions are previewed. Their lines start with `-`.
    for (const line of diffLines(fields).filter((text) => text.startsWith("-"))) {
      const diff = bySubject.get(subject) ?? { lines: [], count: 0 };
      bySubject.set(subject, diff);
      if (diff.count++ < MOST_CHANGES_SHOWN) diff.lines.push(line);
    }
  };
  const changes = (): string[] =>
    [...bySubject].flatMap(([subject, { lines, count }]) =>
      count > lines.length ? [...lines, `… and ${counted(count - lines.length, "more change")} in ${subject}.`] : lines,
    );
  try {
    const { report } = await settle({ invoke, payload: {} }, true, { ...host, log });
    return { changes: changes(), pending: report.purgesPending ?? 0, remarks: remarksOn(report) };
  } catch (error) {
    if (!(error instanceof KnownError)) throw error;
    return {
      changes: changes(),
      pending: 0,
      remarks: [`warning: This preview is incomplete. ${messageOf(error)}`],
    };
  }
}

/**
 * Previews a release with a dry run of every timer, in which these holds have just ended. The dry runs cover the whole
 * lake, because a hold protects its data from other tables too, and its own table may have been renamed.
 */
async function previewLines(real: Host, holds: HoldEntry[]): Promise<string[]> {
  const { purgeDelayMs, scratchRoots, stagingLocations } = readSettings(real.env);
  const host = { ...real, ignoredHolds: holds.map(({ id }) => id) };
  const pause = (await askHolds(real, {})).holds?.find(({ id, all }) => all && !host.ignoredHolds.includes(id));
  if (pause)
    return [`Everything stays paused by ${pause.id}. tablekeeper resume --dry-run shows what would follow that.`];
  const expiry = await previewOf(host, expirePartitions);
  const cleans = scratchRoots.length + stagingLocations.length > 0;
  const previews = [expiry, await previewOf(host, discoverPartitions)];
  if (cleans) previews.push(await previewOf(host, cleanScratch));
  const changes = previews.flatMap((preview) => preview.changes);
  const { pending } = expiry;
  const delay = `first waits a whole new delay of at least ${describeDuration(purgeDelayMs)}`;
  return [
    changes.length > 0
      ? "Once the hold is released, the next runs would do this:"
      : "Once the hold is released, the next runs would drop nothing.",
    ...changes,
    ...(pending > 0
      ? [`The data of ${counted(pending, "expired partition")} would be purged. Data that was held ${delay}.`]
      : []),
    ...new Set(previews.flatMap(({ remarks }) => remarks)),
    ...(await unseenLines(real, host.ignoredHolds)),
  ];
}

/** The dry runs show only the tables that this identity sees, and the timers may see a held table that it does not. */
async function unseenLines(host: Host, ids: string[]): Promise<string[]> {
  const run = startRun("hold-deletions", host, true);
  const slipped = await findSlippedHolds(
    run,
    (await run.holds.inForce()).holds.filter(({ id }) => ids.includes(id)),
  );
  // A hold that only matches fewer partitions than before is no sign of a hidden table.
  const unseen = [...slipped.values()].filter(({ code }) => code !== "holdMatchesLess");
  return unseen.map((reason) => `warning: This preview may be incomplete. ${reason.wording().cause}`);
}

/** The tables for which the preview is incomplete: those that failed, were refused or stay held. */
function remarksOn(report: Report): string[] {
  const isTelling = ({ outcome, held }: Entry): boolean =>
    outcome === "failed" || outcome === "refused" || outcome === "queued" || Boolean(held);
  return [...(report.roots ?? []), ...report.tables].filter(isTelling).flatMap((entry) => {
    const notes = entry.notes?.filter(({ kind }) => kind === "held").slice(0, 1);
    const only = { ...entry, notes, changes: undefined, warnings: undefined };
    const alone = "root" in only ? { roots: [only], tables: [] } : { roots: [], tables: [only] };
    return reportLines({ ...report, ...alone, totals: { [entry.outcome]: 1 }, warnings: [], dryRun: false });
  });
}
