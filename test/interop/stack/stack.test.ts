import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { FUNCTIONS, ROOT } from "../../../infra/bundle.js";
import { FULL } from "../../stack/stack-of.js";
import { DAY, HOUR, MINUTE } from "../../support/lake.js";
import { install } from "../servers.js";
import { deploy } from "./account.js";
import { EXPIRING, orders, STATE_BUCKET, usePackages } from "./packages.js";

const marker = (state) => JSON.stringify({ version: 1, holder: "etl-3", state, ttlSeconds: 900, writeId: state });
const sum = (reports, count) => reports.reduce((total, report) => total + (report[count] ?? 0), 0);

const packages = usePackages({
  defaults: { LAKE_BUCKETS: "acme-lake" },
  full: FULL,
  reinstall: {
    LAKE_BUCKETS: "acme-lake",
    STATE_LOCATION: `s3://${STATE_BUCKET}/`,
    QUEUE_URL: "none",
    SCRATCH_SCHEDULE: "off",
    EXPIRE_SCHEDULE: "cron(0 3 ? * MON-FRI *)",
  },
});

describe("the packaged stack, under its own IAM statements", () => {
  it("runs on Node 24", async () => {
    expect(String(execFileSync(join(await install("node24"), "bin/node"), ["--version"]))).toMatch(/^v24\./);
  });

  it("adds, moves and drops partitions on its schedule, through its work queue", async () => {
    const account = await deploy(packages.full);
    const table = account.table({ location: "s3://acme-logs/t" });
    table.put("dt=1/f", "DT=2/f", "dt=3/f").add("2", "dt=2").add("3", "dt=3").add("4", "dt=4");

    await account.pass(4);
    expect(table.values()).toEqual(["2", "3", "4"]);
    await account.pass(1);
    expect(table.partitions()).toEqual({ 1: "dt=1", 2: "DT=2", 3: "dt=3" });
    expect(account.sandbox.counts.SendMessageBatch).toBe(1);
    expect(account.refused).toEqual([]);
  });

  it("turns an upload into a partition through its rule and queue, in its own account and another's", async () => {
    const account = await deploy(packages.full);
    const tables = [
      orders(account),
      account.table({ name: "shared", location: "s3://partner/shared/t" }),
      account.table({ name: "unwatched", location: "s3://acme-lake/other" }),
    ];
    for (const table of tables) table.put("dt=a+b/f");

    await account.drain();
    expect(tables.map((table) => table.values())).toEqual([["a+b"], ["a+b"], []]);
    expect(account.refused).toEqual([]);
  });

  it("expires, restores, revives and purges, and publishes each metric that its dashboard and alarms read", async () => {
    const account = await deploy(packages.full);
    const { sandbox } = account;
    const table = orders(account, EXPIRING).put("dt=1/f", "dt=1_$folder$", "dt=2/f", "dt=3/f", "dt=4/f");
    const shared = account.table({ location: "s3://partner/shared/t", properties: EXPIRING }).put("dt=1/f");
    await account.drain();
    sandbox.advance(8 * DAY);

    expect(sum((await account.tick("expire-partitions")).workers, "expired")).toBe(5);
    table.set({ "partition.retention.period": "30d" });
    const restore = await account.invoke("restore-partitions", { table: table.name, partition: { dt: "2" } });
    expect(restore.report).toMatchObject({ restored: 1 });
    sandbox.advance(MINUTE);
    table.set(EXPIRING).put("dt=3/by-event");
    await account.drain();
    table.put("dt=4/by-name");
    for (const { messageId } of sandbox.sqs.receive("tablekeeper-prod-register-objects")) {
      sandbox.sqs.acknowledge("tablekeeper-prod-register-objects", messageId);
    }
    await account.tick("discover-partitions");
    await account.invoke("discover-partitions", { table: table.name, partition: { dt: "4" } });
    expect(table.values()).toEqual(["2", "3", "4"]);
    sandbox.advance(DAY + HOUR);
    expect(sum((await account.tick("expire-partitions")).workers, "purged")).toBe(2);
    expect(table.keys()).toEqual(["dt=2/f", "dt=3/by-event", "dt=3/f", "dt=4/by-name", "dt=4/f"]);
    expect(shared.keys()).toEqual([]);
    await account.tick("clean-scratch");
    expect(account.refused).toEqual([]);

    const drawn = JSON.parse(account.all("CloudWatch::Dashboard")[0].DashboardBody)
      .widgets.flatMap(({ properties }) => properties.metrics ?? [])
      .map((line) => line.slice(0, 4).join());
    const watched = account
      .all("CloudWatch::Alarm")
      .map(({ Namespace, MetricName, Dimensions: [{ Name, Value }] }) => [Namespace, MetricName, Name, Value].join());
    const read = [...drawn, ...watched].filter((metric) => !metric.startsWith("AWS/"));
    expect(new Set(account.datapoints.map(({ metric }) => metric))).toEqual(new Set(read));
  });

  it("removes a dead session and an abandoned staging directory", async () => {
    const account = await deploy(packages.full);
    const { s3 } = account.sandbox;
    orders(account).put("dt=1/f", "dt=1/.hive-staging_hive_1/p", "_temporary/0/p");
    s3.put("acme-lake", "tmp/u/dead/inuse.lck", marker("held"));
    s3.put("acme-lake", "tmp/u/dead/f");
    s3.startUpload("acme-lake", "tmp/u/dead/big");
    account.sandbox.advance(8 * DAY);
    s3.put("acme-lake", "tmp/u/live/inuse.lck", marker("held"));

    expect(sum((await account.tick("clean-scratch")).workers, "removed")).toBe(3);
    expect(s3.keys("acme-lake")).toEqual(["sales/orders/dt=1/f", "tmp/u/live/inuse.lck"]);
    expect(s3.uploads("acme-lake")).toEqual([]);
    expect(account.refused).toEqual([]);
  });

  it("sees what a table outside its patterns uses, and that a bucket has Object Lock, before it deletes", async () => {
    const account = await deploy(packages.full);
    const { s3 } = account.sandbox;
    s3.createBucket("acme-lake", { lockDays: 30 });
    const table = orders(account, EXPIRING).put("dt=1/f", "dt=2/f");
    const staff = account.table({ database: "hr", name: "staff", location: "s3://acme-logs/staff" });
    staff.add("1", "s3://acme-lake/sales/orders/dt=1").add("2", "s3://acme-lake/tmp/u/used");
    for (const name of ["used", "dead"]) s3.put("acme-lake", `tmp/u/${name}/inuse.lck`, marker("held"));
    s3.put("acme-lake", "tmp/u/dead/f");
    await account.drain();
    account.sandbox.advance(8 * DAY);
    await account.tick("expire-partitions");
    account.sandbox.advance(DAY + HOUR);

    for (const name of ["expire-partitions", "clean-scratch"]) {
      expect(JSON.stringify((await account.tick(name)).workers), name).toContain("Object Lock");
    }
    expect(table.values()).toEqual([]);
    expect(s3.keys("acme-lake")).toEqual(["sales/orders/dt=1/f", "tmp/u/used/inuse.lck"]);
    expect(account.refused).toEqual([]);
  });

  it("holds a due purge through hold-deletions, and after the release gives it a whole new delay", async () => {
    const account = await deploy(packages.full);
    const table = orders(account, EXPIRING).put("dt=1/f");
    await account.drain();
    const tickAfter = async (wait) => {
      account.sandbox.advance(wait);
      await account.tick("expire-partitions");
      return table.keys();
    };
    await tickAfter(8 * DAY);

    const hold = { table: table.name, partition: { dt: "1" }, reason: "Case 17" };
    const { report } = await account.invoke("hold-deletions", hold);
    expect(await tickAfter(3 * DAY)).toEqual(["dt=1/f"]);
    expect(account.firing()).not.toContain("expire-partitions-purge-overdue");
    await account.invoke("hold-deletions", { release: report.holds[0].id });
    expect(await tickAfter(HOUR)).toEqual(["dt=1/f"]);
    expect(await tickAfter(DAY)).toEqual([]);
    expect(account.refused).toEqual([]);
  });

  it("takes every console test event", async () => {
    const account = await deploy(packages.full);
    orders(account, EXPIRING).put("dt=2026-12-01/part-0.parquet");
    const { report: placed } = await account.invoke("hold-deletions", { table: "db.other", reason: "To be lifted" });
    for (const name of FUNCTIONS) {
      const folder = join(ROOT, "infra/events", name);
      for (const file of readdirSync(folder)) {
        const event = readFileSync(join(folder, file), "utf8").replace("h-0123456789ab", placed.holds[0].id);
        const { report, error } = await account.invoke(name, JSON.parse(event));
        expect(file).toEqual(file);
        expect(error).toBeUndefined();
        expect(report?.totals.failed).toBeUndefined();
        expect(file).toEqual(file);
        expect(report.dryRun).toEqual(file.startsWith("preview"));
      }
    }
    // hold-deletions tries to see whether a held location has files, and when refused asks the catalog instead.
    expect(account.refused).toEqual(["s3:ListBucket on arn:aws:s3:::acme-lake"]);
  });

  it("keeps an expired partition expired across a removal and a reinstall that adopts the state bucket", async () => {
    const first = await deploy(packages.defaults);
    const { sandbox } = first;
    const table = orders(first, EXPIRING).put("dt=1/f");
    await first.drain();
    sandbox.advance(8 * DAY);
    await first.tick("expire-partitions");
    await first.remove();
    table.put("dt=2/f");

    const second = await deploy(packages.reinstall, { sandbox });
    expect((await second.tick("discover-partitions")).timer).toMatchObject({ added: 1, stayedExpired: 1 });
    expect(table.values()).toEqual(["2"]);
    expect(first.refused).toEqual([]);
  });
});

