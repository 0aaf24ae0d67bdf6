import * as z from "zod/mini";

export const locationIndexSchema = z.object({
  /** A digest of the settings that chose the tables. */
  scope: z.string(),
  /** False if a database could not be read, or the first pass over the catalog has not ended. */
  whole: z.boolean(),
  /** The timer is still on its first pass. Events do not go by it, or they would pass for nobody's and be dropped. */
  isUnfinished: z.optional(z.boolean()),
  tables: z.array(
    z.object({
      database: z.string(),
      name: z.string(),
      root: z.string(),
      /** In a catalog that is read in parts: the pass that last saw it. */
      lap: z.optional(z.string()),
      /** Such a pass has ended without it. */
      isMissed: z.optional(z.boolean()),
    }),
  ),
});

export type StoredIndex = z.infer<typeof locationIndexSchema>;
