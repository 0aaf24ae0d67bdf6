import { describe, expect, test } from "vitest";
import { openCommand } from "../cli/command.js";

const TEMPLATE = "storage.location.template";
const saying = (text) => expect.stringContaining(text);

describe("advice, when followed,", () => {
  const keyed = (...names) => [{}, { PartitionKeys: names.map((Name) => ({ Name, Type: "string" })) }];
  const template = (path) => ({ [TEMPLATE]: `s3://b/t/${path}` });
  test.each([
    [
      ["day"],
      {},
      "dt=1",
      /is "dt", but the table's is "day"\. Give the table's partition key(?!.*template)/,
      keyed("dt"),
    ],
    [["m", "y"], {}, "y=1/m=2", /the folders' keys, in their order(?!.*template)/, keyed("y", "m")],
    [["dt"], {}, "2026", /set storage.location.template/, [template("${dt}")]],
    [["dt"], template("${dt}"), "dt=1", /write dt=\$\{dt\}/, [template("dt=${dt}")]],
    [["dt"], template("${dt}"), "DT=1", /write DT=\$\{dt\}/, [template("DT=${dt}")]],
    [
      ["day"],
      { ...template("${day}"), "projection.day.format": "yyyy-MM-dd" },
      "dt=2026-12-01",
      /write dt=\$\{day\}/,
      [template("dt=${day}")],
    ],
    [
      ["dt"],
      template("Logs/${dt}"),
      "logs/1",
      /no data under s3:\/\/b\/t\/Logs\/.*correct storage/,
      [template("logs/${dt}")],
    ],
    [["dt"], template("${dt}/data"), "1", /template fits no folder.*Correct storage/, [template("${dt}")]],
    [
      ["dt"],
      { "projection.dt.format": "yyyyMMdd" },
      "dt=2026-12-01",
      /correct the format/,
      [{ "projection.dt.format": "yyyy-MM-dd" }],
    ],
    [["dt"], { "projection.dt.type": "integer" }, "dt=a", /correct the type/, [{ "projection.dt.type": "injected" }]],
  ])("fixes the keys %j with %j over %s", async (keys, properties, folder, words, correction) => {
    const lake = await openCommand();
    const table = lake.table({ keys, properties }).put(`${folder}/f`);
    const advice = async () => [
      ...((await lake.discover()).tables[0].warnings ?? []),
      ...(await lake.json("doctor db.t --dry-run")).findings.flatMap(({ check, verdict, detail }) =>
        check === "table" && verdict !== "ok" ? detail : [],
      ),
    ];
    expect(await advice()).toEqual([expect.stringMatching(words), expect.stringMatching(words)]);
    table.set(...correction);
    expect(await advice()).toEqual([]);
    expect(Object.values(table.partitions())).toEqual([folder]);
  });

  test.each([
    [["dt"], {}, "f", /Move the file under a folder named dt=…/, "dt=2/f"],
    [["dt"], template("at-${dt}"), "2/f", /must be named at-\$\{dt\}/, "at-2/f"],
    [["dt:int"], {}, "dt=two/f", /not a valid value for dt \(int\).*Rename/, "dt=2/f"],
    [["partition_0"], {}, "f", /Move the file under a folder named \$\{partition_0\}/, "2/f"],
    [["dt"], template("${dt}/${dt}"), "2/3/f", /two different values/, "2/2/f"],
  ])("turns a stray of %j with %j at %s into a partition", async (keys, properties, from, words, to) => {
    const lake = await openCommand();
    const table = lake.table({ keys, properties }).put(from);
    expect((await lake.discover()).tables[0].notes).toMatchObject([{ reason: expect.stringMatching(words) }]);
    table.remove(from).put(to);
    expect((await lake.discover()).strays).toBeUndefined();
    expect(table.values()).toEqual(["2"]);
  });

  test("brings in a file that the template starts beside", async () => {
    const lake = await openCommand();
    const table = lake.table({ properties: template("Logs/${dt}") }).put("logs/1/f");
    const explain = async () => (await lake.tk("explain s3://b/t/logs/1/f")).out;
    expect(await explain()).toMatch(/where storage.location.template starts.*correct the template/);
    table.set(template("logs/${dt}"));
    expect(await explain()).toContain("dt=1  unregistered");
  });

  test("drops a partition that a corrected template left above the real ones, and nothing else", async () => {
    const lake = await openCommand();
    const table = lake.table({ properties: template("${dt}") }).put("2026/12/01/f", "own/f");
    await lake.discover();
    table.set({ "projection.dt.format": "yyyy/MM/dd" });
    expect((await lake.discover()).tables[0].warnings).toEqual([saying('["2026"] is at s3://b/t/2026, above')]);
    await lake.discover({ table: "db.t", force: true });
    await lake.discover({ table: "db.t", partition: { dt: "2026" } });
    await lake.discover({ table: "db.t", partition: { dt: "own" }, force: true });
    expect(table.values()).toEqual(["2026", "2026/12/01", "own"]);
    const { out } = await lake.tk("doctor db.t --dry-run");
    const dropped = await lake.tk(/run: tablekeeper (.*)/.exec(out)[1]);
    expect(dropped).toMatchObject({ code: 0, out: expect.not.stringContaining("No directory matches") });
    expect((await lake.discover()).tables[0].warnings).toBeUndefined();
    expect(table.values()).toEqual(["2026/12/01", "own"]);
    expect(table.keys()).toEqual(["2026/12/01/f", "own/f"]);
  });

  test("drops a partition that a corrected template left above its own folder, which is then added", async () => {
    const lake = await openCommand();
    const table = lake.table({ properties: template("${dt}") }).put("1/data/f");
    await lake.discover();
    table.set(template("${dt}/data"));
    const [, command] = /run: tablekeeper (.*)/.exec((await lake.tk("discover db.t")).out);
    expect((await lake.tk("doctor db.t --dry-run")).out).toContain(command);
    expect((await lake.tk(command)).code).toBe(0);
    await lake.discover();
    expect(table.partitions()).toEqual({ 1: "1/data" });
  });

  test("drops a partition whose value is the whole name of a folder that a corrected template reads anew", async () => {
    const lake = await openCommand();
    const table = lake.table({ keys: ["day"], properties: template("${day}") }).put("dt=1/f");
    await lake.discover();
    table.set(template("dt=${day}"));
    const [, command] = /run: tablekeeper (.*)/.exec((await lake.tk("discover db.t")).out);
    expect(table.values()).toEqual(["dt=1"]);
    expect((await lake.tk("doctor db.t --dry-run")).out).toContain(command);
    expect((await lake.tk(command)).code).toBe(0);
    await lake.discover();
    expect(table.partitions()).toEqual({ 1: "dt=1" });
    expect(table.keys()).toEqual(["dt=1/f"]);
  });

  test("drops no such partition while it is held, and none that has only its own files is named", async () => {
    const lake = await openCommand();
    const table = lake.table({ keys: ["a", "b"], properties: template("${a}/${b}") }).put("own/f", "x/1/f");
    table.add(["own", "0"], "own").add(["x", "0"], "x");
    const { out } = await lake.tk("doctor db.t --dry-run");
    const commands = [...out.matchAll(/run: tablekeeper (.*)/g)].map(([, command]) => command);
    expect(commands).toEqual([saying("a=x")]);
    await lake.hold({ table: "db.t", reason: "audit" });
    expect((await lake.tk(commands[0])).out).toContain("held 1");
    expect(table.values()).toEqual(["own,0", "x,0"]);
  });
});
