import * as z from "zod/mini";
import type { Rules } from "../../assess/rules.js";
import { valuesKey } from "../../aws/partitions.js";
import { inParallel } from "../../core/concurrency.js";
import { digest } from "../../core/digest.js";
import { HOUR } from "../../core/duration.js";
import { OutOfTime } from "../../core/errors.js";
import type { Count } from "../../core/report.js";
import type { Tally } from "../../core/tally.js";
import { eachDefinitions } from "../../partitions/definitions.js";
import { mayBeLeftBehind } from "../../partitions/moved.js";
import type { Registered, RegisteredPartition } from "../../partitions/registered.js";
import { pacedChunks } from "../../runner/paced-chunks.js";
import type { Run } from "../../runner/run.js";
import type { Step } from "../../runner/steps.js";
import { runTable } from "../../runner/table-runner.js";
import type { TableWork } from "../../runner/table-work.js";
import { stateAddress } from "../../state/addresses.js";
import { Cursor } from "../../state/cursor.js";
import type { Wanted } from "../../table/layout.js";
import { whyTemplateDisagrees } from "../../table/misfits.js";
import { isWanted, type PartitionFilter, readFilter } from "../../table/partition-filter.js";
import type { Table, TableName } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";
import { planColumns, planMoves } from "./plan-repair.js";
import { chooseFolder, findNewFolders, why } from "./relocation.js";

export interface RepairRequest {
  relocate?: boolean;
  columns?: boolean;
  partition?: PartitionFilter;
  force?: boolean;
}

const checkpointSchema = z.object({
  /** The table's fingerprint. Once the table has changed, the work starts again. */
  table: z.string(),
  /** For each kind of repair, the last partition that is done, in the order of their values. */
  relocate: z.string(),
  columns: z.string(),
});
type Checkpoint = z.infer<typeof checkpointSchema>;

/** Each partition that stays needs a person's attention, so more of them are named than in other reports. */
const EXAMPLES = 100;

/** Changes the locations or the columns of one table's partitions. It adds none, drops none and deletes nothing. */
export function repairTable(run: Run, name: TableName, request: RepairRequest): Promise<Tally> {
  const { relocate = false, columns = false, partition, force = false } = request;
  const work = async (work: TableWork<Checkpoint>): Promise<void> => {
    const table = work.rules.table as Table;
    const wanted = readFilter(table, partition);
    const repair = new Repair(work, table, await work.readRegistered(layoutOf(table)), wanted, work.checkpoint);
    const steps = async (): Promise<void> => {
      if (relocate) await repair.relocate(force);
      if (columns) await repair.cascade();
    };
    await work.resumably(steps, () => repair.newPlace);
  };
  const asked = digest("repair", relocate, columns, partition, force);
  const counts: Count[] = ["moved", "updated"];
  const job = {
    isNarrow: true,
    leavesNoTrace: true,
    counts,
    examples: EXAMPLES,
    request: asked,
    checkpointSchema,
    whySkipped: ({ skipped }: Rules) => skipped,
    work,
  };
  return runTable(run, { name: "discover", ...job }, { table: name });
}

/**
 * Updates the columns at the end of a timer's pass, if the table asks for that. The pass owns the table's cursor, so
 * this has its own.
 */
export async function followColumns(work: TableWork, table: Table, registered: Registered): Promise<void> {
  const { aws, dryRun, settings } = work.run;
  const address =
    settings.state && !dryRun ? stateAddress.tableCursor(settings.state, "discover", table, "columns") : undefined;
  const cursor = await Cursor.read(aws, address, checkpointSchema, HOUR);
  const repair = new Repair(work, table, registered, [], cursor.checkpoint);
  await repair.cascade().catch(async (error) => {
    const place = error instanceof OutOfTime && repair.newPlace;
    if (place && (await cursor.save(aws, place))) work.tally.progressed = true;
    throw error;
  });
  await cursor.clear(aws);
}

