/** Values that hold slashes, and keys whose folders outlive their names. */
import { describe, expect, test } from "vitest";
import { openCommand } from "../cli/command.js";
import { notification, viaSqs } from "../events/senders.js";
import { date, projected, tableOf } from "./table-of.js";

const TEMPLATE = "storage.location.template";
const PURGING = { PURGE_LOCATIONS: "s3://b/", PURGE_DELAY: "0" };
const RETAINED = {
  "partition.retention.period": "5d",
  "tablekeeper.retention.timestamp": "${dt}",
  "tablekeeper.max-drop-percent": "100",
  "external.table.purge": "true",
};
const saying = (text) => expect.stringContaining(text);
const listing = (values, path) => ({
  ...projected({ "e.type": "enum", "e.values": values }),
  ...(path && { [TEMPLATE]: `s3://b/t/${path}` }),
});

describe("an enum over different numbers of folders", () => {
  const CASES = [
    ["a,b/c", "${e}", { a: "a", "a/x": "a", "b/c": "b/c", b: "strayFile", "b/d": "b/d", z: "z", "b/_tmp": "hidden" }],
    ["a,b/c", "${e}/${n}", { "a/1": "a,1", "b/c/1": "b/c,1", "b/c": "strayFile" }],
    ["a,a/b/c", "${e}/${n}", { "a/1": "a,1", "a/b/c/1": "a/b/c,1", "a/b/z/1": "a/b/z,1", "a/_tmp": "hidden" }],
    ["a/d,c/d/e", "${n}/${e}", { "1/a/d": "a/d,1", "1/c/d/e": "c/d/e,1" }],
    ["a,a/b,c/_d", "${n}-${e}.x", { "1-a.x": "a,1", "1-a/b.x": "a/b,1", "1-c/_d.x": "c/_d,1", "1-c/d": "strayFolder" }],
    ["a,b/c", "${e}-${n}", { "a-1": "a,1", "b/c-1": "b/c,1" }],
    ["a,b/c", "e=${e}", { "e=b/c": "b/c", "e=b%2Fc": "b/c", "e=a": "a" }],
    ["a,b/c", undefined, { "e=b/c": "b/c", "e=b%2Fc": "b/c" }],
    ["a/,b", "${e}/${n}", { "a/1": "a/,1", "b/1": "b,1" }],
    ["a/,b/c/", "${e}", { a: "a/", "b/c": "b/c/" }],
    ["a/,b/c/", "${e}${n}", { "a/1": "a/,1", "b/c/1": "b/c/,1" }],
  ];
  const layoutOf = (values, path) => tableOf(path?.includes("{n}") ? ["e", "n"] : ["e"], listing(values, path)).layout;

  test.each(CASES)("%s under %s", (values, path, expected) => {
    const placed = (folder) => {
      const found = layoutOf(values, path).classify(`${folder}/f`);
      return [folder, found.values?.join() ?? found.reason?.code ?? found.kind];
    };
    expect(Object.fromEntries(Object.keys(expected).map(placed))).toEqual(expected);
  });

  // The listing skips the rest of a folder once it has an answer for it.
  test.each(CASES)("%s under %s gives a folder's answer to all in it", (values, path, expected) => {
    const layout = layoutOf(values, path);
    const keys = Object.keys(expected).map((folder) => `${folder}/f`);
    for (const wanted of [[], ...values.split(",").map((value) => [value])]) {
      const answers = keys.map((key) => layout.classify(key, wanted));
      for (const answer of answers.filter(({ path }) => path.endsWith("/"))) {
        for (const key of [answer.path, ...keys.filter((key) => key.startsWith(answer.path))])
          expect(layout.classify(key, wanted)).toMatchObject({ kind: answer.kind, path: answer.path });
      }
    }
  });

  test("is discovered by timer and by event, and purged but for what it does not list", async () => {
    const lake = await openCommand(PURGING);
    const properties = { ...listing("a,a/b,c/d/e", "${e}/${dt}"), ...projected(date("yyyy/MM")), ...RETAINED };
    const files = ["a", "a/b", "c/d/e", "c/x"].flatMap((e) => [`${e}/2026/01/f`, `${e}/2026/12/f`]);
    const expected = Object.fromEntries(
      files.map((file) => [file.replace(/\/(2026\/..)\/f/, ",$1"), file.slice(0, -2)]),
    );
    let table = lake.table({ keys: ["e", "dt"], properties }).put(files);
    await lake.register(viaSqs(files.map((file) => notification(`t/${file}`))));
    expect(table.partitions()).toEqual(expected);
    table.drop();
    table = lake.table({ keys: ["e", "dt"], properties });
    expect((await lake.json("audit db.t")).tables).toMatchObject([{ unregistered: 8 }]);
    await lake.discover();
    expect(table.partitions()).toEqual(expected);
    expect(await lake.expire()).toMatchObject({ expired: 4, purged: 3, kept: 1 });
    expect(table.keys()).toEqual(files.filter((file) => /12|x/.test(file)));
  });

  test("never purges a value whose folder holds another's, until the advice is followed", async () => {
    const lake = await openCommand(PURGING);
    const properties = { ...listing("a,a/b", "${dt}/${e}"), ...RETAINED };
    const table = lake.table({ keys: ["dt", "e"], properties }).put("2026-01-01/a/b/f");
    expect((await lake.discover()).tables[0].warnings).toEqual([saying("take it off that list")]);
    expect((await lake.expire()).tables[0]).toMatchObject({ kept: 1, notes: [{ code: "nestedValue" }] });
    table.set({ "projection.e.values": "a/b" });
    expect((await lake.discover()).tables[0].warnings).toBeUndefined();
    expect(table.values()).toEqual(["2026-01-01,a/b"]);
  });
});

