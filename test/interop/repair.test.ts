import { expect, onTestFinished, test } from "vitest";
import { openCommand } from "../cli/command.js";
import { startTrino } from "./trino.js";

test("Trino reads the right rows after adopt, after a move and after a column is added", async () => {
  const lake = await openCommand();
  const { sandbox, server } = lake;
  const trino = await startTrino({ glueUrl: server.url, s3Url: server.url });
  onTestFinished(trino.stop);
  const rows = () => trino.query("SELECT * FROM db.t ORDER BY id");
  const copy = (from, to) => {
    for (const key of sandbox.s3.keys("b", from))
      sandbox.call("CopyObject", {
        Bucket: "b",
        Key: to + key.slice(from.length),
        CopySource: `b/${encodeURIComponent(key)}`,
      });
  };
  const create = (name, columns) => {
    sandbox.s3.put("b", `${name}/`, "");
    return trino.query(`CREATE TABLE db.${name} (${columns}, dt varchar)
      WITH (format = 'PARQUET', external_location = 's3://b/${name}', partitioned_by = ARRAY['dt'])`);
  };
  const run = async (line) => expect(await lake.tk(line)).toMatchObject({ code: 0 });

  // Trino writes the files, and they are put in folders that name no key. Each file has a column that db.t lacks.
  await trino.query("CREATE SCHEMA db");
  await create("written", "id int, note varchar");
  await create("t", "id int");
  const days = ["2026-01-01", "2026-11-29", "2026-11-30"];
  await trino.query(`INSERT INTO db.written VALUES ${days.map((day, id) => `(${id}, 'n${id}', '${day}')`)}`);
  for (const day of days) copy(`written/dt=${day}/`, `t/${day}/`);
  expect(await rows()).toEqual([]);

  await run("adopt db.t --retain 90d --yes");
  await lake.discover();
  expect(await rows()).toEqual(days.map((day, id) => [id, day]));
  expect(await lake.expire()).toMatchObject({ expired: 1 });
  const kept = [1, 2].map((id) => [id, days[id]]);
  expect(await rows()).toEqual(kept);

  for (const day of days.slice(1)) copy(`t/${day}/`, `moved/${day}/`);
  const { Name, TableType, PartitionKeys, Parameters, StorageDescriptor } = sandbox.call("GetTable", {
    DatabaseName: "db",
    Name: "t",
  }).Table;
  const TableInput = {
    ...{ Name, TableType, PartitionKeys },
    Parameters: { ...Parameters, "storage.location.template": "s3://b/moved/${dt}/" },
    StorageDescriptor: { ...StorageDescriptor, Location: "s3://b/moved" },
  };
  sandbox.call("UpdateTable", { DatabaseName: "db", TableInput });
  const roots = () => trino.query(`SELECT DISTINCT split_part("$path", '/', 4) FROM db.t`);
  expect(await roots()).toEqual([["t"]]);
  await run("repair db.t --relocate --yes");
  for (const key of sandbox.s3.keys("b", "t/")) sandbox.s3.remove("b", key);
  expect(await roots()).toEqual([["moved"]]);
  expect(await rows()).toEqual(kept);

  await trino.query("ALTER TABLE db.t ADD COLUMN note varchar");
  // Unlike Hive, Trino sees a new column without the repair. This shows that it can read what the repair writes.
  expect(await lake.json("repair db.t --columns --yes")).toMatchObject({ updated: 2 });
  expect(await lake.json("audit db.t")).toMatchObject({ totals: { drifted: 0 } });
  expect(await rows()).toEqual([1, 2].map((id) => [id, `n${id}`, days[id]]));
});
