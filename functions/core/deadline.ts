import { setMaxListeners } from "node:events";
import type { Clock } from "./clock.js";
import { MINUTE } from "./duration.js";
import { OutOfTime } from "./errors.js";

/**
 * The end of an invocation. Its last quarter (a minute at most) is the margin: in the first half of that, work in
 * flight finishes; the second half is kept for saving a cursor and releasing a lease.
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

  /** Calls `action` at an interruption, or at once if one has come. Returns the function that cancels this. */
  onInterrupt(action: () => void): () => void {
    const { interrupt } = this;
    if (!interrupt) return () => {};
    if (interrupt.aborted) action();
    setMaxListeners(0, interrupt);
    interrupt.addEventListener("abort", action);
    return () => interrupt.removeEventListener("abort", action);
  }

  get wasInterrupted(): boolean {
    return this.interrupt?.aborted === true;
  }

  /** Now, or `inMs` from now. */
  isNear(inMs = 0): boolean {
    return this.wasInterrupted || this.left() - inMs <= this.margin;
  }

  stopIfNear(): void {
    if (this.isNear()) throw new OutOfTime();
  }

  leftForWork(): number {
    return this.left() - this.margin / 2;
  }

  /** For recording what was done. It leaves time for a cursor and a lease. */
  leftForClosing(): number {
    return this.left() - this.margin / 4;
  }

  leftForUrgent(): number {
    return this.left() - this.margin / 10;
  }

  private left(): number {
    return this.end - this.clock.monotonic();
  }
}
