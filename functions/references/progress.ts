/** How far a reading of the references has got, and what it has found, in the form in which it is stored. */
import * as z from "zod/mini";

const named = { database: z.string(), name: z.string() };
const referenceSchema = z.object({
  uri: z.string(),
  ...named,
  /**
   * The table's definition, one of its partitions, the drop record of one that can be restored, or a further
   * place that a descriptor names, which even the table's own purges must spare.
   */
  via: z.enum(["table", "partition", "record", "extra"]),
  /** Set if it stands for many places, all under `uri`. packed-references.ts has the form. */
  fingerprints: z.optional(z.string()),
  /** Its table reads folders below it whose names start with `_` or a dot, which could pass for staging directories. */
  readsHidden: z.optional(z.boolean()),
  /** It is an expired partition of a table that has left the catalog, whose records go in a week. */
  isOfGoneTable: z.optional(z.boolean()),
  /** The record is of an erasure that is due, so its own table wants this data gone too. */
  isErased: z.optional(z.boolean()),
  /** An earlier reading saw it, and Glue now refuses to say whether its table exists. */
  isDoubtful: z.optional(z.boolean()),
});

/**
 * The order of the walk. A partition that is dropped or restored meanwhile moves between the catalog and the drop
 * records, so those are read both before and after the partitions.
 */
export const PHASES = ["databases", "tables", "vanished", "records", "partitions", "newRecords"] as const;

const taskSchema = z.object({
  phase: z.enum(PHASES),
  ...named,
  token: z.optional(z.string()),
  /** Only the functions are known to see it, and a command must show that it can too. */
  isUnlisted: z.optional(z.boolean()),
  /** For a table's partitions: its own places, under which they need no reference of their own. */
  own: z.optional(z.array(z.string())),
  /** For a held table's partitions: how many each hold has matched in the pages so far, by the hold's id. */
  matched: z.optional(z.record(z.string(), z.number())),
});

export const progressSchema = z.object({
  began: z.number(),
  calls: z.number(),
  todo: z.array(taskSchema),
  references: z.array(referenceSchema),
  /** An earlier reading's references. Those whose tables this one has met go when it ends. */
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
