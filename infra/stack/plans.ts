import type { FunctionName } from "../../functions/runtime/grants.js";
import type { Deployment } from "./parameters.js";
import type { Schedule } from "./schedule.js";
import { logicalId } from "./template.js";

interface Definition {
  description: string;
  /** The queue that the function reads. A function also sends to its own `work` queue. */
  queue?: "work" | "events";
  /** The parameter that sets the function's schedule. */
  timer?: "DISCOVER_SCHEDULE" | "EXPIRE_SCHEDULE" | "SCRATCH_SCHEDULE";
}

export const DEFINITIONS: Record<FunctionName, Definition> = {
  "discover-partitions": {
    description: "Adds and drops partitions so that the catalog matches S3",
    queue: "work",
    timer: "DISCOVER_SCHEDULE",
  },
  "register-objects": { description: "Adds the partition of each new object", queue: "events" },
  "expire-partitions": {
    description: "Drops partitions that are past their retention period, and purges their data",
    queue: "work",
    timer: "EXPIRE_SCHEDULE",
  },
  "restore-partitions": { description: "Brings back expired partitions whose data is still there" },
  "clean-scratch": {
    description: "Removes dead scratch sessions and abandoned staging directories",
    queue: "work",
    timer: "SCRATCH_SCHEDULE",
  },
  "hold-deletions": { description: "Places, lists and releases holds, which forbid drops and deletions" },
};

/** In a VPC, each function without a timer is invoked this often, so that Lambda does not deactivate the function. */
export const KEEP_ACTIVE_SCHEDULE = "rate(7 days)";
/** Lambda stops no recursive loops in these regions, and refuses the setting that allows a loop. */
export const REGIONS_WITHOUT_RECURSION_SETTING = /^(?:us-gov-.*|mx-central-1|ap-southeast-6)$/;
/** In these regions the stack puts no tags on an event source mapping, which connects a queue to its function. */
export const REGIONS_WITHOUT_MAPPING_TAGS = /^us-gov-/;

export interface Queue {
  id: string;
  name: string;
}

/** What the parts of the stack must agree on about one function. */
export interface FunctionPlan {
  name: FunctionName;
  description: string;
  deployedName: string;
  roleId: string;
  timeoutSeconds: number;
  schedule?: Schedule;
  source?: { kind: "work" | "events"; queue: Queue; deadLetters: Queue; visibilitySeconds: number };
}

/** Kept short, because SQS delivers a failed event again only after six times this timeout. */
const EVENT_TIMEOUT_SECONDS = 60;

export function planFunctions({ name: stack, parameters }: Deployment): FunctionPlan[] {
  return (Object.entries(DEFINITIONS) as [FunctionName, Definition][]).map(([name, { description, queue, timer }]) => {
    const kind = queue === "work" && parameters.QUEUE_URL === "none" ? undefined : queue;
    const timeoutSeconds = kind === "events" ? EVENT_TIMEOUT_SECONDS : parameters.TIMEOUT;
    const deployedName = `${stack}-${name}`;
    const source = kind && {
      kind,
      queue: { id: logicalId(name, "queue"), name: deployedName },
      deadLetters: { id: logicalId(name, "dead-letter-queue"), name: `${deployedName}-dead` },
      visibilitySeconds: 6 * timeoutSeconds,
    };
    const schedule = timer && parameters[timer];
    return { name, description, deployedName, roleId: logicalId(name, "role"), timeoutSeconds, schedule, source };
  });
}
