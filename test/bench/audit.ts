import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { bundleCommand } from "../../infra/bundle.js";
import { LATENCY_MS, megabytes, openRig, printHead, printRow, seconds, verdict } from "./rig.js";
import { wideTable } from "./shapes.js";

/** On Linux, `maxRSS` starts at the size of the process that the command was forked from, which holds the sandbox. */
const REPORT_PEAK = `data:text/javascript,${encodeURIComponent(`
  import { readFileSync } from "node:fs";
  process.on("exit", () => {
    const status = process.platform === "linux" ? readFileSync("/proc/self/status", "utf8") : "";
    console.error("peak", /^VmHWM:\\s*(\\d+)/m.exec(status)?.[1] ?? process.resourceUsage().maxRSS);
  });
`)}`;

/** Runs the built command against the rig. Its output is counted and not kept, unless it is small. */
export async function runCommand(rig, dist, args, nodeOptions = []) {
  const env = { ...rig.server.env, TABLEKEEPER_STATE_LOCATION: "s3://state/" };
  const all = [...nodeOptions, "--import", REPORT_PEAK, join(dist, "cli.mjs"), ...args];
  const run = await rig.measure(() =>
    promisify(execFile)(process.execPath, all, { env, maxBuffer: 2 ** 30, encoding: "buffer" }).catch((error) => error),
  );
  const peak = /peak (\d+)/.exec(run.result.stderr);
  assert.ok(peak, String(run.result.stderr));
  return { ...run, stdout: run.result.stdout, peakBytes: Number(peak[1]) * 1024 };
}

export async function benchAudit(dist, size) {
  await bundleCommand(dist);
  printHead("An audit of one table", "Table", "Time", "Requests", "Peak memory", "Target");
  for (const [partitions, latencyMs] of [
    [50_000, 5 * LATENCY_MS],
    [size, 0],
  ]) {
    const rig = await openRig(dist);
    rig.fill("large", wideTable(partitions));
    rig.createTable("large", ["dt", "shard"]);
    for (const count of ["unregistered", "partitions"]) {
      if (count === "partitions") await rig.runToEnd("discover-partitions", { table: "bench.large" });
      rig.sandbox.latencyMs = latencyMs;
      // Left to itself on a large machine, Node lets garbage pile up that it would collect on a small one.
      const { ms, requests, peakBytes, stdout } = await runCommand(
        rig,
        dist,
        ["audit", "--json"],
        ["--max-old-space-size=832"],
      );
      rig.sandbox.latencyMs = 0;
      assert.equal(JSON.parse(stdout).totals[count], partitions);
      const title = `${partitions.toLocaleString("en")} ${count === "partitions" ? "registered" : count}, ${latencyMs} ms a request`;
      printRow(title, seconds(ms), requests, megabytes(peakBytes), verdict("1 GB", peakBytes <= 2 ** 30));
    }
    await rig.server.close();
  }
}
