import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../audit/shell.js";
import { openCommand } from "./command.js";

test.each([
  ["pause sales.orders --reason r", /To protect one table, use tablekeeper hold/],
  ["plan retention.yaml", /Did you mean: tablekeeper policy plan/],
  ["status --state s3://stat/tk/", /NoSuchBucket.*Check the bucket's name/],
])("%s fails with its remedy, and writes nothing", async (line, remedy) => {
  const lake = await openCommand();
  const { code, err } = await lake.tk(line);
  expect(code > 0).toBe(true);
  expect(err).toEqual(expect.stringMatching(remedy));
  expect(lake.writes()).toEqual([]);
});

test("audit --html replaces an earlier page, but no other file", async () => {
  const lake = await openCommand();
  const [page, policy] = ["audit.html", "retention.yaml"].map((name) => join(temporaryFolder(), name));
  writeFileSync(policy, "rules: []");
  expect(await lake.tk(`audit --html ${policy}`)).toMatchObject({
    code: 2,
    err: expect.stringContaining("not a web page"),
  });
  expect(readFileSync(policy, "utf8")).toBe("rules: []");
  expect(await lake.tk(`audit --html ${page}`)).toMatchObject({ code: 0 });
  expect(await lake.tk(`audit --html ${page}`)).toMatchObject({ code: 0 });
});

test("status gives the reason of a failed run once, if the table's own trouble has the same reason", async () => {
  const lake = await openCommand();
  lake.retained().set({ "storage.location.template": "s3://b/t/${day}" });
  await lake.discover();
  const { out } = await lake.tk("status");
  expect(out.match(/is not a partition key/g)).toHaveLength(1);
  expect(out).toContain("for the reason above");
});

test("a repair that finds nothing to do does not pass for a first discovery", async () => {
  const lake = await openCommand();
  lake.table().put("dt=1/f");
  expect(await lake.tk("repair db.t --columns --yes")).toMatchObject({ code: 0 });
  expect((await lake.json("status")).tables).toMatchObject([{ troubleCodes: ["neverRun"] }]);
});

test("a period without its unit draws a warning when it is only tried, and gives its purges no date", async () => {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/" });
  lake.retained();
  const { out } = await lake.tk("expire db.t --period 90 --dry-run");
  expect(out).toContain("- expired");
  expect(out).toContain("bare digits are seconds");
  expect(out).not.toContain("data is deleted from");
});

test("explain finds a partition that is located at a single file", async () => {
  const lake = await openCommand();
  lake.table().put("in/a.csv").add("1", "in/a.csv");
  expect((await lake.json("explain s3://b/t/in/a.csv")).tables).toMatchObject([{ code: "registered" }]);
});
