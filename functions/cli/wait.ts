/** `discover --wait`: asks again until the required partition is ready, or the time is up. */

import { setTimeout } from "node:timers/promises";
import { describeDuration, MINUTE, roughly, SECOND } from "../core/duration.js";
import { RunFailed } from "../core/report.js";
import type { Invoke } from "../runtime/host.js";

const [FIRST_PAUSE, LONGEST_PAUSE] = [SECOND, MINUTE];

/** Only "not yet" and throttling are waited out. Any other failure needs a person, and ends the wait at once. */
export function waitingUpTo(waitMs: number, invoke: Invoke, onWait: (progress: string) => void): Invoke {
  return async (event, host) => {
    const endsAt = host.clock.monotonic() + waitMs;
    for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      try {
        return await invoke(event, host);
      } catch (error) {
        if (!(error instanceof RunFailed && (error.report.notYet || error.report.delayed))) throw error;
        const left = endsAt - host.clock.monotonic();
        if (left <= 0) throw new RunFailed(`${error.message} Gave up after ${describeDuration(waitMs)}.`, error.report);
        const ms = Math.min(pause, left);
        onWait(
          `The partition is not ready. Checking again in ${roughly(Math.max(ms, SECOND))}, for up to ${roughly(Math.max(left, SECOND))} more. ${error.report.tables[0]?.reason}`,
        );
        await setTimeout(ms, undefined, { signal: host.interrupt }).catch(() => {
          throw new RunFailed(error.message, { ...error.report, complete: false });
        });
      }
    }
  };
}
