export const glueError = ({ Values }, isLasting) => ({
  PartitionValues: Values,
  ErrorDetail: { ErrorCode: isLasting ? "AccessDeniedException" : "InternalServiceException" },
});
const listIn = (field) => ({
  itemsOf: (input) => input[field],
  keep: (input, items) => ({ ...input, [field]: items }),
});

/** For each batch: where its items are, and how a reply with status 200 says that one failed. */
const BATCHES = {
  BatchCreatePartition: { ...listIn("PartitionInputList"), field: "Errors", error: glueError },
  BatchDeletePartition: { ...listIn("PartitionsToDelete"), field: "Errors", error: glueError },
  BatchGetPartition: { ...listIn("PartitionsToGet"), field: "UnprocessedKeys", error: (item) => item },
  DeleteObjects: {
    itemsOf: (input) => input.Delete.Objects,
    // S3 refuses an empty list, so a key that nobody has stands in for it.
    keep: (input, items) => ({ ...input, Delete: { Objects: items.length > 0 ? items : [{ Key: "none" }] } }),
    field: "Errors",
    error: ({ Key }, isLasting) => ({ Key, Code: isLasting ? "AccessDenied" : "InternalError" }),
  },
};

/** Takes some items out of a batch. Returns the input to apply, and a way to add their failures to the output. */
export function failItems(world, { operation, input }) {
  const batch = BATCHES[operation];
  const items = batch?.itemsOf(input) ?? [];
  const isRefused = ({ Key }) => Key !== undefined && Key === world.outages.refusesKey;
  const failed = items.filter((item) => isRefused(item) || world.strikes("item failed", 0.15));
  if (failed.length === 0) return { input, withFailures: (output) => output };
  const errors = failed.map((item) => batch.error(item, isRefused(item) || world.dice.chance(0.3)));
  const kept = items.filter((item) => !failed.includes(item));
  return {
    input: batch.keep(input, kept),
    withFailures: (output) => ({
      ...(kept.length > 0 && output),
      [batch.field]: [...(output[batch.field] ?? []), ...errors],
    }),
  };
}
