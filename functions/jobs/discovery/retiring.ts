import { chunks, inParallel } from "../../core/concurrency.js";
import { isAtRest } from "../../drop-records/lifecycle.js";
import { directoryOf } from "../../drop-records/record.js";
import { DropRecords } from "../../drop-records/store.js";
import { hasData } from "../../listing/location-kind.js";
import { retire, type Step } from "../../runner/steps.js";
import type { Work } from "../../runner/work.js";
import type { Table } from "../../table/table.js";
import { layoutOf } from "../../table/table.js";

/** Removes the drop records whose directories a whole pass did not meet and that are indeed gone. */
export async function retireRecords(work: Work, table: Table, ids: string[]): Promise<void> {
  const { aws, deadline, settings } = work.run;
  const records = new DropRecords(settings.state, table);
  const layout = layoutOf(table);
  for (const chunk of chunks(ids, 64)) {
    deadline.stopIfNear();
    const steps = await inParallel(await records.readAll(aws, chunk), 32, async (stored): Promise<Step[]> => {
      const { record } = stored;
      const directory = directoryOf(record);
      if (!isAtRest(record) || !record.listed) return [];
      // The table has moved, so its listing says nothing of this directory. Relabelled, it is not fetched again.
      if (!directory || !layout.isOwnFolder(directory, record.partition.values))
        return [{ do: "relabel", stored, listed: false }];
      return (await hasData(aws, directory)) ? [] : [retire(stored, "retired")];
    });
    await work.apply(steps.flat());
  }
}
