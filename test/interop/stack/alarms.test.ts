import { describe, expect, it } from "vitest";
import { ServiceError } from "../../../infra/sandbox/errors.js";
import { FULL } from "../../stack/stack-of.js";
import { DAY, HOUR, MINUTE } from "../../support/lake.js";
import { deploy } from "./account.js";
import { EXPIRING, orders, usePackages } from "./packages.js";

const packages = usePackages({ defaults: { LAKE_BUCKETS: "acme-lake" }, full: FULL });

describe("alarms", () => {
  const TIMERS = ["discover-partitions-timer", "expire-partitions-timer", "clean-scratch-timer"];
  const TABLES = "expire-partitions-tables-in-trouble";
  /** The alarm on tables in trouble goes with most others, and has a test of its own. */
  const trouble = (account) => account.firing().filter((name) => ![...TIMERS, TABLES].includes(name));

  it("are silent while all is well, and tell of timers that have stopped", async () => {
    const account = await deploy(packages.full);
    orders(account, EXPIRING).put("dt=1/f");
    await account.pass(115);
    expect(account.firing()).toEqual([]);

    account.sandbox.advance(3 * HOUR);
    expect(account.firing()).toEqual(TIMERS);
  });

  it("tell of a refused table until it is fixed, but not of a refused preview", async () => {
    const account = await deploy(packages.defaults);
    const table = orders(account).put("dt=0/f");
    for (let day = 0; day < 40; day++) table.add(String(day), `dt=${day}`);
    const preview = await account.invoke("discover-partitions", { table: table.name, dryRun: true });
    expect(preview.report.totals).toEqual({ refused: 1 });
    expect(trouble(account)).toEqual([]);

    await account.pass(9);
    expect(trouble(account)).toEqual(["discover-partitions-refused"]);
    await account.invoke("discover-partitions", { table: table.name, force: true });
    await account.pass(10);
    expect(trouble(account)).toEqual([]);
  });

  it("tell of a purge that keeps failing, and so is overdue", async () => {
    const account = await deploy(packages.full);
    orders(account, EXPIRING).put("dt=1/f");
    await account.drain();
    account.sandbox.fail("DeleteObjects", new ServiceError("AccessDenied", 403), { times: 100 });
    const seen = [];
    for (const wait of [8 * DAY, DAY + HOUR, 6 * HOUR]) {
      account.sandbox.advance(wait);
      await account.tick("expire-partitions");
      seen.push(trouble(account).map((name) => name.replace("expire-partitions-", "")));
    }
    expect(seen).toEqual([[], ["failed"], ["failed", "purge-overdue"]]);
  });

  it("tell of a purge that has waited for hours on a database that cannot be read", async () => {
    const account = await deploy(packages.full);
    const table = orders(account, EXPIRING).put("dt=1/f");
    account.table({ database: "hr", name: "staff", location: "s3://acme-logs/staff" });
    await account.drain();
    account.sandbox.intercept((request, next) => {
      if (request.input.DatabaseName !== "hr") return next();
      throw new ServiceError("AccessDeniedException", 400, "Insufficient Lake Formation permission(s)");
    });
    const seen = [];
    for (const wait of [8 * DAY, DAY + HOUR, 6 * HOUR]) {
      account.sandbox.advance(wait);
      await account.tick("expire-partitions");
      seen.push(account.firing().includes("expire-partitions-purge-overdue"));
    }
    expect(seen).toEqual([false, false, true]);
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  it("tell of a pause once it has lasted a day, until it is lifted", async () => {
    const account = await deploy(packages.defaults);
    const { report } = await account.invoke("hold-deletions", { all: true, reason: "Incident" });
    const tickAfter = async (wait) => {
      account.sandbox.advance(wait);
      await account.tick("expire-partitions");
      return trouble(account);
    };
    expect(await tickAfter(HOUR)).toEqual([]);
    expect(await tickAfter(DAY)).toEqual(["expire-partitions-paused"]);
    await account.invoke("hold-deletions", { release: report.holds[0].id });
    expect(await tickAfter(3 * HOUR)).toEqual([]);
  });

  it("tell of tables in trouble until a run counts none, however late that run is", async () => {
    const account = await deploy(packages.defaults);
    const metric = "Tablekeeper,TablesInTrouble,service,tablekeeper-prod-expire-partitions";
    const isOnAfter = (wait, value?) => {
      account.sandbox.advance(wait);
      if (value !== undefined) account.datapoints.push({ metric, value, at: account.sandbox.now() });
      return account.firing().includes(TABLES);
    };
    const seen = [isOnAfter(HOUR), isOnAfter(HOUR, 0), isOnAfter(HOUR, 2), isOnAfter(DAY), isOnAfter(HOUR, 0)];
    expect(seen).toEqual([false, false, true, true, false]);
  });

  it("tell of a late table by an alarm of its own, and of no pipeline that asks too early", async () => {
    const account = await deploy(packages.defaults);
    const table = orders(account, { "tablekeeper.freshness": "1h" }).put("dt=1/f");
    await account.pass(55);
    await account.invoke("discover-partitions", { table: table.name, partition: { dt: "2" }, require: true });
    await account.pass(130);
    expect(account.firing()).toEqual(["expire-partitions-late-tables"]);
    // The alarm clears after two runs of the hourly timer that find the table on time.
    for (const part of [2, 3, 4, 5]) {
      table.put(`dt=${part}/f`);
      await account.pass(45);
    }
    expect(account.firing()).toEqual([]);
  });

  it("tell of a message that is stuck, and then of its dead letter", async () => {
    const account = await deploy(packages.defaults);
    account.sandbox.sqs.enqueue("tablekeeper-prod-register-objects", "not an event");
    const seen = [];
    for (let attempt = 0; attempt < 6; attempt++) {
      await account.drain();
      seen.push(trouble(account).join().replace("register-objects-", ""));
      account.sandbox.advance(6 * MINUTE);
    }
    expect(seen).toEqual(["", "", "", "backlog", "backlog", "dead-letters"]);
  });
});
