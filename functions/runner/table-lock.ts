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
  if ("why" in seen) throw damaged("table lease", address, seen, "Delete that object while no job is running.");
  return seen;
}

/**
 * The lease's last holder: "" if nobody has ever held the lease, and undefined if the last holder has not released it.
 */
export function lastHolderOf(seen: MarkerStatus): string | undefined {
  if (seen.kind === "absent") return "";
  return "marker" in seen && seen.marker.state === "released" ? seen.marker.holder : undefined;
}

/**
 * A table's lease. A run reads the lease before it reads the table, but takes the lease only before its first change,
 * on condition that nobody has written the lease since. So a run with nothing to do writes nothing, and no run applies
 * a plan that another holder has made out of date. For that to work, the marker is only ever released, never deleted.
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

  /** This run's name if it holds the lease, and otherwise what `lastHolderOf` says of the lease as it was last read. */
  get lastHolder(): string | undefined {
    if (this.lease) return this.run.holder;
    return this.address && lastHolderOf(this.seen);
  }

  get isTaken(): boolean {
    return this.lease !== undefined;
  }

  /** A text that stays the same from run to run until another run takes the lease, even if the last holder died. */
  get tenure(): string {
    return this.lastHolder ?? this.seen.etag ?? "";
  }

  /** Reads the lease. Throws `TableBusy` if another run holds it. */
  async look(): Promise<void> {
    if (!this.address || this.lease) return;
    const seen = await readTableLease(this.run.aws, this.address);
    if (seen.kind === "live") {
      throw new TableBusy(
        `${seen.marker.holder} holds the table's lease, ${uriOf(this.address)}. A later run will go on with the table.`,
      );
    }
    this.seen = seen;
  }

  /** Takes the lease, and returns a client that writes under it. */
  async take(): Promise<Aws> {
    if (!this.address) throw new Error("Changing a table needs a state location.");
    const { aws, holder, settings } = this.run;
    const claim = { holder, state: "held" as const, ttlSeconds: settings.leaseTtlMs / SECOND };
    this.lease ??= await Lease.take(aws, this.address, this.seen.etag, claim);
    if (!this.lease)
      throw new TableBusy(
        "Another job took the table's lease while this run was reading. A later run will go on with the table.",
      );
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
