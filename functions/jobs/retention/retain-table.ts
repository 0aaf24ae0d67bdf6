/**
 * Runs retention on one table, in this order: finish interrupted revivals, reconcile the drop records with the catalog,
 * expire old partitions, and purge what is due.
 */

import { whyExpiryRefused, whyNoAge } from "../../assess/assess.js";
import { Contradictions } from "../../assess/contradictions.js";
import { readExpiryRule } from "../../assess/keep-newest.js";
import { why as whyNot } from "../../assess/reasons.js";
import type { TableRules } from "../../assess/rules.js";
import { tableCaseOf } from "../../assess/rules.js";
import type { Fact } from "../../core/fact.js";
import type { Reason } from "../../core/reason.js";
import type { Objection } from "../../deletion/vetoes.js";
import { objectionToTable } from "../../deletion/vetoes.js";
import { stateOf } from "../../drop-records/lifecycle.js";
import type { ListedRecord, RecordEntry, RecordListing } from "../../drop-records/record-listing.js";
import { DropRecords, type VersionedRecord } from "../../drop-records/store.js";
import type { RecordSurvey } from "../../drop-records/survey.js";
import type { Policy } from "../../policy/policies.js";
import { NO_POLICY, policyAfterRestore } from "../../policy/policies.js";
import { warnOfVersions } from "../../runner/account.js";
import { hasTable } from "../../runner/catalog.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import { revive } from "../../runner/steps.js";
import type { TableWork } from "../../runner/table-work.js";
import { withoutHeld } from "../../runner/table-work.js";
import type { NextCheckpoint } from "../../state/cursor.js";
import { layoutOf, type Table } from "../../table/table.js";
import { cancelPurges, tendGoneTable } from "./abandoned-records.js";
import { noticeIdleRule, noticeKept, noticeRevivals } from "./concerns.js";
import { type ErasureRequest, TableErasure } from "./erase.js";
import { byAge, type Cause, Expiry } from "./expire.js";
import type { Retaining } from "./facts.js";
import { Neighbours } from "./neighbours.js";
import { Purges } from "./purge.js";
import { why } from "./reasons.js";
import { reconcile, surveyRecords } from "./reconcile.js";

export interface RetainRequest {
  force?: boolean;
  purgeKept?: boolean;
  /** The rules with a period that is being tried out. A trial plans only the expiry, and no purges. */
  trial?: TableRules;
  /** The run erases these values, and leaves whatever is due by age to the timer. */
  erasure?: ErasureRequest;
}

/** While a whole table is held, only this many due records are fetched, as examples for the report. */
const MOST_FETCHED_WHILE_HELD = 20;
/**
 * In memory a record takes several times its stored length. Tables that have a record over this size run one by one.
 */
const LARGE_RECORD_BYTES = 2 * 1024 * 1024;

export class TableRetention {
  private readonly records: DropRecords;
  /** Purges that an earlier run began. */
  private readonly begun: RecordEntry[] = [];

  constructor(
    private readonly work: TableWork<NextCheckpoint>,
    private readonly request: RetainRequest,
  ) {
    this.records = new DropRecords(work.run.settings.state, work.name);
  }

  async run(): Promise<void> {
    const { run, tally } = this.work;
    const listing = await this.work.listRecords();
    if (listing.largestSize <= LARGE_RECORD_BYTES) return this.retain(listing);
    // Another table has the turn. That counts as progress, so this table is queued again and not treated as stuck.
    if (run.heavyWork.isTaken) tally.noteProgress();
    await run.heavyWork.take(() => {
      run.deadline.stopIfNear();
      return this.retain(listing);
    });
  }

