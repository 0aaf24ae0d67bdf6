import type { Aws } from "../aws/aws.js";
import { CallRate } from "../aws/call-rate.js";
import type { Turns } from "../core/concurrency.js";
import type { Deadline } from "../core/deadline.js";
import type { Log } from "../core/log.js";
import type { Voice } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import type { Holds } from "../holds/holds.js";
import type { Policies } from "../policy/policies.js";
import type { References } from "../references/references.js";
import type { StoredIndex } from "../state/location-index.js";

/** One invocation. Everything that a job uses comes from here, and all but `warm` ends with the invocation. */
export interface Run {
  id: string;
  /** The holder's name in the leases that this run takes. */
  holder: string;
  /** Who made this run's changes, as the history shows it. */
  actor: string;
  dryRun: boolean;
  settings: Settings;
  aws: Aws;
  deadline: Deadline;
  /** What is kept for the next invocation in this process. Nothing else outlives the run. */
  warm: Warm;
  log: Log;
  /** How a remedy that is a call is written in the report: as a Lambda payload, or as a command. */
  voice: Voice;
  holds: Holds;
  policies: Policies;
  references: References;
  /** For work that takes so much memory that no two tables may do it at once. */
  heavyWork: Turns;
}

/** Records that an event found a folder registered, so that further events for the folder need not ask Glue. */
export interface Sighting {
  /** When Glue was asked, or earlier, by AWS's clock. */
  at: number;
  monotonic: number;
  /** Whether retention could drop the partition while the sighting would still be trusted. */
  mayExpire: boolean;
}

/** What a warm instance of a function keeps from one invocation to the next. Losing it costs only requests. */
export class Warm {
  /**
   * The pace of calls to Glue. A worker's invocations are short. If the pace were not kept, each invocation would start
   * too fast and be throttled.
   */
  readonly glueRate = new CallRate();
  /** Whether the state location has been seen to belong to this function's catalog. */
  isCatalogChecked = false;
  /** A location index that could not be stored, as in a dry run, and when it was built, by the monotonic clock. */
  unstoredIndex?: { index: StoredIndex; builtAt: number };
  /** The folders that events have lately found registered, by table and URI, the oldest first. */
  readonly sightings = new Map<string, Sighting>();
}
