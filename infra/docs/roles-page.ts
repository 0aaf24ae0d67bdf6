/** The page that lists each right of each role, with its reason. */
import type { FunctionName, LakeRight } from "../../functions/runtime/grants.js";
import { MARKER_NAME } from "../../functions/session/session.js";
import { EVERY_RIGHT } from "../stack/blueprint.js";
import { DEFINITIONS } from "../stack/plans.js";
import { SCOPES, type Scope } from "../stack/rights.js";
import { code, page, table } from "./markdown.js";

const PLACES: Record<Scope | LakeRight["on"], string> = {
  ...SCOPES,
  lakeBuckets: "`LAKE_BUCKETS`",
  purgeBuckets: "the buckets of `PURGE_LOCATIONS`",
  purged: "objects under `PURGE_LOCATIONS`",
  cleanedBuckets: "the buckets of `SCRATCH_ROOTS` and `STAGING_LOCATIONS`",
  cleaned: "objects under `SCRATCH_ROOTS`, and in staging directories under `STAGING_LOCATIONS`",
  markers: `\`${MARKER_NAME}\` files under \`SCRATCH_ROOTS\``,
};

const INTRODUCTION = `Each function has a role of its own, \`tablekeeper-STAGE-REGION-FUNCTION\`, which only Lambda may assume. This page
lists all of the roles' rights, whichever way the stack is [deployed](deployment.md). No role has a managed policy.

- A right on a parameter that is not set is left out. So by default no role can read, write or delete any file of the lake.
- *The patterns* are \`DATABASE_PATTERN\` and \`TABLE_PATTERN\`.
- No role can create, alter or drop a table or a database, or change a bucket.
- Under a prefix of \`ROLES\`, a function has no rights of its own. There the same rights form the
  [session policy](identities.md#sessions) of the role that the function assumes.
- \`clean-scratch\` has no right in the catalog unless \`SCRATCH_ROOTS\` or \`STAGING_LOCATIONS\` is set.`;

const NAMES = Object.keys(DEFINITIONS) as FunctionName[];
const QUEUE_SCOPES = ["queue", "outbox", "queueKey"];

const shortName = (name: FunctionName): string => name.replace(/-.*/, "");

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
  return page("Roles", "infra/stack/rights.ts and functions/runtime/grants.ts", [
    INTRODUCTION,
    table(["Role", "`FUNCTION`", "What it does"], roles),
    "## Rights",
    table(["Roles", "Actions", "On", "Why"], EVERY_RIGHT.map(rightRow)),
  ]);
}
