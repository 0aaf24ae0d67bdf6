import { SECOND } from "../core/duration.js";

/**
 * All rates here are in calls a second. A refusal after only a few calls says little, so at least this rate is assumed
 * to have been tried.
 */
const LEAST_ASSUMED = 8;
const SLOWEST = 0.2;
/** Recovery is slow on purpose: the account's query engines share the limit, and get what is left meanwhile. */
const DOUBLES_IN = 15 * SECOND;
const UNLIMITED_ABOVE = 1000;

/**
 * Paces the calls to a service whose limit on their rate is unpublished, as Glue's is. Calls go unpaced until one is
 * refused. Each refusal then halves the rate, and time restores it. All times are of one monotonic clock.
 */
export class CallRate {
  private slowed = { at: Number.NEGATIVE_INFINITY, rate: UNLIMITED_ABOVE };
  private nextAt = Number.NEGATIVE_INFINITY;
  /** When the calls of the last second were accepted. */
  private readonly accepted: number[] = [];

  /** How long a call must wait. The caller must then ask again, since another call may have gone first. */
  waitMs(now: number): number {
    return Math.max(0, this.nextAt - now);
  }

  /** `random` is from 0 to 1. Uneven gaps keep workers that were refused together from staying in step. */
  noteSent(now: number, random: number): void {
    const rate = this.rateAt(now);
    if (rate < UNLIMITED_ABOVE) this.nextAt = Math.max(now, this.nextAt) + (2 * random * SECOND) / rate;
  }

  noteAccepted(now: number): void {
    this.accepted.push(now);
    this.forgetBefore(now - SECOND);
  }

  noteRefused(sentAt: number, now: number): void {
    // This call was sent before the last slowing down, so the rate has already been halved for it.
    if (sentAt < this.slowed.at) return;
    this.forgetBefore(now - SECOND);
    const tried = Math.min(this.rateAt(now), Math.max(LEAST_ASSUMED, this.accepted.length));
    this.slowed = { at: now, rate: Math.max(SLOWEST, tried / 2) };
  }

  private rateAt(now: number): number {
    return this.slowed.rate * 2 ** ((now - this.slowed.at) / DOUBLES_IN);
  }

  private forgetBefore(time: number): void {
    while ((this.accepted[0] ?? time) < time) this.accepted.shift();
  }
}

const MOST_IN_FLIGHT = 48;
/** The SDK holds several copies of a body while it sends or parses it. */
const MOST_BYTES_IN_FLIGHT = 8 * 1024 * 1024;

/**
 * Bounds the requests in flight to one service, by number and by bytes. The number halves on throttling and creeps
 * back on success.
 */
export class Throttle {
  private limit = MOST_IN_FLIGHT;
  private inFlight = 0;
  private bytes = 0;
  private readonly waiting: { bytes: number; admit(): void }[] = [];

  enter(bytes: number): Promise<void> {
    return new Promise((admit) => {
      this.waiting.push({ bytes, admit });
      this.admit();
    });
  }

  leave(bytes: number, throttled: boolean): void {
    this.inFlight--;
    this.bytes -= bytes;
    this.limit = throttled ? Math.max(1, this.limit / 2) : Math.min(MOST_IN_FLIGHT, this.limit + 1 / this.limit);
    this.admit();
  }

  private admit(): void {
    for (let next = this.waiting[0]; next && this.inFlight + 1 <= this.limit; next = this.waiting[0]) {
      if (this.inFlight > 0 && this.bytes + next.bytes > MOST_BYTES_IN_FLIGHT) return;
      this.inFlight++;
      this.bytes += next.bytes;
      this.waiting.shift();
      next.admit();
    }
  }
}
