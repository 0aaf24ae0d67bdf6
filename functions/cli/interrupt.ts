import { systemClock } from "../core/clock.js";
import { SECOND } from "../core/duration.js";
import { exitCodeOf, type Terminal } from "./terminal.js";

/** The signals that ask a command to end. */
export const ENDING: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/**
 * The first Ctrl-C asks `action` to stop cleanly, through an abort signal whose `reason` is the exit code. A second
 * Ctrl-C quits at once.
 */
export async function interruptibly<Result>(
  terminal: Terminal,
  action: (interrupt: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const interrupt = new AbortController();
  let firstAt = 0;
  const unlisten = terminal.onSignals(ENDING, (signal) => {
    if (!interrupt.signal.aborted) {
      firstAt = systemClock.monotonic();
      terminal.tell(["", "Stopping and releasing leases. Press Ctrl-C again to quit at once and let them expire."]);
      interrupt.abort(exitCodeOf(signal));
      // Under npx one key press arrives twice, from the terminal and from npm. So a quick second signal is ignored.
    } else if (systemClock.monotonic() - firstAt > SECOND / 2) terminal.process.exit(exitCodeOf(signal));
  });
  try {
    return await action(interrupt.signal);
  } finally {
    unlisten();
  }
}
