import type { Aws } from "../aws/aws.js";
import { deleteObject, swapObject } from "../aws/objects.js";
import { describeDuration, SECOND } from "../core/duration.js";
import { KnownError, messageOf } from "../core/errors.js";
import { type Address, uriOf } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { type Marker, markerStatusOf } from "./marker.js";

/** What a holder writes into the marker. The lease adds a new `writeId` to each write. */
export type Claim = Omit<Marker, "writeId">;

export class LeaseLost extends KnownError {
  override name = "LeaseLost";
  protected readonly kind = "leaseLost";
}

/** The marker is gone: someone deleted it, or a cleaner took the lease and has already finished. */
export class MarkerDeleted extends LeaseLost {}

/** The holder set a maximum age, and the lease has reached it. */
export class MaxAgeReached extends LeaseLost {}

const LONGEST_REQUEST = 30 * SECOND;

/**
 * A lock that is held through a marker object in S3, and renewed in the background. A request that was already sent can
 * still arrive after the lease is lost. So whatever is done under a lease must also be safe to do twice.
 */
export class Lease {
  private readonly lost = new AbortController();
  /** The ids of writes to the marker whose replies were lost, so that they may or may not have been applied. */
  private readonly unsettled = new Set<string>();
  private readonly urgent: Aws;
  private readonly ttlMs: number;
  private etag: string | undefined;
  private validUntil = Number.POSITIVE_INFINITY;
  /** When the maximum age is reached. No renewal extends the lease past it. */
  private readonly endsAt: number;
  private lastFault = "";
  /** Whether the last write that was refused found no marker at all. */
  private isDeleted = false;
  private ended = false;
  private renewing: Promise<void> = Promise.resolve();
  private cancelRenewal = (): void => {};
  private cancelExpiry = (): void => {};

  /** The client for the holder's work. Before each attempt at a write, it checks that the lease is still held. */
  readonly aws: Aws;

  private constructor(
    aws: Aws,
    private readonly address: Address,
    private readonly claim: Claim,
    private readonly maxAgeMs: number,
  ) {
    this.endsAt = aws.clock.monotonic() + maxAgeMs;
    this.ttlMs = claim.ttlSeconds * SECOND;
    this.aws = aws.with({ beforeWrite: () => this.check() });
    const timeoutMs = Math.min(LONGEST_REQUEST, Math.max(SECOND, this.ttlMs / 6));
    this.urgent = aws.with({ urgent: true, timeoutMs, beforeWrite: () => this.checkHeld() });
  }

  /**
   * Takes the lease if the marker is still as the caller saw it: absent, or with `etag`. The caller must already have
   * decided that the marker is free. Returns undefined if someone else wrote first.
   */
  static async take(
    aws: Aws,
    address: Address,
    etag: string | undefined,
    claim: Claim,
    maxAgeSeconds = Number.POSITIVE_INFINITY,
  ): Promise<Lease | undefined> {
    const lease = new Lease(aws, address, claim, maxAgeSeconds * SECOND);
    lease.etag = etag;
    const sentAt = aws.clock.monotonic();
    if (!(await lease.write(lease.urgent, claim.state))) return undefined;
    lease.extend(sentAt);
    return lease;
  }

  /** Fires before anyone else could take the lease, or as soon as a renewal finds that someone has. */
  get signal(): AbortSignal {
    return this.lost.signal;
  }

  /**
   * Throws unless the lease is still held. Unlike `signal`, this is right even just after the process was suspended.
   */
  check(): void {
    if (this.ended) throw new LeaseLost(`The lease ${uriOf(this.address)} has been given up.`);
    this.checkHeld();
  }

  /** Lets the next holder in at once. False if the lease was already lost. */
  release(): Promise<boolean> {
    return this.end(() => this.write(this.urgent, "released"));
  }

  /**
   * Deletes the marker, as the last step of emptying its prefix. If that fails, the lease is released and the error
   * thrown.
   */
  remove(): Promise<boolean> {
    return this.end(async () => {
      // A write whose reply was lost may have changed the ETag. One more write gives the ETag that the deletion needs.
      if (this.unsettled.size > 0 && !(await this.write(this.urgent, this.claim.state))) return false;
      try {
        await deleteObject(this.urgent, this.address, this.etag);
        return true;
      } catch (error) {
        await this.write(this.urgent, "released").catch(() => false);
        throw error;
      }
    });
  }

  private async end(lastStep: () => Promise<boolean>): Promise<boolean> {
    if (this.ended) return false;
    this.ended = true;
    this.cancelRenewal();
    await this.renewing;
    try {
      return await lastStep();
    } catch (error) {
      if (error instanceof LeaseLost) return false;
      throw error;
    } finally {
      this.cancelExpiry();
    }
  }

  private checkHeld(): void {
    if (this.aws.clock.monotonic() >= this.validUntil) this.expire();
    this.signal.throwIfAborted();
  }

  private expire(): void {
    if (this.validUntil === this.endsAt)
      this.lose(`it reached its maximum age of ${describeDuration(this.maxAgeMs)}`, MaxAgeReached);
    else this.lose(`it could not be renewed in time${this.lastFault && ` (${this.lastFault})`}`);
  }

  private lose(why: string, Loss = LeaseLost): void {
    this.cancelRenewal();
    this.cancelExpiry();
    this.lost.abort(new Loss(`The lease ${uriOf(this.address)} was lost: ${why}.`));
  }

  /**
   * Counts the TTL from before the write was sent. So the holder stops before anyone else sees the lease as expired.
   */
  private extend(sentAt: number): void {
    const { clock } = this.aws;
    this.validUntil = Math.min(sentAt + this.ttlMs, this.endsAt);
    this.cancelExpiry();
    this.cancelExpiry = clock.after(this.validUntil - clock.monotonic(), () => this.expire(), { background: true });
    this.renewIn(sentAt + this.ttlMs / 3 - clock.monotonic());
  }

  private renewIn(ms: number): void {
    if (this.ended || this.signal.aborted) return;
    const start = (): void => {
      this.renewing = this.renew();
    };
    this.cancelRenewal = this.aws.clock.after(ms, start, { background: true });
  }

  /**
   * Makes one attempt, and sets a background timer for the next. The retries of `Aws` are not used, because their
   * timers would keep the process alive.
   */
  private async renew(): Promise<void> {
    const sentAt = this.aws.clock.monotonic();
    try {
      if (!(await this.write(this.urgent.with({ attempts: 1 }), this.claim.state))) {
        if (this.isDeleted) this.lose("its marker has been deleted", MarkerDeleted);
        else this.lose("someone else has taken it");
      } else if (!this.signal.aborted) this.extend(sentAt);
    } catch (error) {
      this.lastFault = messageOf(error);
      this.renewIn((this.ttlMs / 20) * (0.5 + this.aws.clock.random()));
    }
  }

  private async write(aws: Aws, state: Marker["state"]): Promise<boolean> {
    const writeId = aws.clock.uuid();
    this.unsettled.add(writeId);
    for (;;) {
      const swap = await swapObject(
        aws,
        this.address,
        encodeVersioned("marker", { ...this.claim, state, writeId }),
        this.etag,
      );
      if (swap.won) {
        this.etag = swap.etag;
        this.unsettled.clear();
        return true;
      }
      this.isDeleted = swap.current === undefined;
      // The conflict may be with an earlier write of this holder, whose reply was lost. If so, try again with its ETag.
      const seen = markerStatusOf(swap.current);
      if (!("marker" in seen && this.unsettled.delete(seen.marker.writeId))) return false;
      this.etag = seen.etag;
    }
  }
}
