import { InputError } from "../../core/errors.js";
import { type Finding, findingOf } from "../../core/finding.js";
import type { PathIndex } from "../../core/path-index.js";
import type { Invocation } from "../../core/reason.js";
import { Registered } from "../../partitions/registered.js";
import { why as whyNot } from "../../runner/reasons.js";
import type { Run } from "../../runner/run.js";
import { isOptedIn, layoutOf } from "../../runner/selection.js";
import { PERIOD } from "../../table/properties.js";
import { calendarOf, type Stretch } from "./calendar.js";
import {
  fetchSubject,
  type Listed,
  nameOf,
  type PropertyValues,
  reasonUnlessStopped,
  type Subject,
  withProperties,
} from "./catalog.js";
import { whyCoarse, whyDoubted } from "./clock.js";
import { TableContents } from "./contents.js";
import { readDrift } from "./drift.js";
import { examine } from "./examination.js";
import {
  abandonedStaging,
  driftFindings,
  type Graded,
  gapFindings,
  graded,
  partitionFindings,
  propertyFindings,
  SEVERITIES,
  type Severity,
} from "./findings.js";
import { forecast } from "./forecast.js";
import { readRegistered } from "./reading.js";
import { found, why } from "./reasons.js";
import { timestampOf } from "./suggest-timestamp.js";

export const COUNTS = [
  "partitions",
  "unregistered",
  "empty",
  "drifted",
  "expiring",
  "objects",
  "bytes",
  "unqueryableBytes",
  "stagingBytes",
] as const;
export type CountName = (typeof COUNTS)[number];

/** A count is null if it could not be read. */
export interface TableAudit extends Record<CountName, number | null> {
  /** `database.*` for a database that could not be read. */
  table: string;
  location?: string;
  optedIn: boolean;
  /** Whether the jobs can manage its partitions. If not, a finding says why. */
  manageable: boolean;
  complete: boolean;
  /** `invoke` is the call that ends the remedy, if one does. */
  findings: (Finding & { severity: Severity; invoke?: Invocation })[];
  suggested: PropertyValues;
  calendar?: Stretch[];
}

export function allCounts<Value>(value: Value): Record<CountName, Value> {
  return Object.fromEntries(COUNTS.map((name) => [name, value])) as Record<CountName, Value>;
}

export function blank(table: string): TableAudit {
  return { table, optedIn: false, manageable: false, complete: true, ...allCounts(null), findings: [], suggested: {} };
}

export function worded({ voice }: Run, table: string, findings: Graded[]): TableAudit["findings"] {
  return findings
    .toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
    .map(({ severity, reason }) => ({ ...findingOf(reason, voice, table), severity, invoke: reason.wording().invoke }));
}

/** Fills in one table's result step by step, so that a denial leaves standing what was read before it. */
export class TableAuditor {
  private readonly audit: TableAudit;
  private readonly findings: Graded[] = [];

  constructor(
    private readonly run: Run,
    private readonly listed: Listed,
    private readonly tableLocations: PathIndex<string>,
    private readonly period: string | undefined,
  ) {
    this.audit = blank(nameOf(listed));
  }

  async result(): Promise<TableAudit> {
    await this.attempt(() => this.read());
    return { ...this.audit, findings: worded(this.run, this.audit.table, this.findings) };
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
    const subject = await fetchSubject(run, this.listed);
    if (!subject) return void findings.push(...graded("low", whyNot.tableGone()));
    const { table, skipped } = subject;
    audit.location = (table.layout?.root ?? table.location)?.uri;
    audit.manageable = !skipped;
    audit.optedIn = !skipped && isOptedIn(run.settings, table);
    if (skipped) return this.measure(subject);
    if (table.layoutError) throw new InputError(table.layoutError);
    findings.push(...graded("medium", ...propertyFindings(subject)));
    const registered = await readRegistered(run, table);
    audit.partitions = registered.size;
    await this.attempt(() => this.compare(subject, registered));
    const drift = await readDrift(run, subject, registered);
    audit.drifted = drift.mendable.length + drift.lasting.length;
    findings.push(...driftFindings(table, drift));
  }

  /** A table whose partitions are not ours still has a size, and may have staging data. */
  private async measure(subject: Subject): Promise<void> {
    const { table, skipped } = subject;
    const { run, audit } = this;
    this.findings.push(...graded("low", skipped));
    if (table.foreign || !table.layout) return void Object.assign(audit, allCounts(0));
    const contents = await TableContents.read(
      run,
      subject,
      table.layout,
      new Registered(table.layout),
      this.tableLocations,
    );
    Object.assign(audit, allCounts(0));
    this.takeSizes(table, contents);
    // Which files an Iceberg or Delta table reads is in its own metadata. No query reads staging data.
    if (skipped?.code !== "unpartitioned") audit.unqueryableBytes = audit.stagingBytes;
  }

  private takeSizes(table: Subject["table"], contents: TableContents, outside = { objects: 0, bytes: 0 }): void {
    const staging = abandonedStaging(this.run, table, contents);
    this.findings.push(...staging.findings);
    this.audit.objects = contents.size.objects + outside.objects;
    this.audit.bytes = contents.size.bytes + outside.bytes;
    this.audit.unqueryableBytes = contents.unqueryable.bytes;
    this.audit.stagingBytes = staging.bytes;
  }

  private async compare(subject: Subject, registered: Registered): Promise<void> {
    const { run, audit, findings, period } = this;
    const { table } = subject;
    const examination = await examine(run, subject, registered, this.tableLocations);
    const { reading, prospect, suggested, timestamp } = examination;
    findings.push(...partitionFindings(table, examination, audit.optedIn));
    this.takeSizes(table, reading.contents, reading.outside.size);
    Object.assign(audit, { unregistered: reading.fresh.length, empty: reading.empty.length, suggested });
    if (reading.outside.failure) audit.complete = false;

    // A period that the user supposes comes with the suggestions, as it would from adopt.
    const advised = withProperties(subject, { ...suggested, ...(period && { [PERIOD]: period }) });
    const ruled = period ? advised.table : table;
    const { expire, refusals, held, rule } = await forecast(run, ruled, period ? prospect : reading);
    audit.expiring = expire;
    const dates = timestampOf(advised);
    audit.calendar = dates && calendarOf(layoutOf(advised.table).root, prospect, dates, rule, run.aws.now());
    const { retention } = ruled.properties;
    const doubt = retention && whyDoubted(subject, examination);
    findings.push(
      ...graded("medium", doubt, ...(audit.optedIn && !period ? refusals : [])),
      ...graded("low", expire > 0 && found.wouldExpire({ count: expire, purges: table.properties.purges, period })),
      ...graded("low", held, ruled.stillReadByAthena),
      ...gapFindings(audit.calendar ?? []),
      ...graded(
        "low",
        timestamp.rivals && found.unclearTimestamp(timestamp.rivals),
        table.properties.hasPeriod && !doubt && timestamp.properties && found.needsTimestamp(timestamp.properties),
        retention && !doubt && whyCoarse(dates, prospect),
        period !== undefined && retention && !dates && why.agesByCreation(),
      ),
    );
  }
}
