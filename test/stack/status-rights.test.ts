import { expect, test } from "vitest";
import { readStatus } from "../../functions/reports/status/status.js";
import { startRun } from "../../functions/runtime/host.js";
import { readComebacks } from "../../functions/state/history.js";
import { openDirectLake } from "../support/direct-lake.js";
import { DAY } from "../support/lake.js";
import { enforce } from "./iam.js";
import { stackOf } from "./stack-of.js";

test("the role of expire-partitions may read all that status reads, and a table's journal", async () => {
  const settings = { STATE_LOCATION: "s3://state/tk/", PURGE_LOCATIONS: "s3://lake/t/", DATABASE_PATTERN: "db" };
  const lake = await openDirectLake(settings);
  lake.sandbox.s3.createBucket("lake");
  const properties = { "partition.retention.period": "7d", "external.table.purge": "true" };
  lake.table({ location: "s3://lake/t", properties }).put("dt=1/f");
  lake.table({ database: "hr", name: "staff", location: "s3://lake/staff" }).put("dt=1/f").add("1", "dt=1");
  await lake.discover();
  lake.sandbox.advance(8 * DAY);
  await lake.hold({ table: "hr.staff", partition: { dt: "1" }, reason: "It lies outside the patterns" });
  await lake.hold({ database: "hr", reason: "So does this" });
  await lake.discover();
  await lake.expire();

  const { statements } = stackOf(settings);
  const refused = enforce(lake.sandbox, () => statements["expire-partitions"]);
  const run = startRun("expire-partitions", lake.host({ sendAs: () => lake.sandbox.send }));
  const status = await readStatus(run, run.settings.state, { staleAfterMs: DAY });
  const expiries = await readComebacks(run.aws, run.settings.state, { database: "db", name: "t" }, 0);

  expect(refused).toEqual([]);
  expect(status.holds.length).toBe(2);
  expect(status.totals.inTrouble).toBe(0);
  expect([...expiries.keys()]).toEqual(["s3://lake/t/dt=1/"]);
  expect(status.tables).toMatchObject([{ lastRuns: { discover: {}, expire: {} }, purges: { pending: 1 } }]);
});
