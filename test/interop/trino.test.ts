import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { useBuiltFunctions } from "../support/built.js";
import { DAY, openLake } from "../support/lake.js";
import { startTrino } from "./trino.js";

const start = useBuiltFunctions(["discover-partitions"]);
const { cases } = JSON.parse(readFileSync(new URL("../fixtures/trino-written.json", import.meta.url), "utf8"));
const TEXTS = cases.filter(({ type }) => type === "varchar").map(({ catalogValue }) => catalogValue);

const literal = (text) => (text === "__HIVE_DEFAULT_PARTITION__" ? "NULL" : `'${text.replaceAll("'", "''")}'`);

test("Trino reads back every row that it wrote from the partitions that the bundle registers, and none that is erased", async () => {
  const { sandbox, server, expire } = await openLake({ PURGE_LOCATIONS: "s3://b/", ERASABLE_TABLES: "db.t" });
  const trino = await startTrino({ glueUrl: server.url, s3Url: server.url });
  onTestFinished(trino.stop);
  const target = { DatabaseName: "db", TableName: "t" };
  const partitions = () => sandbox.call("GetPartitions", target).Partitions;
  const placed = () =>
    partitions()
      .map(({ StorageDescriptor }) => StorageDescriptor.Location)
      .sort();
  const rows = () => trino.query("SELECT * FROM db.t ORDER BY id, p");

  sandbox.s3.put("b", "t/", "");
  await trino.query("CREATE SCHEMA db");
  await trino.query(`CREATE TABLE db.t (id int, p varchar, n int, d date, at timestamp, price decimal(5, 2), ok boolean)
    WITH (format = 'PARQUET', external_location = 's3://b/t', partitioned_by = ARRAY['p', 'n', 'd', 'at', 'price', 'ok'])`);
  const typed = [
    "-7, DATE '2026-12-01', TIMESTAMP '2026-12-01 10:02:03.400', 1.50, true",
    "0, DATE '1969-01-31', TIMESTAMP '2026-12-01 00:00:00', -0.05, false",
    "NULL, NULL, NULL, NULL, NULL",
  ];
  const texts = [...new Set(TEXTS)];
  const values = texts.map((text, id) => `(${id}, ${literal(text)}, ${typed[id % typed.length]})`);
  await trino.query(`INSERT INTO db.t VALUES ${values.join(", ")}`);
  const [written, locations] = [await rows(), placed()];
  expect(written).toHaveLength(texts.length);

  for (const { Values } of partitions()) sandbox.call("DeletePartition", { ...target, PartitionValues: Values });
  expect(await rows()).toEqual([]);
  const discover = await start("discover-partitions", server.env);
  expect(await discover.run({ table: "db.t" })).toMatchObject({ added: texts.length, tables: [{ outcome: "done" }] });
  expect(await rows()).toEqual(written);
  expect(placed()).toEqual(locations);
  expect(await trino.query("SELECT id FROM db.t WHERE p = 'a/b' OR p = '100%' ORDER BY id")).toEqual(
    ["a/b", "100%"].map((text) => [texts.indexOf(text)]),
  );

  // Trino will not write these, so its first file is copied there.
  const CopySource = `b/${encodeURIComponent(sandbox.s3.keys("b", "t/p=plain/")[0])}`;
  const Key = "t/P=żółć 😀/n=007/d=2026-12-02/at=2026-12-02 01%3A00%3A00/price=2.00/ok=TRUE/copy";
  sandbox.call("CopyObject", { Bucket: "b", Key, CopySource });
  expect(await discover.run({ table: "db.t", mode: "SYNC" })).toMatchObject({ added: 1, dropped: 0 });
  expect(await trino.query("SELECT p, n, ok FROM db.t WHERE n = 7")).toEqual([["żółć 😀", 7, true]]);

  // A discovery would bring back whatever an erasure left in the bucket.
  const others = (await rows()).filter(([, p]) => p !== "a/b");
  expect(await expire({ erase: true, table: "db.t", partition: { p: "a/b" }, reason: "r" })).toMatchObject({
    erased: 1,
  });
  expect(await rows()).toEqual(others);
  sandbox.advance(DAY);
  expect(await expire()).toMatchObject({ purged: 1 });
  await discover.run({ table: "db.t", mode: "ADD" });
  expect(await rows()).toEqual(others);
});
