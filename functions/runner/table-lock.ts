import type { Aws } from "../aws/aws.js";
import { sleep } from "../core/clock.js";
import { SECOND } from "../core/duration.js";
import { KnownError } from "../core/errors.js";
import { type Address, uriOf } from "../core/prefix.js";
import { Lease } from "../lease/lease.js";
import { type MarkerStatus, readMarker } from "../lease/marker.js";
import { stateAddress } from "../state/addresses.js";
import { damaged } from "../state/stored.js";
import type { TableName } from "../table/table.js";
import type { Run } from "./run.js";

/** Someone else holds the table, or has held it since this run began to read it. */
export class TableBusy extends KnownError {
  override name = "TableBusy";
  protected readonly kind = "tableBusy";
}

export async function readTableLease(aws: Aws, address: Address): Promise<MarkerStatus> {
  const seen = await readMarker(aws, address);
  if ("why" in seen) throw damaged("table lease", address, seen, "Delete it while no job is running.");
  return seen;
}

/** "" if nobody has ever held the lease, and undefined unless its last holder let it go. */
export function lastHolderOf(seen: MarkerStatus): string | undefined {
  if (seen.kind === "absent") return "";
  return "marker" in seen && seen.marker.state === "released" ? seen.marker.holder : undefined;
}

/**
 * A table's lease. It is looked at before the table is read, but taken only before the first change, on condition
 * that nobody has written it since. So a run with nothing to do writes nothing, and no run applies a plan that
 * another holder has outdated. For the same reason the marker is released, never deleted.
 */
export class TableLock {
  private readonly address: Address | undefined;
  private seen: MarkerStatus = { kind: "absent" };
  private lease: Lease | undefined;

  constructor(
    private readonly run: Run,
    table: TableName,
  ) {
    this.address = run.dryRun ? undefined : run.settings.state && stateAddress.lease(run.settings.state, table);
  }

  /** Who held it last, or holds it for this run; "" if nobody ever has. Undefined unless the last holder let it go. */
  get lastHolder(): string | undefined {
    if (this.lease) return this.run.holder;
    return this.address && lastHolderOf(this.seen);
  }

  get isTaken(): boolean {
    return this.lease !== undefined;
  }

  /** Stays the same from run to run for as long as no other takes the lease, even if its last holder died. */
  get tenure(): string {
    return this.lastHolder ?? this.seen.etag ?? "";
  }

  /** Throws `TableBusy` if it is held. */
  async look(): Promise<void> {
    if (!this.address || this.lease) return;
    const seen = await readTableLease(this.run.aws, this.address);
    if (seen.kind === "live") {
      throw new TableBusy(`${seen.marker.holder} holds its lease, ${uriOf(this.address)}. A later run will take it.`);
    }
    this.seen = seen;
  }

  /** Returns the way to write under the lease. */
  async take(): Promise<Aws> {
    if (!this.address) throw new Error("Changing a table needs a state location.");
    const { aws, holder, settings } = this.run;
    const claim = { holder, state: "held" as const, ttlSeconds: settings.leaseTtlMs / SECOND };
    this.lease ??= await Lease.take(aws, this.address, this.seen.etag, claim);
    if (!this.lease)
      throw new TableBusy("Another job took its lease while this one was reading. A later run will take it.");
    return this.lease.aws;
  }

  async waitAndTake(mostMs: number): Promise<void> {
    const { aws, deadline } = this.run;
    const until = aws.clock.monotonic() + mostMs;
    for (let pause = 50; ; pause = Math.min(2 * pause, 2 * SECOND)) {
      try {
        await this.look();
        await this.take();
        return;
      } catch (error) {
        if (!(error instanceof TableBusy) || deadline.isNear() || aws.clock.monotonic() >= until) throw error;
      }
      await sleep(aws.clock, Math.min(pause * (0.5 + aws.clock.random() / 2), deadline.leftForWork() / 4));
    }
  }

  async release(): Promise<void> {
    await this.lease?.release();
  }
}
