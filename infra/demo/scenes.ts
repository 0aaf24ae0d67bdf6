/** The scenes that `npm start` plays. They share one sandbox, so each scene builds on those before it. */

import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, MINUTE, SECOND } from "../../functions/core/duration.js";
import type { Report } from "../../functions/core/report.js";
import type { Audit } from "../../functions/reports/audit/audit.js";
import type { FunctionName } from "../../functions/runtime/grants.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { BUCKET, describeCatalog, SCRATCH_ROOT, setProperties, TABLE } from "./sample-lake.js";

/** What a scene works with. This is a stage as in a theatre, and not a deployment's stage. */
export interface Stage {
  sandbox: Sandbox;
  env: Record<string, string>;
  invoke(name: FunctionName, event?: object): Promise<Report>;
  /** Runs the built `tablekeeper` command, and gives what it prints. */
  command(...args: string[]): Promise<string>;
}

const heading = (title: string): void => console.log(`\n${title}`);
const say = (label: string, text: string): void => console.log(`  ${label.padEnd(20)}${text}`);
const keysUnder = ({ sandbox }: Stage, prefix: string): string[] => sandbox.s3.keys(BUCKET, prefix);

const PAGE = "dist/audit.html";
const POLICY = "infra/demo/policy.yaml";

async function audit({ command }: Stage): Promise<void> {
  heading("1. A first look at a lake that others made. The audit needs no deployment, and changes nothing");
  const args = ["audit", "--retain", "90d", "--orphans", `s3://${BUCKET}/`, "--html", PAGE, "--json"];
  const { tables, orphans } = JSON.parse(await command(...args)) as Audit;
  for (const { table, findings } of tables) if (findings[0]) say(table, findings[0].text.split(/(?<=\.) /, 1).join());
  say("in no table", orphans.map(({ location }) => location).join(", "));
  say("the whole audit", `${PAGE}, for a browser`);
}

async function discovery({ sandbox, invoke }: Stage): Promise<void> {
  heading(`2. Files have landed, and the catalog of ${TABLE} has not kept up`);
  say("catalog before", describeCatalog(sandbox));
  const { added, dropped, tables } = await invoke("discover-partitions");
  say("discover-partitions", `added ${added}, dropped ${dropped} whose directory is gone`);
  for (const { reason } of tables[0]?.notes ?? []) say("", `left out: ${reason}`);
  say("catalog after", describeCatalog(sandbox));
}

async function upload({ sandbox, invoke }: Stage): Promise<void> {
  heading("3. An upload becomes a partition, with no wait for the timer");
  const key = "orders/day=2026-12-03/city=Lima/part-0.parquet";
  sandbox.s3.put(BUCKET, key, "sample rows");
  say("upload", `s3://${BUCKET}/${key}`);
  const detail = { bucket: { name: BUCKET }, object: { key } };
  const { tables } = await invoke("register-objects", { source: "aws.s3", "detail-type": "Object Created", detail });
  for (const { action, values = [] } of tables[0]?.changes ?? [])
    say("register-objects", `${action} [${values.join(" ")}]`);
}

async function startJob({ env }: Stage, user: string): Promise<ChildProcess> {
  const job = fork(new URL("producer.mjs", import.meta.url), [SCRATCH_ROOT, user], { env, execArgv: [] });
  const [first] = await Promise.race([once(job, "message"), once(job, "exit")]);
  if (first !== "working") throw new Error("The sample job did not start.");
  return job;
}

async function scratch(stage: Stage): Promise<void> {
  heading("4. Two jobs hold scratch sessions, and one is killed");
  const describe = (): string =>
    ["killed", "living"].map((user) => `tmp/${user}/: ${keysUnder(stage, `tmp/${user}/`).length} objects`).join(", ");
  const [killed, living] = await Promise.all([startJob(stage, "killed"), startJob(stage, "living")]);
  say("scratch before", describe());
  killed.kill("SIGKILL");
  say("SIGKILL", "the killed job's lease of three seconds runs out, while the other job renews its lease");
  // The lease of three seconds has a margin of two, and S3's times are in whole seconds.
  await sleep(6.5 * SECOND);
  const { sessions } = await stage.invoke("clean-scratch");
  say("clean-scratch", `removed ${sessions?.removed}, in use ${sessions?.inUse}`);
  say("scratch after", describe());
  living.kill();
}

async function retention(stage: Stage): Promise<void> {
  const { sandbox, invoke } = stage;
  const setPeriod = (period: string): void =>
    setProperties(sandbox, { "partition.retention.period": period, "external.table.purge": "true" });
  heading("5. Someone sets partition.retention.period to 7, and means days. As in Hive, that is seven seconds");
  setPeriod("7");
  sandbox.advance(MINUTE);
  const files = keysUnder(stage, "orders/").length;
  const { expired, tables } = await invoke("expire-partitions");
  say("expire-partitions", `expired ${expired}; their data is due for deletion at ${tables[0]?.changes?.[0]?.purgeAt}`);
  for (const warning of tables[0]?.warnings ?? []) say("", `warning: ${warning}`);
  say("catalog", describeCatalog(sandbox));
  setPeriod("7d");
  const { restored } = await invoke("restore-partitions", { table: TABLE });
  say("restore-partitions", `restored ${restored}, once the period reads 7d`);
  sandbox.advance(2 * DAY);
  const { purged = 0 } = await invoke("expire-partitions");
  say("two days later", `purged ${purged}; ${keysUnder(stage, "orders/").length} of ${files} files are there`);
  say("catalog", describeCatalog(sandbox));
}

async function hold(stage: Stage): Promise<void> {
  const { sandbox, invoke, command } = stage;
  heading("6. A week later the partitions really expire, and a court asks for Oslo's orders");
  sandbox.advance(7 * DAY);
  say("expire-partitions", `expired ${(await invoke("expire-partitions")).expired}`);
  sandbox.advance(MINUTE);
  const placed = await command("hold", TABLE, "--partition", "city=Oslo", "--reason", "Case 4711");
  say("hold", placed.split("\n", 1).join());
  sandbox.advance(2 * DAY);
  const { purged, held } = await invoke("expire-partitions");
  const left = keysUnder(stage, "orders/").filter((key) => key.includes("city=Oslo")).length;
  say("two days later", `purged ${purged}, held ${held}; ${left} files of Oslo are there`);
  say("history", "");
  console.log((await command("history", TABLE, "--since", "3d")).trimEnd().replace(/^/gm, "    "));
}

async function policy({ command }: Stage): Promise<void> {
  heading(`7. What a policy would change: tablekeeper policy plan ${POLICY}`);
  const plan = await command("policy", "plan", POLICY);
  console.log(plan.trimEnd().replaceAll("\n\n", "\n").replace(/^/gm, "  "));
}

export const SCENES = [audit, discovery, upload, scratch, retention, hold, policy];
