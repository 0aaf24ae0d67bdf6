import { whyRuleDatesNothing } from "../../assess/assess.js";
import type { TableRules } from "../../assess/rules.js";
import { attributionOf, OPT_IN, policyProblems, supposing } from "../../assess/rules.js";
import { InputError, reasonUnlessStopped } from "../../core/errors.js";
import { type Graded, graded } from "../../core/finding.js";
import type { PathIndex } from "../../core/path-index.js";
import type { Reason } from "../../core/reason.js";
import { HoldIndex } from "../../holds/matching.js";
import { nothingOutside, readRegistered, StorageTotal } from "../../jobs/adopt/comparison.js";
import { type StorageUse, TableContents } from "../../jobs/adopt/contents.js";
import type { Examination } from "../../jobs/adopt/examination.js";
import { examine } from "../../jobs/adopt/examination.js";
import { forecast } from "../../jobs/adopt/forecast.js";
import { needs, why } from "../../jobs/adopt/reasons.js";
import { whyCoarse, whyDoubted } from "../../jobs/adopt/timestamp-fitness.js";
import { Registered } from "../../partitions/registered.js";
import type { Listed } from "../../runner/catalog.js";
import { hasTable, unabridged } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import { PERIOD } from "../../table/properties.js";
import { propertyFindings } from "../../table/property-problems.js";
import type { Table } from "../../table/table.js";
import { fullName, layoutOf, placesOf } from "../../table/table.js";
import { type BucketRules, HELD } from "../bucket-rules.js";
import { calendarOf } from "./calendar.js";
import {
  abandonedStaging,
  driftFindings,
  fileFindings,
  otherPathFindings,
  partitionFindings,
  readDrift,
  rhythmFindings,
  type Severity,
} from "./findings.js";
import type { Situation } from "./follow-up.js";
import { found } from "./reasons.js";
import { type Spread, spreadOf } from "./shared-data.js";
import type { TableAudit } from "./table-result.js";
import { allCounts, auditFindings, blank } from "./table-result.js";
import { readWaste } from "./waste.js";

/** What the tables of one audit share. */
export interface AuditContext {
  run: Run;
  tableLocations: PathIndex<string>;
  buckets: BucketRules;
  period: string | undefined;
  /** Called for a check that a missing right has prevented. The audit is still complete without such a check. */
  onUnknown(reason: Reason): void;
}

/** Audits one table. The result is filled in step by step, so that what was read before a failure is still reported. */
export class TableAuditor {
  /** Where the table's data lies, so that the audit's totals can count shared data once. `result` sets it. */
  spread?: Spread;
  private readonly audit: TableAudit;
  private readonly findings: Graded<Severity>[] = [];
  private rules?: TableRules;
  private readonly seen: Omit<Situation, "rules"> = {};

  private readonly run: Run;

  constructor(
    private readonly context: AuditContext,
    private readonly listed: Listed,
  ) {
    this.run = context.run;
    this.audit = blank(fullName(listed.name));
  }

  async result(): Promise<TableAudit> {
    await this.attempt(() => this.read());
    const situation = this.rules && { ...this.seen, rules: this.rules, period: this.context.period };
    return { ...this.audit, findings: auditFindings(this.run, this.audit.table, this.findings, situation) };
  }

  private async attempt(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (error) {
      this.findings.unshift(...graded("high", found.unreadable(reasonUnlessStopped(error))));
      this.audit.complete = false;
    }
  }

  private async read(): Promise<void> {
    const { run, audit, findings } = this;
    const rules = await unabridged(run, this.listed);
    if (!hasTable(rules)) return void findings.push(...graded("low", rules.skipped));
    const { table, skipped } = rules;
    this.rules = rules;
    audit.location = (table.layout?.root ?? table.location)?.uri;
    audit.manageable = !skipped;
    audit.optedIn = !rules.discovery.off;
    Object.assign(audit, attributionOf(rules));
    findings.push(...graded("medium", ...policyProblems(rules)));
    if (!table.foreign) findings.push(...(await otherPathFindings(run, table)));
    if (!table.foreign && (skipped || table.layoutError)) await this.checkLifecycle(rules);
    if (skipped) return this.measure(rules);
    if (table.layoutError) throw new InputError(table.layoutError);
    findings.push(...graded("medium", ...propertyFindings(table)));
    const registered = await readRegistered(run, table);
    audit.partitions = registered.size;
    await this.checkLifecycle(rules, registered);
    await this.attempt(() => this.compare(rules, registered));
    const drift = await readDrift(run, table, registered);
    audit.drifted = drift.fixable.length + drift.lasting.length;
    findings.push(...driftFindings(table, drift));
  }

  private async checkLifecycle(rules: TableRules, registered?: Registered): Promise<void> {
    const { run, buckets, onUnknown } = this.context;
    const { table } = rules;
    const bearing = new HoldIndex((await run.holds.inForce()).holds).bearingOn(table, placesOf(table));
    this.seen.isHeld = [...bearing].length > 0;
    // A pause names no database and no location. Only the other holds are compared with the lifecycle rules.
    const isHeld = [...bearing].some(({ scope }) => scope.database ?? scope.location);
    const ofHold = isHeld ? await buckets.conflictsAt(placesOf(table), HELD) : [];
    for (const { grade, reason } of [...(await buckets.conflictsOf(rules, registered)), ...ofHold]) {
      if (grade === "unknown") onUnknown(reason);
      else this.findings.push({ grade: grade === "certain" ? "high" : "low", reason });
    }
  }

