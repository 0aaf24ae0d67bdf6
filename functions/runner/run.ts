import type { Aws } from "../aws/aws.js";
import type { Turns } from "../core/concurrency.js";
import type { Deadline } from "../core/deadline.js";
import type { Log } from "../core/log.js";
import type { Voice } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import type { Holds } from "../holds/holds.js";
import type { References } from "../references/references.js";
import type { Warm } from "./warm.js";

/** One invocation. Everything that a job uses comes from here, and ends with it. */
export interface Run {
  id: string;
  /** The name that its leases carry. */
  holder: string;
  /** Who the history says made its changes. */
  actor: string;
  dryRun: boolean;
  settings: Settings;
  aws: Aws;
  deadline: Deadline;
  /** The one thing that may outlive it. */
  warm: Warm;
  log: Log;
  /** How remedies that are calls get written in its report. */
  voice: Voice;
  holds: Holds;
  references: References;
  /** For work that takes so much memory that no two tables may do it at once. */
  heavyWork: Turns;
}
