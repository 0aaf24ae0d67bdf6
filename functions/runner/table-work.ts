import type { Rules } from "../assess/rules.js";
import { rulesOf, supposing } from "../assess/rules.js";
import type { Aws } from "../aws/aws.js";
import { getTable } from "../aws/tables.js";
import { once, together } from "../core/concurrency.js";
import { KnownError, OutOfTime } from "../core/errors.js";
import type { Fact } from "../core/fact.js";
import type { Reason } from "../core/reason.js";
import type { Tally } from "../core/tally.js";
import { HeldMeanwhile } from "../deletion/hold-guard.js";
import type { RecordListing } from "../drop-records/record-listing.js";
import type { Holds } from "../holds/holds.js";
import type { Registered } from "../partitions/registered.js";
import type { Policy } from "../policy/policies.js";
import { why as whyRuled } from "../policy/reasons.js";
import type { Cursor } from "../state/cursor.js";
import type { Layout } from "../table/layout.js";
import type { Table } from "../table/table.js";
import { describeTable, type TableName } from "../table/table.js";
import { hasTable } from "./catalog.js";
import type { Run } from "./run.js";
import type { TableLock } from "./table-lock.js";
import type { TableMemory } from "./table-memory.js";
import { Work } from "./work.js";
import type { Writing } from "./writer.js";

/** The table is no longer the one that the plan was made for. */
export class TableChanged extends KnownError {
  override name = "TableChanged";
  protected readonly kind = "tableChanged";
}

export interface TableState<Checkpoint extends object> {
  rules: Rules;
  cursor: Cursor<Checkpoint>;
  memory: TableMemory;
}

/** One attempt at a job on one table. Its first write takes the table's lease. */
export class TableWork<Checkpoint extends object = object> extends Work<TableName> {
  readonly rules: Rules;
  /** What the next run should know. It is saved with the outcome. */
  readonly memory: TableMemory;
  private readonly cursor: Cursor<Checkpoint>;

  constructor(
    run: Run,
    tally: Tally,
    private readonly lock: TableLock,
    state: TableState<Checkpoint>,
  ) {
    // This runs once, before the first write. It takes the lease, and checks that what the plan rests on is unchanged.
    const begin = async (): Promise<Aws> => {
      if (!(await state.memory.readings.confirmSummary()))
        throw new TableChanged(
          "The table's drop records kept changing while this run read them. A later run will go on with the table.",
        );
      const [aws] = await together(lock.take(), confirmUnchanged(run, state.rules, state.rules.policy));
      await state.memory.readings.outdate();
      return aws;
    };
    super(run, tally, state.rules.name, once(begin));
    this.rules = state.rules;
    this.cursor = state.cursor;
    this.memory = state.memory;
  }

  /** A warning that `status` also reports as trouble, because the table is not getting what was asked for it. */
  concern(reason: Reason, lastsMs?: number): void {
    this.tally.warn(reason);
    this.memory.noteConcern(reason, lastsMs);
  }

  /** Where an earlier invocation stopped. */
  get checkpoint(): Checkpoint | undefined {
    return this.cursor.checkpoint;
  }

  readRegistered(layout: Layout): Promise<Registered> {
    return this.memory.readRegistered(layout);
  }

  listRecords(): Promise<RecordListing> {
    return this.memory.readings.listRecords();
  }

  /**
   * Throws if the table or the policy has changed. Long work calls this between drops or purges, so that a correction
   * stops it.
   */
  confirmUnchanged(): Promise<void> {
    return confirmUnchanged(this.run, this.rules, this.run.policies.confirmed());
  }

  /**
   * Checks the policy along with the holds, so that a change of either reaches a run before its next drop or deletion.
   */
  protected override writing(): Writing {
    const { run, rules } = this;
    const current: Holds["current"] = async (table, endsSince) => {
      const policy = await run.policies.confirmed();
      const holds = await run.holds.current(table, endsSince);
      const isSame = policy === rules.policy || !hasTable(rules) || isUnchanged(rules, supposing(rules, {}, policy));
      if (isSame && run.policies.isUsable) return holds;
      throw new HeldMeanwhile(whyRuled.policyChanged());
    };
    return { holds: { current }, policyRule: rules.policyRule?.name, isLeased: true };
  }

  /**
   * Reads the lease again, so that the lease can still be taken after another run has used it. Call this only if that
   * run cannot have outdated the plan.
   */
  lookAgain(): Promise<void> {
    return this.lock.look();
  }

  async saveCheckpoint(checkpoint: Checkpoint): Promise<void> {
    if (!this.run.dryRun && (await this.cursor.save(await this.underLease(), checkpoint))) this.tally.progressed = true;
  }

  /** If time runs out during `steps`, saves where they got to. `place` gives nothing if they got no further. */
  async resumably(steps: () => Promise<void>, place: () => Checkpoint | undefined | false): Promise<void> {
    try {
      await steps();
    } catch (error) {
      const checkpoint = error instanceof OutOfTime && place();
      if (checkpoint) await this.saveCheckpoint(checkpoint);
      throw error;
    }
  }

  async clearCheckpoint(): Promise<void> {
    await this.cursor.clear(this.run.aws);
  }
}

/** A table's fingerprint also covers the policy's rule that applies to the table. */
function isUnchanged(before: Rules, now: Rules): boolean {
  return now.table?.fingerprint === before.table?.fingerprint;
}

async function confirmUnchanged(run: Run, rules: Rules, asked: Fact<Policy> | Promise<Fact<Policy>>): Promise<void> {
  const { name, database } = rules;
  const [definition, policy] = await together(getTable(run.aws.with({ urgent: true }), name), asked);
  const table = definition && describeTable(name.database, { ...definition, Name: name.name });
  if (isUnchanged(rules, rulesOf(run.settings, { name, database, table }, policy))) return;
  throw new TableChanged(
    "The table's definition or the policy kept changing during this run. A later run will go on with the table.",
  );
}

/**
 * Notes each of these partitions that is held, and returns the others, by their indexes in `registered`. Held
 * partitions do not count towards the mass-drop guard.
 */
export async function withoutHeld(
  { run, tally }: Work,
  table: Table,
  registered: Registered,
  indexes: number[],
): Promise<number[]> {
  const holds = await run.holds.current(table);
  return indexes.filter((index) => {
    const { values, location } = registered.at(index);
    const { reason } = holds({ table, values, location });
    if (reason) tally.note("held", location, reason);
    return !reason;
  });
}
