/** The files that are made from the stack's tables. `npm run generate` writes them, and a test sees that they are current. */

import { type FunctionName, LAKE_RIGHTS, type LakeRight } from "../../functions/runtime/grants.js";
import { METRIC_DIMENSION, METRIC_NAMESPACE, METRICS_OF } from "../../functions/runtime/metrics.js";
import { KEEP_ACTIVE } from "../../functions/runtime/payload.js";
import { MARKER_NAME } from "../../functions/session/session.js";
import { LASTING_NAMES, STAGING_NAMES } from "../../functions/table/staging-names.js";
import { ALARM_RULES } from "./alarms.js";
import { GRAPHS, TROUBLE_QUERY } from "./dashboard.js";
import {
  DEFINITIONS,
  KEEP_ACTIVE_SCHEDULE,
  REGIONS_WITHOUT_MAPPING_TAGS,
  REGIONS_WITHOUT_RECURSION_SETTING,
} from "./plans.js";
import { RIGHTS, type Right, SCOPES, type Scope } from "./rights.js";

export const BLUEPRINT_FILE = "infra/terraform/blueprint.json";
export const ROLES_PAGE_FILE = "docs/reference/roles.md";

const EVERY_RIGHT: (Omit<Right, "on"> & { on: Scope | LakeRight["on"] })[] = [...LAKE_RIGHTS, ...RIGHTS];

/** What the Terraform module reads, so that it states no right, alarm or graph a second time. */
export function blueprint(): object {
  return {
    generated: "by npm run generate, from infra/stack",
    functions: Object.entries(DEFINITIONS).map(([name, definition]) => ({
      name,
      ...definition,
      metrics: METRICS_OF[name as FunctionName],
    })),
    rights: EVERY_RIGHT.map(({ why, ...right }) => right),
    alarms: ALARM_RULES,
    graphs: GRAPHS,
    troubleQuery: TROUBLE_QUERY,
    metricNamespace: METRIC_NAMESPACE,
    metricDimension: METRIC_DIMENSION,
    stagingNames: STAGING_NAMES,
    lastingNames: LASTING_NAMES,
    markerName: MARKER_NAME,
    keepActive: { expression: KEEP_ACTIVE_SCHEDULE, input: JSON.stringify(KEEP_ACTIVE) },
    regionsWithoutRecursionSetting: REGIONS_WITHOUT_RECURSION_SETTING.source,
    regionsWithoutMappingTags: REGIONS_WITHOUT_MAPPING_TAGS.source,
  };
}

const PLACES: Record<Scope | LakeRight["on"], string> = {
  ...SCOPES,
  lakeBuckets: "`LAKE_BUCKETS`",
  purgeBuckets: "the buckets of `PURGE_LOCATIONS`",
  purged: "objects under `PURGE_LOCATIONS`",
  cleanedBuckets: "the buckets of `SCRATCH_ROOTS` and `STAGING_LOCATIONS`",
  cleaned: "objects under `SCRATCH_ROOTS`, and in staging directories under `STAGING_LOCATIONS`",
  markers: `\`${MARKER_NAME}\` files under \`SCRATCH_ROOTS\``,
};

const INTRODUCTION = `# Roles

<!-- Written by \`npm run generate\` from infra/stack/rights.ts and functions/runtime/grants.ts. -->

Each function has a role of its own, \`tablekeeper-STAGE-REGION-FUNCTION\`, which only Lambda may assume. These are all of
its rights, whichever way it is [deployed](deployment.md). It has no managed policy.

- A right on a parameter that is not set is left out. So by default no role can read, write or delete any file of the lake.
- *The patterns* are \`DATABASE_PATTERN\` and \`TABLE_PATTERN\`.
- No role can create, alter or drop a table or a database, or change a bucket.
- Rights in the lake end where a prefix of \`ROLES\` begins. There the same rights are the
  [session policy](identities.md#sessions) of the role that is assumed.
- \`clean-scratch\` has no right in the catalog unless \`SCRATCH_ROOTS\` or \`STAGING_LOCATIONS\` is set.
`;

const NAMES = Object.keys(DEFINITIONS) as FunctionName[];
const QUEUE_SCOPES = ["queue", "outbox", "queueKey"];

const code = (items: string[]): string => items.map((item) => `\`${item}\``).join(", ");
const shortName = (name: FunctionName): string => name.replace(/-.*/, "");
const table = (header: string[], rows: string[][]): string =>
  [
    `| ${header.join(" | ")} |`,
    `|${"---|".repeat(header.length)}`,
    ...rows.map((row) => `| ${row.join(" | ")} |`),
  ].join("\n");

function rightRow({ to, deny, actions, on, keys, condition = {}, why }: (typeof EVERY_RIGHT)[number]): string[] {
  const holders = NAMES.filter((name) => to.includes(name) && (DEFINITIONS[name].queue || !QUEUE_SCOPES.includes(on)));
  const conditions = Object.entries(condition).flatMap(([operator, values]) =>
    Object.entries(values).map(([key, value]) => `, only if \`${key}\` ${conditionInWords(operator, value)}`),
  );
  return [
    holders.length === NAMES.length ? "all" : holders.map(shortName).join(", "),
    `${deny ? "**denied:** " : ""}${code(actions)}`,
    `${keys ? `${code(keys)} in ` : ""}${PLACES[on]}${conditions.join("")}`,
    why,
  ];
}

function conditionInWords(operator: string, value: string): string {
  if (operator === "Null") return value === "false" ? "is set" : "is not set";
  return `is \`${value}\``;
}

export function rolesPage(): string {
  const roles = NAMES.map((name) => [shortName(name), code([name]), DEFINITIONS[name].description]);
  return `${INTRODUCTION}
${table(["Role", "`FUNCTION`", "What it does"], roles)}

## Rights

${table(["Roles", "Actions", "On", "Why"], EVERY_RIGHT.map(rightRow))}
`;
}
