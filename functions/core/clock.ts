import { randomUUID } from "node:crypto";

/** A leap of the wall clock must be longer than this to count as a sleep of the machine. */
const SHORTEST_SLEEP_MS = 1000;

/** Timers, randomness and elapsed time. There is no wall clock here: "now" is the `Date` of an AWS reply. */
export interface Clock {
  monotonic(): number;
  /** Returns the function that cancels the timer. A background timer does not keep the process alive. */
  after(ms: number, action: () => void, options?: { background?: boolean }): () => void;
  random(): number;
  uuid(): string;
}

/**
 * Makes a monotonic clock that also counts the time for which the machine slept. Linux stops its own monotonic clock
 * during sleep, but leases run out all the same. So each leap forward of the wall clock counts as time that has passed.
 * If a leap was only a correction of the wall clock, a lease ends early, which is safe.
 */
export function countingSleep(awake = (): number => performance.now(), wall = (): number => Date.now()): () => number {
  // `lead` is how far the wall clock was ahead of `awake` at the last reading.
  let [slept, lead] = [0, wall() - awake()];
  return () => {
    const now = awake();
    const leap = wall() - now - lead;
    if (leap > SHORTEST_SLEEP_MS) slept += leap;
    lead += leap;
    return now + slept;
  };
}

export const systemClock: Clock = {
  monotonic: countingSleep(),
  after(ms, action, options) {
    const timer = setTimeout(action, Math.max(0, ms));
    if (options?.background) timer.unref();
    return () => clearTimeout(timer);
  },
  random: () => Math.random(),
  uuid: () => randomUUID(),
};

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}
