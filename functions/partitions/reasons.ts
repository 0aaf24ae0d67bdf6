import { type Invocation, reasons } from "../core/reason.js";

export const why = reasons({
  notReady: (marker: string) => ({ cause: `It is added once it holds ${marker}.` }),
  duplicateDirectory: (registeredAt: string) => ({
    cause: `Its partition ${registeredAt ? `is at ${registeredAt}` : "has no location"}, so queries miss these files.`,
    remedy: registeredAt ? "Merge the two." : "Drop that partition, and discovery adds this folder.",
  }),
  folderTaken: ({ named, by }: { named: string[]; by: string[] }) => ({
    cause: `The folder is named for ${JSON.stringify(named)}, but the partition ${JSON.stringify(by)} is registered at it. It is not added a second time, since queries would then read its rows twice.`,
    remedy: "If that partition is a mistake, drop it, and discovery adds the right one.",
  }),
  stayedExpired: () => ({ cause: "Retention dropped it.", remedy: "To bring it back,", invoke: { job: "restore" } }),
  massDrop: ({ drops, total, limit, forced }: { drops: number; total: number; limit: number; forced: Invocation }) => ({
    cause: `It would drop ${drops} of ${total} partitions, more than tablekeeper.max-drop-percent (${limit}). Nothing was dropped.`,
    remedy: "If that is intended,",
    invoke: forced,
  }),
  emptyTable: ({ root, forced }: { root: string; forced: Invocation }) => ({
    cause: `Its whole location, ${root}, is empty. Nothing was dropped.`,
    remedy: "If that is intended,",
    invoke: forced,
  }),
});