class Repair {
  private readonly place: Checkpoint;
  private hasAdvanced = false;
  /** After a failure the checkpoint no longer advances, so that the next call tries that partition again. */
  private hasFailed = false;

  constructor(
    private readonly work: TableWork,
    private readonly table: Table,
    private readonly registered: Registered,
    private readonly wanted: Wanted,
    earlier: Checkpoint | undefined,
  ) {
    this.place =
      earlier?.table === table.fingerprint ? { ...earlier } : { table: table.fingerprint, relocate: "", columns: "" };
  }

  /** The checkpoint to save. Undefined if this invocation has not advanced it. */
  get newPlace(): Checkpoint | undefined {
    return this.hasAdvanced ? this.place : undefined;
  }

  async relocate(force: boolean): Promise<void> {
    const { work, table, registered } = this;
    const { aws } = work.run;
    const layout = layoutOf(table);
    const disagreement = whyTemplateDisagrees(table);
    if (disagreement) work.tally.warn(disagreement);
    const isBehind = (partition: RegisteredPartition): boolean => mayBeLeftBehind(layout, partition);
    const behind = this.remaining("relocate", isBehind);
    const folders = behind.length > 0 ? await findNewFolders(work.run, table, registered, this.wanted) : undefined;
    // `left` becomes the number of partitions that stay elsewhere. It ignores the checkpoint, since the reports of
    // earlier invocations are gone.
    let left = this.remaining("relocate", isBehind, "").length + work.tally.countOf("moved");
    await this.inBatches("relocate", behind, async (batch) => {
      const moves = await inParallel(batch, 32, async (partition) => {
        const destination = await chooseFolder(aws, table, partition, folders?.get(partition.identity) ?? [], force);
        return { ...partition, destination };
      });
      // Glue has no conditional update, so a definition is read only just before it is written back.
      for await (const { asked, found } of eachDefinitions(aws, table, moves)) {
        await this.apply(
          planMoves(
            table,
            asked.map((move) => ({ ...move, partition: found.get(valuesKey(move.values)) })),
          ),
        );
      }
    });
    left -= work.tally.countOf("moved");
    if (left > 0) work.tally.warn(why.stillElsewhere(left));
  }

  /** Gives the partitions their table's columns, as Hive's `ALTER TABLE … CASCADE` does. */
  async cascade(): Promise<void> {
    const { work, table } = this;
    const { aws } = work.run;

    await this.inBatches("columns", this.remaining("columns"), async (batch) => {
      for await (const { found } of eachDefinitions(aws, table, batch))
        await this.apply(planColumns(table.definition, found.values()));
    });
  }

  /** The partitions that a kind of repair has yet to look at, in order. */
  private remaining(
    kind: "relocate" | "columns",
    applies = (_: RegisteredPartition) => true,
    after = this.place[kind],
  ): { key: string; index: number }[] {
    const { table, wanted } = this;
    const found: { key: string; index: number }[] = [];
    for (const partition of this.registered) {
      const key = valuesKey(partition.values);
      const isAsked = wanted.length === 0 || isWanted(table, wanted, partition.values);
      if (key > after && isAsked && applies(partition)) found.push({ key, index: partition.index });
    }
    return found.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  private async inBatches(
    kind: "relocate" | "columns",
    remaining: { key: string; index: number }[],

    repair: (batch: RegisteredPartition[]) => Promise<void>,
  ): Promise<void> {
    for await (const batch of pacedChunks(this.work.run, remaining)) {
      await repair(batch.map(({ index }) => this.registered.at(index)));
      if (this.hasFailed) continue;
      this.place[kind] = batch.at(-1)?.key ?? "";
      this.hasAdvanced = true;
    }
  }

  private async apply(steps: Step[]): Promise<void> {
    if (steps.some((step) => step.do === "update")) await this.work.confirmUnchanged();
    if ((await this.work.apply(steps)).left.size > 0) this.hasFailed = true;
  }
}
