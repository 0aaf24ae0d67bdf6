/**
 * A stored copy of the listing of a table's drop records, so that a run with nothing to do lists none of them.
 *
 * Jobs write records under the table's lease, so a summary stands while that lease has the same last holder. An event
 * takes no lease, and deletes the summary instead. No change rests on a summary: a run lists the records before its
 * first write, and starts again if they differ.
 */

import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import { deleteObject, putObject } from "../aws/objects.js";
import { DAY } from "../core/duration.js";
import type { Prefix } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "../state/addresses.js";
import { readStored } from "../state/stored.js";
import type { TableName } from "../table/table.js";
import { RecordListing } from "./record-listing.js";

export const summarySchema = z.object({ lastHolder: z.string(), beganAt: z.number(), entries: z.string() });

/** The records are listed this often in any case, since a person or a restored backup can change them. */
const LASTS = DAY;

/** A summary only saves requests, so whatever goes wrong with one is passed over. */
const unlessRefused = (error: unknown): undefined | Promise<never> =>
  error instanceof AwsError ? undefined : Promise.reject(error);

export class RecordSummary {
  constructor(
    private readonly state: Prefix,
    private readonly table: TableName,
  ) {}

  /** `lastHolder` is who last held the table's lease, and let it go. */
  async read(aws: Aws, lastHolder: string): Promise<RecordListing | undefined> {
    const address = stateAddress.summary(this.state, this.table);
    const stored = await readStored(aws, "summary of records", address, summarySchema).catch(unlessRefused);
    if (stored?.kind !== "value") return undefined;
    const { beganAt, entries } = stored.value;
    if (stored.value.lastHolder !== lastHolder || aws.now() - beganAt >= LASTS) return undefined;
    const listing = new RecordListing(undefined, [], beganAt);
    listing.addRow(entries);
    return listing;
  }

  async save(aws: Aws, lastHolder: string, listing: RecordListing): Promise<void> {
    const summary = { lastHolder, beganAt: listing.beganAt, entries: listing.toBytes().toString("base64") };
    const address = stateAddress.summary(this.state, this.table);
    await putObject(aws, address, encodeVersioned("summary of records", summary)).catch(unlessRefused);
  }

  async discard(aws: Aws): Promise<void> {
    await deleteObject(aws, stateAddress.summary(this.state, this.table)).catch(unlessRefused);
  }
}
