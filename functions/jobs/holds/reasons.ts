import { counted, firstFew } from "../../core/amounts.js";
import { messageOf } from "../../core/errors.js";
import { reasons } from "../../core/reason.js";
import type { KnownHold } from "../../holds/holds.js";
import { describeScope } from "../../holds/reasons.js";

const nothingYet = (cause: string) => ({
  cause: `${cause} The hold is placed all the same, and covers what has expired or comes later.`,
  remedy: "If that is a mistake, place the right hold and release this one.",
});

const replaceHold = (id: string): string =>
  `Bring back what is missing, or place a hold on the data as it is named now and then run tablekeeper release ${id}.`;

export const why = reasons({
  heldDatabaseMissing: (name: string) => nothingYet(`There is no database ${name} today.`),
  heldDatabaseEmpty: (name: string) => nothingYet(`The database ${name} has no tables today.`),
  heldOnlyNames: (names: string[]) => ({
    cause: `A view or a resource link has no data of its own, so the data behind these is not held: ${firstFew(names)}.`,
    remedy: "Hold the tables behind them too, in the deployment for their own catalog.",
  }),
  holdNamesLink: ({ id, target }: { id: string; target: string }) => ({
    cause: `The hold ${id} names a resource link to ${target}, so it protects that data only by its locations.`,
    remedy: `Place a hold on ${target}, and then release ${id}.`,
  }),
  heldLinkFollowed: ({ link, target }: { link: string; target: string }) => ({
    cause: `The hold on ${link} follows a resource link, and keeps ${target}.`,
  }),
  heldTableMissing: (name: string) => nothingYet(`There is no table ${name} today.`),
  heldPartitionMissing: (name: string) =>
    nothingYet(`No partition of ${name} matches today, unless it has expired. Expired data is held too.`),
  heldLocationEmpty: (uri: string) => nothingYet(`Nothing is stored at ${uri} today.`),
  heldLocationUnused: (uri: string) => nothingYet(`No table's location and no scratch root overlaps ${uri} today.`),
  heldLocationUnseen: (uri: string) => ({
    cause:
      `This role cannot see whether anything is stored at ${uri}. The hold covers exactly that folder, and no ` +
      "folder whose name only starts the same way.",
    remedy: "Check the location's spelling. To hold several partitions, hold the table with a filter.",
  }),
  heldPlacesUnknown: (error: unknown) => ({
    cause: `The catalog could not be read, so the hold goes by name alone, and no filter was checked. ${messageOf(error)}`,
    remedy: "Some deletions know data only by its location, so place a hold on the location too.",
  }),
  holdNotFollowed: (error: unknown) => ({
    cause: `The current locations of a held table's data could not be recorded. ${messageOf(error)}`,
    remedy: "The retention timer tries again. Until it succeeds, do not rename or drop the table.",
  }),
  heldTableGone: ({ id, scope, gone = scope.table }: KnownHold & { gone?: string }) => ({
    cause: `The hold ${id} keeps ${describeScope(scope)}, but the catalog no longer shows the table ${scope.database}.${gone}: it is gone, or hidden from this identity. The places where its data was seen are still held, but a copy made elsewhere is not.`,
    remedy: replaceHold(id),
  }),
  holdMatchesLess: ({
    id,
    scope,
    partitions,
    mostMatched,
  }: KnownHold & { partitions: number; mostMatched: number }) => ({
    cause: `The hold ${id} on ${describeScope(scope)} matches ${counted(partitions, "partition")}, and once matched ${mostMatched}. The folders that it matched are still held, but a copy made elsewhere is not.`,
    remedy: replaceHold(id),
  }),
  holdUnchecked: (error: unknown) => ({
    cause: `The hold is placed, but what it matches could not be checked. ${messageOf(error)}`,
  }),
  holdAlreadyEnded: ({ id, at }: { id: string; at: string }) => ({
    cause: `The hold ${id} had already ended at ${at}.`,
  }),
  holdsInDryRun: () => ({
    cause: "No hold was placed or released, because TABLEKEEPER_DRY_RUN is true.",
    remedy: "Use the command line, in a shell that does not set that variable.",
  }),
});
