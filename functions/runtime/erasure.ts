/** An erasure removes the partitions that have some values, such as `customer=acme`, whatever their age. */
import { inParallel } from "../core/concurrency.js";
import { InputError } from "../core/errors.js";
import { fieldsOf, textOf } from "../core/reason.js";
import type { Report, TableEntry } from "../core/report.js";
import type { ErasureRequest } from "../jobs/retention/erase.js";
import { eraseInTable } from "../jobs/retention/erasure-job.js";
import { why } from "../jobs/retention/reasons.js";
import { selectTables } from "../reports/select-tables.js";
import type { Run } from "../runner/run.js";
import type { Scope } from "../table/scope.js";
import { fullName } from "../table/table.js";
import { type NearValues, nearestOf } from "../table/value-search.js";
import { reportNamed } from "./dispatch.js";
import { reportOf } from "./host.js";
import type { Payload } from "./payload.js";
import { requireState } from "./settings.js";

export type AskedErasure = Omit<ErasureRequest, "onSearched">;

/**
 * Undefined if the payload asks for no erasure. An incomplete request is refused, so that it never runs as an ordinary
 * expiry.
 */
export function readErasure(payload: Payload): AskedErasure | undefined {
  const { erase, partition, reason, force } = payload;
  if (!erase) {
    const field = (["partition", "reason"] as const).find((name) => payload[name] !== undefined);
    if (field) throw new InputError(`${field} is only for an erasure. Add "erase": true, or leave ${field} out.`);
    return undefined;
  }
  if (!partition) throw new InputError('An erasure needs the values to erase. Add "partition": {"key": "value"}.');
  if (/[*|]/.test(payload.table ?? ""))
    throw new InputError("A payload names one table. For a pattern, use the command: tablekeeper erase");
  if (!reason) throw new InputError('An erasure needs a reason, for the history. Add "reason".');
  const other = (["purgeKept", "period", "timestamp"] as const).find((name) => payload[name]);
  if (other) throw new InputError(`${other} does not apply to an erasure. Leave ${other} out.`);
  return { partition, reason, force };
}

/**
 * Erases in one table, or in every table of a pattern. If no table has the values, that is an error. `onSelected` is
 * called once the pattern's tables have been selected, and before anything is changed.
 */
export async function eraseInScope(
  run: Run,
  scope: Scope,
  asked: AskedErasure,
  onSelected = (): void => {},
): Promise<Report> {
  requireState(run.settings);
  const searched = { hasMatch: false, near: [] as NearValues[] };
  const onSearched = (hasMatch: boolean, near: NearValues[]): void => {
    searched.hasMatch ||= hasMatch;
    searched.near = nearestOf([...searched.near, ...near]);
  };
  const request = { ...asked, onSearched };
  const report = scope.table
    ? reportNamed(run, scope.table, await eraseInTable(run, { table: scope.table }, request))
    : await eraseInEach(run, scope, request, onSelected);
  if (searched.hasMatch || !report.complete) return report;
  const noMatch = why.nothingToErase({ partition: asked.partition, near: searched.near.map(({ text }) => text) });
  // A table that failed or was refused may have the values, so then the lack of a match is at most a warning.
  if (!report.totals.failed && !report.totals.refused) throw new InputError(noMatch);
  return report.totals.done ? { ...report, warnings: [...(report.warnings ?? []), textOf(noMatch)] } : report;
}

async function eraseInEach(run: Run, scope: Scope, request: ErasureRequest, onSelected: () => void): Promise<Report> {
  const { tables, unread } = await selectTables(run, { ...scope, beyond: "databases" }, () => true);
  onSelected();
  if (tables.length + unread.length === 0)
    throw new InputError("No table matches the pattern. Check its spelling, the region and the catalog.");
  const entries = await inParallel(
    tables,
    run.settings.tableConcurrency,
    async ({ name, table, skipped }): Promise<TableEntry> => {
      if (!table && skipped) return { table: fullName(name), outcome: "refused", ...fieldsOf(skipped) };
      const tally = run.deadline.isNear() ? undefined : await eraseInTable(run, { table: name }, request);
      return { table: fullName(name), ...(tally?.result() ?? { outcome: "queued" }) };
    },
  );
  for (const { table, reason, hasFailed } of unread)
    entries.push({ table, outcome: hasFailed ? "failed" : "refused", ...fieldsOf(reason) });
  // Every table is listed, however many there are, since none may be passed over in silence.
  return reportOf(run, entries, { tables: entries.sort((a, b) => (a.table < b.table ? -1 : 1)) });
}
