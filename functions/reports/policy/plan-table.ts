/** What a policy would change in one table. */

import { assess, whyRuleDatesNothing } from "../../assess/assess.js";
import { readCircumstances } from "../../assess/circumstances.js";
import type { Rules, TableRules } from "../../assess/rules.js";
import { attributionOf, policyProblems, supposing } from "../../assess/rules.js";
import { reasonUnlessStopped } from "../../core/errors.js";
import type { Fact } from "../../core/fact.js";
import type { Finding } from "../../core/finding.js";
import { findingOf } from "../../core/finding.js";
import type { PathIndex } from "../../core/path-index.js";
import { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { VersionedRecord } from "../../drop-records/store.js";
import { DropRecords } from "../../drop-records/store.js";
import { readRegistered, readTable, StorageTotal } from "../../jobs/adopt/comparison.js";
import { forecast } from "../../jobs/adopt/forecast.js";
import type { Registered } from "../../partitions/registered.js";
import type { Policy } from "../../policy/policies.js";
import { fingerprintInPlan } from "../../policy/policies.js";
import { hasTable, unabridged } from "../../runner/catalog.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import type { Run } from "../../runner/run.js";
import { propertyProblems } from "../../table/property-problems.js";
import { fullName, isWithoutData, layoutOf } from "../../table/table.js";
import { BucketRules } from "../bucket-rules.js";
import { describeSettings, settingsOf } from "../table-settings.js";
import { why } from "./reasons.js";

export interface PlannedTable {
  table: string;
  /** Null if no rule matches the table any more. */
  rule: string | null;
  outcome: "changed" | "unchanged" | "conflict" | "notCovered";
  owner?: string;
  /** The table's settings in words, now and under the proposed policy. Both are absent if nothing differs. */
  before?: string;
  after?: string;
  /** How many of its `partitions` would expire in the next runs, and how many `bytes` those have. */
  expiring: number;
  partitions: number;
  bytes: number;
  /** Whether their data would be deleted. */
  purges: boolean;
  /** What discovery would add and drop first. */
  adding?: number;
  dropping?: number;
  /** Scheduled purges that would be cancelled. */
  purgesCancelled?: number;
  /** Purges that are scheduled, that the stored policy stops, and that would go ahead. */
  purgesResumed?: number;
  /** Set if the table has lost a property or a name that mattered, and the plan shows what accepting that would do. */
  hasLoss?: true;
  /** Set if the mass-drop guard would refuse the expiry. */
  needsForce?: true;
  /** Set if the table could not be read in full, so that its counts are too low. */
  unreadable?: true;
  findings: Finding[];
}

/**
 * Why a table is in trouble for having lost a property, or for having been renamed. That trouble ends when `policy
 * apply` accepts the loss.
 */
export function lossOf({ table, uncovered }: TableRules): Reason | undefined {
  const troubles = [table.properties.deletionBlockedBy, uncovered];
  return troubles.find((it) => it?.code === "protectionLost" || it?.code === "ruleLeftBehind");
}

export class TablePlanner {
  /** For each table where the mass-drop guard would refuse, the fingerprints of the partitions that would expire. */
  readonly refused: BigUint64Array[] = [];
  /** The rules under which a purge would wait for its files to age. */
  readonly waitingForFiles = new Set<string>();

  constructor(
    private readonly run: Run,
    private readonly proposed: Fact<Policy>,
    private readonly tableLocations: PathIndex<string>,
    private readonly lifecycle = new BucketRules(run.aws),
  ) {}

  async plan(listed: Rules): Promise<PlannedTable> {
    const table = fullName(listed.name);
    const entry: PlannedTable = {
      table,
      rule: null,
      outcome: "unchanged",
      expiring: 0,
      partitions: 0,
      bytes: 0,
      purges: false,
      findings: [],
    };
    const reasons: (Reason | undefined | false)[] = [];
    try {
      const before = await unabridged(this.run, listed);
      if (hasTable(before)) await this.compare(before, supposing(before, {}, this.proposed), entry, reasons);
    } catch (error) {
      entry.unreadable = true;
      reasons.push(reasonUnlessStopped(error));
    }
    return { ...entry, findings: reasons.flatMap((it) => (it ? findingOf(it, this.run.voice, table) : [])) };
  }

  private async compare(
    before: TableRules,
    after: TableRules,
    entry: PlannedTable,
    reasons: (Reason | undefined | false)[],
  ): Promise<void> {
    const { table, policyRule, uncovered, conflicts } = after;
    const accepted = lossOf(before);
    const isChanged = table.fingerprint !== before.table.fingerprint || accepted !== undefined;
    const asksForPurge = after.retention.on !== undefined && table.properties.purges;
    const [was, is] = [describeTerms(before), describeTerms(after)];
    Object.assign(entry, {
      rule: policyRule?.name ?? null,
      outcome: uncovered ? "notCovered" : conflicts.length > 0 ? "conflict" : isChanged ? "changed" : "unchanged",
      owner: attributionOf(after).owner,
      // If no PURGE_LOCATIONS are set, the command may only lack the deployment's settings, so a purge is assumed.
      purges: asksForPurge && (!after.purge.off || after.settings.purgeLocations.length === 0),
      ...(accepted && { hasLoss: true }),
      ...(was !== is && { before: was, after: is }),
    });
    reasons.push(...policyProblems(after), accepted && why.acceptsLoss(accepted));
    if (isWithoutData(table)) reasons.push(after.skipped);
    if (after.skipped || table.layoutError) return;
    reasons.push(...propertyProblems(table), table.stillReadByAthena, asksForPurge && after.purge.off);
    reasons.push(...(await this.lifecycle.conflictsOf(after)).map(({ reason }) => reason));
    if (isChanged) Object.assign(entry, await this.comparePurges(before, after));

    const registered = await readRegistered(this.run, table);
    entry.partitions = registered.size;
    const { rule } = await readCircumstances(this.run, after);
    const isAnyExpired = (): boolean => Boolean(rule && Array.from(registered, rule).includes("expired"));
    const undated = whyRuleDatesNothing(after, registered, this.run.aws.now());
    if (undated) entry.outcome = "notCovered";
    reasons.push(undated);
    // Listing every object is what takes time, so a table in which nothing is about to happen is not listed.
    if (after.discovery.on && (isChanged || isAnyExpired()))
      reasons.push(...(await this.forecast(after, registered, entry)));
  }

  private async forecast(rules: TableRules, registered: Registered, entry: PlannedTable): Promise<Reason[]> {
    const { run } = this;
    const { table } = rules;
    const comparison = await readTable(run, table, registered, this.tableLocations);
    const { root } = layoutOf(table);
    const [fingerprints, stock] = [[] as bigint[], new StorageTotal(table, comparison)];
    const unregistered = new Set(comparison.fresh.map(({ path }) => path));
    const { add, drop, expire, partitions, refusals, held } = await forecast(run, rules, comparison, (partition) => {
      const directory = Prefix.parse(partition.location);
      const path = directory && root.contains(directory) ? root.relative(directory) : "";
      // The forecast gives an unregistered folder a made-up creation time, which its real partition would not match.
      fingerprints.push(
        fingerprintInPlan(table, unregistered.has(path) ? { ...partition, createdAt: undefined } : partition),
      );
      stock.add(partition);
    });
    if (comparison.outside.failure && expire > 0) entry.unreadable = true;
    entry.bytes = stock.total.bytes;
    Object.assign(entry, {
      expiring: expire,
      partitions: partitions || registered.size + add - drop,
      adding: add,
      dropping: drop,
    });
    // The mass-drop guard's refusal of an expiry is recognised by its remedy, which is a forced run of expire.
    const massDrop = refusals.find((it) => it.wording().invoke?.job === "expire");
    if (massDrop) {
      entry.needsForce = true;
      this.refused.push(BigUint64Array.from(fingerprints));
    }
    const { rule, isUnchecked } = rules.retention.on ?? {};
    if (entry.purges && expire > 0 && isUnchecked && rule) this.waitingForFiles.add(rule);
    return [
      ...refusals.filter((it) => it !== massDrop).map(why.guardWouldRefuse),
      ...(held ? [why.heldBack(held)] : []),
      ...(entry.unreadable && comparison.outside.failure ? [comparison.outside.failure] : []),
    ];
  }

  /** What becomes of the purges that are already scheduled. */
  private async comparePurges(
    before: TableRules,
    after: TableRules,
  ): Promise<Pick<PlannedTable, "purgesCancelled" | "purgesResumed">> {
    const { run } = this;
    const records = new DropRecords(run.settings.state, after.name);
    const scheduled = [...(await records.list(run.aws))].filter(({ stage }) => stage === "awaitingPurge");
    const counts = { purgesCancelled: 0, purgesResumed: 0 };
    if (scheduled.length === 0) return counts;
    const fateUnder = async (rules: TableRules): Promise<(stored: VersionedRecord) => "kept" | "waits" | "goes"> => {
      const around = await readCircumstances(run, rules);
      const { deletionBlockedBy, purgeWaitsFor } = rules.table.properties;
      return (stored) => {
        const { blockers } = assess(rules, { is: "recorded", stored }, around);
        if (blockers.some(({ verdict }) => verdict === "keep")) return "kept";
        return deletionBlockedBy || purgeWaitsFor ? "waits" : "goes";
      };
    };
    const [was, is] = [await fateUnder(before), await fateUnder(after)];
    for await (const chunk of readInChunks(run, records, scheduled)) {
      const changed = chunk.filter((stored) => is(stored) !== was(stored)).map(is);
      counts.purgesCancelled += changed.filter((fate) => fate === "kept").length;
      counts.purgesResumed += changed.filter((fate) => fate === "goes").length;
    }
    return counts;
  }
}

function describeTerms(rules: TableRules): string {
  if (rules.skipped) return "not managed";
  const { deletionBlockedBy } = rules.table.properties;
  if (deletionBlockedBy) return deletionBlockedBy.code === "deletionBlocked" ? "stopped by a bad property" : "stopped";
  return describeSettings(settingsOf(rules));
}
