import { readTablePattern } from "../../functions/core/name-pattern.js";
import { Prefix } from "../../functions/core/prefix.js";
import { audit } from "../../functions/reports/audit/audit.js";
import { startRun } from "../../functions/runtime/host.js";
import { openCommand } from "../cli/command.js";

export const NOT_OPTED_IN = { "discover.partitions": undefined };
export const [TEMPLATE, PERIOD, PURGE] = [
  "storage.location.template",
  "partition.retention.period",
  "external.table.purge",
];
export const [TIMESTAMP, FORMAT] = ["tablekeeper.retention.timestamp", "tablekeeper.retention.format"];

/** A run that only reads, and reaches a sandbox directly, without the SDK. */
export function lookAt(lake, sandbox, settings = {}) {
  return startRun(
    "discover-partitions",
    lake.host({ sendAs: () => sandbox.send, stateOptional: true, settings }),
    true,
  );
}

export function auditOf(lake, sandbox = lake.sandbox, { pattern = "*", orphans, period, settings } = {}) {
  const request = { pattern: readTablePattern(pattern), orphans: orphans && Prefix.read(orphans), period };
  return audit(lookAt(lake, sandbox, settings), request);
}

/** A lake with the command, `lake.audit(options)`, and `lake.audited()`, which gives the result for `db.t`. */
export async function openAudit(settings = {}) {
  const lake = await openCommand(settings);
  return Object.assign(lake, {
    audit: (options) => auditOf(lake, lake.sandbox, options),
    audited: async (options) =>
      (await auditOf(lake, lake.sandbox, options)).tables.find(({ table }) => table === "db.t"),
    definitionOf: (Name = "t") => lake.sandbox.call("GetTable", { DatabaseName: "db", Name }).Table,
  });
}

/** Writes files under s3://b/t/ on the day that each key names, as a producer does. */
export function putOnTime(lake, ...keys) {
  for (const key of keys)
    lake.sandbox.s3.put("b", `t/${key}`, "x", { lastModified: Date.parse(/\d{4}-\d\d-\d\d/.exec(key)[0]) });
}

export const codesOf = ({ findings }) => findings.map(({ code }) => code);

/** `db.t`, with one registered partition for each value. `listed` is how the listing shows each one's file. */
export async function lakeWith(values, properties = {}, listed = {}) {
  const lake = await openAudit();
  lake.skipHttp();
  const t = lake.table({ properties });
  for (const value of values) {
    lake.sandbox.s3.put("b", `t/dt=${value}/f`, "x", listed);
    t.add(value, `dt=${value}`);
  }
  return Object.assign(lake, { t });
}

/** The table that an audit puts first. */
export const auditedTable = async (lake) => (await lake.json("audit")).tables[0];
