/**
 * A stored copy of the listing of a table's drop records, so that a run with nothing to do need not list them.
 *
 * Jobs write records only under the table's lease, so a summary is valid until another run takes that lease. An S3
 * event takes no lease, so an event that changes a record overwrites the summary instead. No change depends on a
 * summary: a run lists the records before its first write, and starts again if they differ from the summary.
 */

import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { AwsError } from "../aws/aws-error.js";
import { type Condition, putObject } from "../aws/objects.js";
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

/** A summary only saves requests, so an error from S3 about it is ignored. */
const unlessRefused = (error: unknown): undefined | Promise<never> =>
  error instanceof AwsError ? undefined : Promise.reject(error);

export class RecordSummary {
  /** The ETag of the stored summary, from before this run listed the records. */
  private etag?: string;

  constructor(
    private readonly state: Prefix,
    private readonly table: TableName,
  ) {}

  /** The summary, if it is still valid. `lastHolder` is the run that last held the table's lease and released it. */
  async read(aws: Aws, lastHolder: string): Promise<RecordListing | undefined> {
    const address = stateAddress.summary(this.state, this.table);
    const stored = await readStored(aws, "summary of records", address, summarySchema).catch(unlessRefused);
    this.etag = stored?.etag;
    if (stored?.kind !== "value") return undefined;
    const { beganAt, entries } = stored.value;
    if (stored.value.lastHolder !== lastHolder || aws.now() - beganAt >= LASTS) return undefined;
    const listing = new RecordListing(undefined, [], beganAt);
    listing.addRow(entries);
    return listing;
  }

  /**
   * The write fails if an event has overwritten the summary since `read`, because the listing may have missed that
   * event.
   */
  async save(aws: Aws, lastHolder: string, listing: RecordListing): Promise<void> {
    const summary = { lastHolder, beganAt: listing.beganAt, entries: listing.toBytes().toString("base64") };
    await this.write(aws, summary, this.etag ? { IfMatch: this.etag } : { IfNoneMatch: "*" });
  }

  /** Makes the summary invalid, by naming a holder that no lease has ever had. The random id also changes the ETag. */
  async outdate(aws: Aws): Promise<void> {
    await this.write(aws, { lastHolder: `event ${aws.clock.uuid()}`, beganAt: 0, entries: "" });
  }

  private async write(aws: Aws, summary: z.infer<typeof summarySchema>, condition?: Condition): Promise<void> {
    const address = stateAddress.summary(this.state, this.table);
    await putObject(aws, address, encodeVersioned("summary of records", summary), condition).catch(unlessRefused);
  }
}