describe("an injected value with slashes", () => {
  const injected = (path) => ({
    ...projected({ "e.type": "injected", ...date("yyyy") }),
    [TEMPLATE]: `s3://b/t/${path}`,
  });

  test.each([[{ "tablekeeper.folders.e": "2" }], [listing("a/b,c")]])(
    "is no guess, and is found with %j",
    async (remedy) => {
      const lake = await openCommand();
      const table = lake.table({ keys: ["e", "dt"], properties: injected("${e}/${dt}") }).put("a/b/2026/f");
      const [entry] = (await lake.discover()).tables;
      expect(entry.notes).toMatchObject([{ code: "strayFormat", reason: saying("set tablekeeper.folders.e to") }]);
      expect(table.values()).toEqual([]);
      expect((await lake.json("audit db.t")).tables[0].findings[0].remedy).toContain("set tablekeeper.folders.e to");
      table.set(remedy);
      expect((await lake.discover()).tables[0].warnings).toBeUndefined();
      expect(table.partitions()).toEqual({ "a/b,2026": "a/b/2026" });
    },
  );

  test.each([
    ["1", "2026,a"],
    ["2", "2026,a/b"],
  ])("at the end of a path is doubted until it has %s folders", async (count, values) => {
    const lake = await openCommand();
    const table = lake.table({ keys: ["dt", "e"], properties: injected("${dt}/${e}") }).put("2026/a/b/f");
    const advice = async () => (await lake.tk("doctor db.t --dry-run")).out.includes("tablekeeper.folders.e");
    expect(await advice()).toBe(true);
    table.set({ "tablekeeper.folders.e": count });
    await lake.discover();
    expect(await advice()).toBe(false);
    expect(table.values()).toEqual([values]);
  });

  test.each([
    [{ "tablekeeper.folders.e": "two" }, "tablekeeper.folders.e"],
    [{ "tablekeeper.folders.dt": "2" }, "already shows its folders"],
  ])("fails the table with %j", (slip, words) => {
    const { layoutError } = tableOf(["e", "dt"], { ...injected("${e}/${dt}"), ...slip });
    expect(layoutError.wording().cause).toContain(words);
  });
});

test("two injected values with nothing between them skip the table, and do not fail it", async () => {
  const lake = await openCommand();
  const properties = { ...projected({ "a.type": "injected", "b.type": "injected" }), [TEMPLATE]: "s3://b/t/${a}${b}" };
  const table = lake.table({ keys: ["a", "b"], properties }).put("xy/f");
  expect((await lake.discover()).tables).toMatchObject([{ outcome: "skipped", code: "endUnknown" }]);
  table.set(projected({ "a.type": "enum", "a.values": "x" }));
  await lake.discover();
  expect(table.values()).toEqual(["x,y"]);
});

test("a folder that expired before its key was renamed is restored, as discovery advises", async () => {
  const lake = await openCommand();
  const table = lake.table({ properties: { ...RETAINED, [TEMPLATE]: "s3://b/t/${dt}" } }).put("2026-01-01/f");
  await lake.discover();
  await lake.expire();
  const renamed = { [TEMPLATE]: "s3://b/t/${day}", "tablekeeper.retention.timestamp": "${day}" };
  table.set(renamed, { PartitionKeys: [{ Name: "day", Type: "string" }] });
  expect((await lake.discover()).tables[0].notes).toMatchObject([{ reason: saying("restore") }]);
  expect(await lake.restore({ table: "db.t", partition: { day: "2026-01-01" } })).toMatchObject({ restored: 1 });
  expect(table.values()).toEqual(["2026-01-01"]);
});
