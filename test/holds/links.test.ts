import { expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { OLD, openCommand } from "../cli/command.js";

const DELETING = { PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" };

test("a hold on a name that later becomes a link keeps the data behind it, and is trouble", async () => {
  const lake = await openCommand(DELETING);
  const table = lake.retained();
  await lake.hold({ table: "db.link", reason: "Audit" });
  const [{ CatalogId }] = lake.sandbox.call("GetDatabases", {}).DatabaseList;
  const TargetTable = { CatalogId, DatabaseName: "db", Name: "t" };
  lake.sandbox.call("CreateTable", { DatabaseName: "db", TableInput: { Name: "link", TargetTable } });
  expect((await expireWithTimerDuties({}, lake.host())).warnings).toEqual([
    expect.stringContaining("names a resource link"),
    expect.stringContaining("in trouble: db.link"),
  ]);
  expect(table.keys()).toContain(`dt=${OLD}/f`);
  expect((await lake.json("status db.t")).tables[0].heldBy).toHaveLength(1);
  expect((await lake.json("status")).tables.flatMap(({ troubleCodes }) => troubleCodes)).toContain("holdNamesLink");
});

test("a held database is in no trouble when its only table, an unpartitioned one, is dropped", async () => {
  const lake = await openCommand();
  const table = lake.table({ keys: [], properties: { "discover.partitions": undefined } });
  await lake.hold({ database: "db", reason: "Audit" });
  table.drop();
  expect((await lake.tk("status --failing")).code).toBe(0);
});

test("a pattern finds the hold on a table that is gone by the table's own name", async () => {
  const lake = await openCommand();
  const table = lake.table({ name: "orders", properties: { "discover.partitions": undefined } });
  await lake.hold({ table: "db.orders", reason: "Audit" });
  await expireWithTimerDuties({}, lake.host());
  table.drop();
  expect((await lake.json("status db.ord*")).tables).toMatchObject([{ troubleCodes: ["heldTableGone"] }]);
  expect((await lake.json("status db.d*")).holds).toEqual([]);
});

test("a held database that has become a link is trouble, also beside a held database with partitions", async () => {
  const lake = await openCommand();
  lake.retained();
  for (const database of ["db", "link"]) await lake.hold({ database, reason: "Audit" });
  const [{ CatalogId }] = lake.sandbox.call("GetDatabases", {}).DatabaseList;
  lake.sandbox.call("CreateDatabase", {
    DatabaseInput: { Name: "link", TargetDatabase: { CatalogId, DatabaseName: "db" } },
  });
  expect((await lake.json("status")).tables.flatMap(({ troubleCodes }) => troubleCodes)).toContain("holdNamesLink");
});
