/** The stored form of a scan of the catalog for references: what the scan has found, and which tasks are left. */
import * as z from "zod/mini";

const named = { database: z.string(), name: z.string() };
const referenceSchema = z.object({
  uri: z.string(),
  ...named,
  /**
   * What points at the place: the table's definition, one of its partitions, the drop record of a partition that can
   * still be restored, or an extra location in a descriptor. Even the table's own purges must spare an extra location.
   */
  via: z.enum(["table", "partition", "record", "extra"]),
  /** Set if the reference stands for many places, all under `uri`. `packed.ts` describes the form. */
  fingerprints: z.optional(z.string()),
  /**
   * The table reads folders under this place whose names start with `_` or a dot, and so look like staging directories.
   */
  readsHidden: z.optional(z.boolean()),
  /**
   * The place is an expired partition of a table that has left the catalog. Such a table's records are removed after a
   * week.
   */
  isOfGoneTable: z.optional(z.boolean()),
  /** The drop record is for an erasure that is due, so its own table wants this data deleted too. */
  isErased: z.optional(z.boolean()),
  /** An earlier scan saw this reference, and Glue now refuses to say whether its table exists. */
  isDoubtful: z.optional(z.boolean()),
});

/**
 * The order of a scan. A partition that is dropped or restored during the scan moves between the catalog and the drop
 * records. So the records are read both before and after the partitions. `vanished` looks up each table that an earlier
 * scan saw and this scan has not.
 */
export const PHASES = ["databases", "tables", "vanished", "records", "partitions", "newRecords"] as const;

const taskSchema = z.object({
  phase: z.enum(PHASES),
  ...named,
  token: z.optional(z.string()),
  /**
   * The functions have seen this database or table, but the command has not yet. If the command cannot see it, that is
   * a gap.
   */
  isUnlisted: z.optional(z.boolean()),
  /** For a table's partitions: the table's own places. A partition under them needs no reference of its own. */
  own: z.optional(z.array(z.string())),
  /** For a held table's partitions: how many each hold has matched in the pages so far, by the hold's id. */
  matched: z.optional(z.record(z.string(), z.number())),
});

export const progressSchema = z.object({
  began: z.number(),
  /** About how many requests the scan has made. */
  calls: z.number(),
  todo: z.array(taskSchema),
  references: z.array(referenceSchema),
  /**
   * The references of earlier scans, by which this scan notices a table that has become hidden. `isMet` is set once
   * this scan has seen the reference's table. Those references are dropped when this scan ends.
   */
  earlier: z.array(z.extend(referenceSchema, { isMet: z.optional(z.boolean()) })),
  /** The parts that could not be read, each as a pattern on `database.table`. */
  gaps: z.array(z.object({ part: z.string(), problem: z.string(), isUnlisted: z.optional(z.boolean()) })),
  /** The databases that the catalog listed, and the tables in them that have data. */
  tables: z.optional(z.array(z.object(named))),
  databases: z.optional(z.array(z.string())),
});

export type Reference = z.infer<typeof referenceSchema>;
export type Progress = z.infer<typeof progressSchema>;
export type WalkTask = z.infer<typeof taskSchema>;

export function newProgress(began: number, earlier: Reference[] = []): Progress {
  const phases = ["databases", "records", "newRecords"] as const;
  const todo = phases.map((phase) => ({ phase, database: "*", name: "*" }));
  return { began, calls: 0, todo, references: [], earlier, gaps: [], databases: [], tables: [] };
}

export function hasReadTables({ todo }: Progress): boolean {
  return todo.every(({ phase }) => PHASES.indexOf(phase) > PHASES.indexOf("tables"));
}

/** Whether a scan has read all that it was asked to: the tables alone with `tablesOnly`, and otherwise everything. */
export function hasReadEnough(progress: Progress, tablesOnly?: boolean): boolean {
  return tablesOnly ? hasReadTables(progress) : progress.todo.length === 0;
}
