import { execFile } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { useBuiltCommand } from "../support/built.js";
import { openLake, pad, times } from "../support/lake.js";

const cli = useBuiltCommand();

test("10,000 tables are audited in a heap that their definitions alone would overflow", async () => {
  const lake = await openLake();
  lake.sandbox.keepRequests = false;
  // Spark keeps a table's whole schema in a property.
  const properties = { "spark.sql.sources.schema": "x".repeat(20_000), "tablekeeper.owner": "data-platform" };
  for (let n = 0; n < 10_000; n++) {
    const table = lake.table({ database: `db${n % 20}`, name: `t${n}`, properties });
    table.put(times(10, (day) => `dt=2026-11-${pad(day + 1)}/f`)).add("2026-11-01", "dt=2026-11-01");
  }
  const page = join(dirname(cli), "audit.html");
  const options = ["--retain", "25d", "--orphans", "s3://b/", "--json", "--html", page];
  const args = ["--max-old-space-size=160", cli, "audit", ...options];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: lake.server.env, maxBuffer: 2 ** 27 });
  expect(JSON.parse(stdout)).toMatchObject({
    complete: true,
    totals: { tables: 10_000, partitions: 10_000, unregistered: 90_000 },
    orphans: [],
  });
  expect(readFileSync(page, "utf8")).toContain("db19.t9999");
  expect(statSync(page).size).toBeLessThan(5_000_000);
});
