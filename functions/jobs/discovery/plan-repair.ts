/** Plans a repair. Each step changes one field of a partition as Glue has just given it, and keeps all the others. */

import type { Partition } from "../../aws/partitions.js";
import type { Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { locationOf } from "../../drop-records/record.js";
import { move, note, type Step, update } from "../../runner/steps.js";
import { hasDrifted, type Schema, whyColumnsStay } from "../../table/column-change.js";
import type { Table, TableDefinition } from "../../table/table.js";

/** The folder to point a partition at, or the reason why the partition stays where it is. */
export type Destination = { folder: Prefix } | { stays: Reason };

export interface Move {
  /** Where the partition was when its files were compared. */
  location: string;
  destination: Destination;
  /** Absent if the partition has been dropped since. */
  partition?: Partition;
}

export function planMoves(table: Table, moves: Move[]): Step[] {
  return moves.flatMap(({ location, destination, partition }): Step[] => {
    if (!partition || locationOf({ partition }) !== location) return [];
    if ("stays" in destination) return [note("kept", location, destination.stays)];
    return [move(table, partition, destination.folder)];
  });
}

export function planColumns(table: TableDefinition, partitions: Iterable<Partition>): Step[] {
  const wanted: Schema = table.StorageDescriptor ?? {};
  return [...partitions].flatMap((partition): Step[] => {
    if (!hasDrifted(wanted, partition.descriptor)) return [];
    const reason = whyColumnsStay(table, partition.descriptor);
    if (reason) return [note("kept", locationOf({ partition }), reason)];
    const descriptor: Schema = { ...partition.descriptor, Columns: wanted.Columns };
    return [update({ ...partition, descriptor })];
  });
}
