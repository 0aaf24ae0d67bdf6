/**
 * Runs a request for an erasure on one table. The expire timer deletes the data once the purge delay is over. With no
 * purge delay, this run deletes the data itself.
 */

import type { Rules } from "../../assess/rules.js";
import { digest } from "../../core/digest.js";
import type { Reason } from "../../core/reason.js";
import type { Tally } from "../../core/tally.js";
import type { Run } from "../../runner/run.js";
import { runTable, type TableTarget } from "../../runner/table-runner.js";
import type { NextCheckpoint } from "../../state/cursor.js";
import { isWithoutData } from "../../table/table.js";
import { whyNotSearchable } from "../../table/value-search.js";
import type { ErasureRequest } from "./erase.js";
import { TableRetention } from "./retain-table.js";

export async function eraseInTable(run: Run, target: TableTarget, erasure: ErasureRequest): Promise<Tally> {
  const whySkipped = ({ table, skipped, erasure: { off } }: Rules): Reason | undefined =>
    skipped ?? (table && whyNotSearchable(table, erasure.partition)) ?? off;
  const tally = await runTable<NextCheckpoint>(
    run,
    {
      name: "expire",
      counts: ["erased", "purged", "objects", "bytes"],
      request: digest("erase", erasure.partition),
      isNarrow: true,
      leavesNoTrace: true,
      whySkipped,
      work: (work) => new TableRetention(work, { erasure }).run(),
    },
    target,
  );
  // A skipped table may still have the data, so the request must not look fulfilled. A view or a resource link has no
  // data of its own, so it stays skipped.
  const { reason } = tally;
  if (tally.result().outcome === "skipped" && reason && !isWithoutData({ foreign: reason }))
    tally.end("refused", reason);
  return tally;
}
