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
