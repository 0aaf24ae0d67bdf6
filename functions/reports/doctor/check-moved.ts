import { containsAnything } from "../../aws/listing.js";
import type { PartitionEntry } from "../../aws/partition-scan.js";
import { inParallel } from "../../core/concurrency.js";
import { Prefix } from "../../core/prefix.js";
import type { Run } from "../../runner/run.js";
import { formerRoot } from "../../table/former-root.js";
import { identityOf } from "../../table/partition-key.js";
import { payloadFor, type Table } from "../../table/table.js";
import { type Seen, warn } from "./finding.js";
import { why } from "./reasons.js";

/**
 * A table has moved if a partition that lies elsewhere has a copy under the table's root, or if all of them are laid
 * out under another. A few that lie elsewhere with no copy were put there on purpose.
 */
export async function checkMoved({ aws, voice }: Run, table: Table, sample: PartitionEntry[]): Promise<Seen[]> {
  const { layout } = table;
  if (!layout) return [];
  const behind = sample.flatMap(({ values, location = "" }) => {
    const directory = Prefix.parse(location);
    const former = directory && formerRoot(layout, identityOf(layout.keys, values), directory.uri);
    if (former) return [{ from: former.root, copies: [former.path], isLaidOut: true }];
    const isInside = directory && layout.root.contains(directory);
    return isInside ? [] : [{ from: location, copies: layout.usualPathsOf(values), isLaidOut: false }];
  });
  const hasCopy = async ({ copies }: { copies: string[] }): Promise<boolean> =>
    (await inParallel(copies, 1, (path) => containsAnything(aws, layout.root.child(path)))).includes(true);
  const isWholly = behind.filter(({ isLaidOut }) => isLaidOut).length === sample.length;
  const first = behind[isWholly ? 0 : (await inParallel(behind, 16, hasCopy)).indexOf(true)];
  if (!first) return [];
  const payload = payloadFor(table, { relocate: true });
  return [warn(why.moved({ from: first.from, to: layout.root.uri, payload }), voice)];
}
