/** The stored list of the opted-in tables' roots, by which an S3 event finds its table. */
import * as z from "zod/mini";

export const locationIndexSchema = z.object({
  /** A digest of the settings that chose the tables. */
  scope: z.string(),
  /** False if a database could not be read, or the first pass over the catalog has not ended. */
  whole: z.boolean(),
  /**
   * The timer is still on its first pass. Events must not use the index yet, or they would match no table and be lost.
   */
  isUnfinished: z.optional(z.boolean()),
  tables: z.array(
    z.object({
      database: z.string(),
      name: z.string(),
      root: z.string(),
      /** In a catalog that takes several invocations to read: the id of the pass that last saw the table. */
      lap: z.optional(z.string()),
      /** Set if such a pass has ended without seeing the table. The table is removed if the next pass misses it too. */
      isMissed: z.optional(z.boolean()),
    }),
  ),
});

export type StoredIndex = z.infer<typeof locationIndexSchema>;