  /** Measures a table whose partitions no job manages. Such a table still has a size, and may have staging data. */
  private async measure({ table, skipped }: TableRules): Promise<void> {
    const { run, audit } = this;
    this.findings.push(...graded("low", skipped));
    if (table.foreign || !table.layout) return void Object.assign(audit, allCounts(0));
    const contents = await TableContents.read(
      run,
      table,
      table.layout,
      new Registered(table.layout),
      this.context.tableLocations,
    );
    Object.assign(audit, allCounts(0));
    await this.takeSizes(table, contents);
    if (skipped?.code === "unpartitioned") this.findings.push(...fileFindings(table, contents));
    // Which files an Iceberg or Delta table reads is in its own metadata. No query reads staging data.
    if (skipped?.code !== "unpartitioned") audit.unqueryableBytes = audit.stagingBytes;
  }

  private async takeSizes(
    table: Table,
    contents: TableContents,
    { size: outside, byLocation, archived } = nothingOutside(),
  ): Promise<void> {
    this.spread = spreadOf(layoutOf(table), contents, byLocation, this.context.tableLocations);
    const staging = abandonedStaging(this.run, table, contents);
    this.findings.push(...staging.findings);
    this.audit.objects = contents.size.objects + outside.objects;
    this.audit.bytes = contents.size.bytes + outside.bytes;
    this.audit.unqueryableBytes = contents.unqueryable.bytes + archived.bytes;
    this.audit.stagingBytes = staging.bytes;
    this.audit.monthlyCost = contents.size.monthlyCost + outside.monthlyCost;
    const { root } = layoutOf(table);
    const waste = await readWaste(this.run.aws, this.context.buckets, table, (it) => contents.owns(root.relative(it)));
    this.audit.oldVersionBytes = waste.oldVersionBytes;
    this.findings.push(...waste.findings);
    waste.unknown.forEach(this.context.onUnknown);
  }

  private async compare(rules: TableRules, registered: Registered): Promise<void> {
    const { run, audit, findings } = this;
    const { tableLocations } = this.context;
    const { table } = rules;
    const examination = await examine(run, table, registered, tableLocations);
    this.seen.examination = examination;
    const { comparison, prospect, suggested, template } = examination;
    findings.push(
      ...(await partitionFindings(rules, examination)),
      ...fileFindings(table, comparison.contents, comparison.outside.archived),
    );
    await this.takeSizes(table, comparison.contents, comparison.outside);
    // If several layouts fit, each folder with data counts as a partition. If none fits, the count is unknown.
    const { misfits, folders } = comparison.contents;
    const unfitting = template && !template.properties ? [...misfits].filter((path) => !folders.has(path)) : [];
    const isCountable = unfitting.length === 0 || template?.rivals || template?.nestedAt;
    audit.unregistered = isCountable ? prospect.fresh.length + unfitting.length : null;
    Object.assign(audit, { empty: comparison.empty.length, suggested });

    await this.forecastRetention(rules, examination);
  }

  /** Counts what would expire, draws the calendar, and checks the timestamp by which age would be counted. */
  private async forecastRetention(rules: TableRules, examination: Examination): Promise<void> {
    const { run, audit, findings } = this;
    const { period } = this.context;
    const { table } = rules;
    const { comparison, prospect, suggested, timestamp } = examination;
    // A period from `--retain` is tried together with the suggested properties, as `adopt` would set them.
    const advised = supposing(rules, { ...suggested, ...(period && { [PERIOD]: period }) });
    const ruled = period ? advised : rules;
    // `prospect` compares folders with partitions under the suggested template, and `comparison` under the present
    // layout.
    const seen = period ? prospect : comparison;
    const expiring = new StorageTotal(ruled.table, seen);
    const { expire, refusals, held, rule } = await forecast(run, supposing(ruled, OPT_IN), seen, (it) =>
      expiring.add(it),
    );
    this.seen.refusals = refusals;
    const isMeasured = !comparison.outside.failure;
    const { bytes, monthlySaving }: Partial<StorageUse> = isMeasured ? expiring.total : {};
    Object.assign(audit, { expiring: expire, expiringBytes: bytes ?? null, monthlySaving: monthlySaving ?? null });
    if (!isMeasured) Object.assign(audit, { complete: false, objects: null, bytes: null, monthlyCost: null });
    const dates = advised.table.properties.timestamp;
    const purgedAfterMs = table.properties.purges ? rules.retention.on?.periodMs : undefined;
    const keptFrom = run.aws.now() - (purgedAfterMs ?? Number.POSITIVE_INFINITY);
    const history = calendarOf(advised.table, prospect, rule, { now: run.aws.now(), keptFrom });
    audit.calendar = history?.calendar;
    if (history?.rhythm?.gaps.length) audit.gaps = history.rhythm.gaps;
    const { retention } = ruled.table.properties;
    const doubt = retention && whyDoubted(table, examination);
    const undated = !period && !doubt && whyRuleDatesNothing(rules, comparison.registered, run.aws.now());
    findings.push(
      ...graded("medium", doubt, undated, ...(audit.optedIn && !period ? refusals : [])),
      ...graded(
        "low",
        expire > 0 &&
          found.wouldExpire({
            count: expire,
            bytes,
            monthlyCost: monthlySaving,
            purges: table.properties.purges,
            period,
            rule: retention?.rule,
          }),
      ),
      ...graded("low", held, ruled.table.stillReadByAthena),
      ...rhythmFindings(rules, history?.rhythm),
      ...graded(
        "low",
        timestamp.rivals && needs.unclearTimestamp(timestamp.rivals),
        table.properties.hasPeriod &&
          !doubt &&
          !rules.uncovered &&
          timestamp.properties &&
          needs.needsTimestamp(timestamp.properties),
        retention && !doubt && whyCoarse(dates, prospect),
        period !== undefined && retention && !dates && why.agesByCreation(),
      ),
    );
  }
}
