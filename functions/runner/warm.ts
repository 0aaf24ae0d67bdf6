import { CallRate } from "../aws/call-rate.js";
import type { StoredIndex } from "../state/location-index.js";

/** What a warm instance of a function keeps from one invocation to the next. Losing it costs only requests. */
export class Warm {
  /** A worker's invocations are short, so each would otherwise find Glue's limit anew by being refused. */
  readonly glueRate = new CallRate();
  /** Whether the state location has been seen to belong to this function's catalog. */
  isCatalogChecked = false;
  /** An index that could not be stored, as in a dry run, and when it was built, by the monotonic clock. */
  unstoredIndex?: { index: StoredIndex; builtAt: number };
}
