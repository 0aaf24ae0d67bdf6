/** The data from which the Terraform module builds the same stack as the template. `npm run generate` writes it. */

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
import { RIGHTS, type Right, type Scope } from "./rights.js";

export const BLUEPRINT_FILE = "infra/terraform/blueprint.json";

export const EVERY_RIGHT: (Omit<Right, "on"> & { on: Scope | LakeRight["on"] })[] = [...LAKE_RIGHTS, ...RIGHTS];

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
