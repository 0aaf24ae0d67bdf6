import { setMaxListeners } from "node:events";
import type { Clock } from "./clock.js";
import { MINUTE } from "./duration.js";
import { OutOfTime } from "./errors.js";

/**
 * When an invocation must end. The last quarter of its time, and at most a minute, is the margin, in which no new work
 * starts. Work in flight finishes in the first half of the margin. The second half is for recording what was done,
 * saving a cursor (the place from which the next invocation goes on) and releasing a lease.
 */
export class Deadline {
  private readonly end: number;
  private readonly margin: number;

  constructor(
    private readonly clock: Clock,
    allowedMs = Number.POSITIVE_INFINITY,
    private readonly interrupt?: AbortSignal,
  ) {
    this.end = clock.monotonic() + allowedMs;
    this.margin = Math.min(allowedMs / 4, MINUTE);
  }

  /**
   * Calls `action` when the run is interrupted, or at once if it already was. Returns a function that cancels the call.
   */
  onInterrupt(action: () => void): () => void {
    const { interrupt } = this;
    if (!interrupt) return () => {};
    if (interrupt.aborted) action();
    // Every request in flight may listen, and Node would warn of a leak above ten listeners.
    setMaxListeners(0, interrupt);
    interrupt.addEventListener("abort", action);
    return () => interrupt.removeEventListener("abort", action);
  }

  get wasInterrupted(): boolean {
    return this.interrupt?.aborted === true;
  }

  /** Whether the margin has begun, or will have begun `inMs` from now. */
  isNear(inMs = 0): boolean {
    return this.wasInterrupted || this.left() - inMs <= this.margin;
  }

  stopIfNear(): void {
    if (this.isNear()) throw new OutOfTime();
  }

  /** The milliseconds that a request for ordinary work may still take. */
  leftForWork(): number {
    return this.left() - this.margin / 2;
  }

  /** The milliseconds left to record what was done. This leaves time to save a cursor and release a lease. */
  leftForClosing(): number {
    return this.left() - this.margin / 4;
  }

  /** The milliseconds left to save a cursor or release a lease. */
  leftForUrgent(): number {
    return this.left() - this.margin / 10;
  }

  private left(): number {
    return this.end - this.clock.monotonic();
  }
}