  private async retain(listing: RecordListing): Promise<void> {
    const { work, records, request } = this;
    const { run, tally } = work;
    const rules = request.trial ?? work.rules;
    if (rules.table) work.memory.goneSince = undefined;
    const survey = await surveyRecords(work, records, listing);
    if (!rules.table && survey.size > 0) return tendGoneTable(work, records, survey);
    const returning = await this.finishRevivals(survey, rules.skipped ? undefined : rules.table);
    const periodIgnored = rules.periodIdle;
    if (!hasTable(rules)) return tally.end("skipped", periodIgnored as Reason);

    const tableCase = tableCaseOf(rules);
    const { table, retention } = tableCase;
    const objection = objectionToTable(tableCase);
    if (!request.erasure) {
      // A table whose period does not apply, as when it has not opted in, is skipped. Its scheduled purges are still
      // settled, because `tally.end` only sets the outcome.
      if (periodIgnored && (rules.skipped || table.properties.hasPeriod)) tally.end("skipped", periodIgnored);
      else if (!table.properties.hasPeriod && (survey.size === 0 || request.purgeKept))
        tally.warn(rules.retention.off ?? whyNot.noPeriod());
      // An objection counts as a refusal only if the period applies.
      if (objection) tally.end(periodIgnored ? "skipped" : "refused", objection.reason);
      // An objection to the table's period does not stand in the way of its erasures.
      if (objection && !(rules.erasure.on && survey.mayHaveErasures)) return this.settleUnder(objection, survey);
      if (!retention && survey.size === 0) return;
    }

    const layout = layoutOf(table);
    const registered = await work.readRegistered(layout);
    const rule =
      retention && !objection
        ? await readExpiryRule(run.aws, { ...table.properties, retention }, registered, (reason) => tally.warn(reason))
        : undefined;
    const contradictions = new Contradictions(table);
    const neighbours = new Neighbours(run, layout, registered, rule, { records, survey });
    for (const stored of returning) neighbours.note(stored, "live");
    const retaining = { work, table, retention, rule, contradictions, registered, records, survey, neighbours };
    try {
      await (request.erasure ? this.erase(retaining, request.erasure) : this.expireAndPurge(retaining));
    } finally {
      if (tally.countOf("objects") + tally.countOf("purged") + tally.countOf("purgesScheduled") > 0)
        for (const place of layout.root.places) await warnOfVersions(work, place);
    }
  }

  private async expireAndPurge(retaining: Retaining): Promise<void> {
    const { work, request, begun } = this;
    const { tally } = work;
    const expired = await this.findExpired(retaining, await reconcile(retaining));
    if (expired.length === 0) noticeIdleRule(retaining);
    const purges = new Purges(retaining);
    const expiry = this.expiryFor(retaining, byAge(retaining), purges);
    try {
      await expiry.expire(expired);
      if (request.trial) return;
      if (request.purgeKept) await this.purgeKept(expiry, retaining.survey);
      const { due, pending } = await this.sortScheduled(retaining.survey);
      await purges.settleAll(begun);
      await purges.settleAll(due.filter(({ recheck }) => !recheck));
      await purges.settlePutOff();
      // Records marked `recheck` go last. They include the purges that S3 refused before, so that one protected
      // directory does not hold up the rest.
      await purges.settleAll(due.filter(({ recheck }) => recheck));
      const stillPending = pending.filter(({ id }) => !purges.isSettled(id)).length;
      if (stillPending > 0) tally.count("purgesPending", stillPending);
      await noticeRevivals(retaining, expired);
    } finally {
      purges.close();
      noticeKept(retaining);
    }
  }

  private async erase(retaining: Retaining, request: ErasureRequest): Promise<void> {
    const [erasure, purges] = [new TableErasure(retaining, request), new Purges(retaining)];
    await erasure.run(this.expiryFor(retaining, erasure.cause, purges), await reconcile(retaining));
    await purges.settlePutOff();
  }

  /**
   * With no purge delay, each batch is purged as soon as it has been dropped. If an earlier run has left a purge
   * unfinished, the new purges are put off until that purge is settled.
   */
  private expiryFor(retaining: Retaining, cause: Cause, purges: Purges): Expiry {
    const [{ run }, { trial }] = [this.work, this.request];
    const onScheduled = async (scheduled: VersionedRecord[]): Promise<void> => {
      if (run.settings.purgeDelayMs === 0 && !trial) await purges.atOnce(scheduled, this.begun.length === 0);
    };
    // A trial of a period counts the bytes of every expiring partition, and a dry run those of the scheduled purges. A
    // real run counts bytes as it deletes them.
    const countBytesFor = trial ? "all" : run.dryRun ? "scheduled" : undefined;
    return new Expiry(retaining, cause, countBytesFor, onScheduled);
  }

  /**
   * Finishes the revivals that an earlier run began, and collects the unfinished purges in `begun`. Returns the records
   * of the revived partitions, which the catalog may not show yet.
   */
  private async finishRevivals(survey: RecordSurvey, table: Table | undefined): Promise<VersionedRecord[]> {
    const returning: VersionedRecord[] = [];
    for await (const chunk of readInChunks(this.work.run, this.records, [...survey.halfDone.values()])) {
      const revived = chunk.filter(({ record }) => stateOf(record) === "reviving");
      this.begun.push(
        ...chunk.flatMap(({ id, record }) => (stateOf(record) === "purging" && survey.entryOf(id)) || []),
      );
      const { done } = await this.work.apply(table ? revived.map((stored) => revive(stored, table)) : []);
      for (const step of done) if ("stored" in step) survey.forget(step.stored.id);
      returning.push(...revived);
    }
    return returning;
  }