describe("the check of IAM statements", () => {
  it("stops a purge that a variable allows and the default role does not", async () => {
    const edit = (resources) =>
      Object.assign(resources.ExpireDashpartitionsLambdaFunction.Properties.Environment.Variables, {
        TABLEKEEPER_PURGE_LOCATIONS: "s3://acme-lake/",
        TABLEKEEPER_PURGE_DELAY: "0",
      });
    const account = await deploy(packages.defaults, { edit });
    const table = orders(account, EXPIRING).put("dt=1/f");
    await account.drain();
    account.sandbox.advance(8 * DAY);

    await account.tick("expire-partitions");
    expect(account.refused).toContain("s3:DeleteObject on arn:aws:s3:::acme-lake/sales/orders/dt=1/f");
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  it.each(["glue:CreatePartition", "s3:PutObject", "sqs:SendMessage"])("notices a role without %s", async (action) => {
    const edit = (resources) => {
      for (const statement of resources.DiscoverPartitionsRole.Properties.Policies[0].PolicyDocument.Statement) {
        statement.Action = statement.Action.filter((other) => other !== action);
      }
    };
    const account = await deploy(packages.full, { edit });
    const table = account.table({ location: "s3://acme-logs/t" }).put("dt=1/f");

    await account.tick("discover-partitions");
    expect(account.refused).toContainEqual(expect.stringContaining(action));
    expect(table.values()).toEqual([]);
  });
});
