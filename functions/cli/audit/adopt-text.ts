/** Writes what `adopt` would change, for a terminal or as SQL. */

import type { AdoptEntry, PlannedAdoption } from "../../jobs/adopt/adopt.js";
import { ADOPT_OUTCOMES } from "../../jobs/adopt/adopt.js";

export function adoptionLines(entries: AdoptEntry[]): string[] {
  return entries.flatMap(
    ({ table, outcome, properties, replaces = {}, firstRun, partitions, reason, warnings = [] }) => {
      const settings = Object.entries(properties).map(([name, value]) =>
        name in replaces ? `~ ${name}=${value} (was ${replaces[name]})` : `+ ${name}=${value}`,
      );
      const remarks = [
        reason,
        ...settings,
        firstRun && describeFirstRun(firstRun, partitions),
        ...warnings.map((warning) => `warning: ${warning}`),
      ];
      return [`${table}  ${outcome}`, ...remarks.filter(Boolean).map((remark) => `    ${remark}`)];
    },
  );
}

function describeFirstRun(
  { add, drop, expire, purges }: NonNullable<AdoptEntry["firstRun"]>,
  partitions?: number,
): string {
  const ofAll = partitions === undefined ? "" : ` of ${partitions.toLocaleString("en-US")}`;
  const [added, dropped, expired] = [add, drop, expire].map((count) => count.toLocaleString("en-US"));
  const fate = purges ? " Data that expires is DELETED." : expire > 0 ? " Their data is kept." : "";
  return `The next run would add ${added}, drop ${dropped} and expire ${expired}${ofAll}.${fate}`;
}

export function adoptionSummary(entries: AdoptEntry[]): string {
  const counts = ADOPT_OUTCOMES.map((outcome) => [
    entries.filter((entry) => entry.outcome === outcome).length,
    outcome,
  ]);
  return `In all: ${counts
    .filter(([count]) => count)
    .map((pair) => pair.join(" "))
    .join(", ")}.`;
}

/**
 * Writes Hive's dialect, which Athena and Spark share: a backtick in a name is doubled, and a backslash escapes in a
 * string. A plan without a `target` has no property to set.
 */
export function adoptionSql(plans: PlannedAdoption[]): string[] {
  const name = (text: string): string => `\`${text.replaceAll("`", "``")}\``;
  const string = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const lines = plans.flatMap(({ target, entry }) => {
    if (!target) return [];
    const settings = Object.entries(entry.properties).map(([key, value]) => `  ${string(key)} = ${string(value)}`);
    const start = `ALTER TABLE ${name(target.database)}.${name(target.name)} SET TBLPROPERTIES (`;
    return [start, ...settings.map((line, at) => line + (at < settings.length - 1 ? "," : "")), ");"];
  });
  // Spark and Hive would take a template's `${day}` for a variable of their own, and replace it.
  const note =
    "-- In Spark, first SET spark.sql.variable.substitute=false. In Hive, SET hive.variable.substitute=false.";
  return lines.some((line) => line.includes("${")) ? [note, ...lines] : lines;
}