  /**
   * Returns the indexes of the expired partitions that are not held. The mass-drop guard, which refuses to drop too
   * large a share of the table, judges them all before the first drop. If the guard refuses, none is returned.
   */
  private async findExpired(
    { table, retention, rule, contradictions, registered }: Retaining,
    dropped: Set<number>,
  ): Promise<number[]> {
    const { work, request } = this;
    const { tally } = work;

    const old: number[] = [];
    for (const partition of rule ? registered : []) {
      const verdict = dropped.has(partition.index) ? undefined : rule?.(partition);
      if (verdict === "expired") old.push(partition.index);
      if (!retention || verdict !== "undated") continue;
      contradictions.noteUndated(partition.values);
      tally.note("undated", partition.location, whyNoAge(retention, partition));
    }
    if (old.length === 0) return old;
    if (table.stillReadByAthena) tally.warn(table.stillReadByAthena);
    const expired = await withoutHeld(work, table, registered, old);
    const refusalUnder = (policy: Fact<Policy>): Reason | undefined =>
      whyExpiryRefused({ table, policy }, registered.each(expired), registered.size, work.run.aws.now());
    // The expiries that `policy apply --force` confirmed do not count towards the guard. They are read only if the run
    // would otherwise be refused.
    let refusal = request.force ? undefined : refusalUnder(NO_POLICY);
    const { aws, settings, policies } = work.run;
    if (refusal && work.rules.policyRule)
      refusal = refusalUnder(await policyAfterRestore(aws, settings.state, table, await policies.confirmed()));
    if (refusal && request.trial) tally.warn(why.trialIsMassDrop({ drops: expired.length, total: registered.size }));
    else if (refusal) tally.end("refused", refusal);
    return refusal && !request.trial ? [] : expired;
  }

  private async purgeKept(expiry: Expiry, survey: RecordSurvey): Promise<void> {
    const { work } = this;
    const start = work.checkpoint?.next ?? "";
    let next = start;
    const kept = survey.kept().filter(({ id }) => id > start);
    await work.resumably(
      () => expiry.purgeKept(kept, (id) => (next = id || next)),
      () => next !== start && { next },
    );
  }

  /**
   * Sorts the scheduled purges into those that may be due and those that are not. Only the record itself has its exact
   * delay.
   */
  private async sortScheduled({ scheduled }: RecordSurvey): Promise<Record<"due" | "pending", ListedRecord[]>> {
    const { run, tally, rules } = this.work;
    // A record marked `recheck` has to be fetched to see when it is due.
    const mayBeDue = ({ modified, recheck }: ListedRecord): boolean =>
      recheck || modified + run.settings.purgeDelayMs <= run.aws.now();
    const all = [...scheduled.values()];
    const [due, pending] = [all.filter(mayBeDue), all.filter((entry) => !mayBeDue(entry))];
    // Under a long pause, the records would otherwise all be fetched by every run.
    const held =
      due.length > MOST_FETCHED_WHILE_HELD && (await run.holds.current(rules.table))({ table: rules.table }).reason;
    if (!held) return { due, pending };
    tally.count("held", due.splice(MOST_FETCHED_WHILE_HELD).length);
    return { due, pending };
  }

  /**
   * Handles an objection that applies to all of the table's purges. The purges that are due all wait, or are all
   * cancelled.
   */
  private async settleUnder({ verdict, reason }: Objection, survey: RecordSurvey): Promise<void> {
    const { run, tally, rules } = this.work;
    const { due, pending } = await this.sortScheduled(survey);
    const waiting = [...due, ...this.begun.flatMap(({ id }) => survey.halfDone.get(id) ?? [])];
    if (pending.length > 0) tally.count("purgesPending", pending.length);
    if (waiting.length === 0) return;
    if ((await run.holds.current(rules.table))({ table: rules.table }).reason)
      return tally.count("held", waiting.length);
    if (verdict === "keep") return cancelPurges(this.work, this.records, waiting, reason);
    tally.note("purgesWaiting", rules.table?.location?.location ?? "", reason);
    // The note has already counted one purge.
    tally.count("purgesWaiting", waiting.length - 1);
    for (const { modified } of waiting) tally.overdue(run.aws.now() - modified - run.settings.purgeDelayMs);
  }
}
