import { expect, test } from "vitest";
import { denyKeys } from "../support/denial.js";
import { DAY } from "../support/lake.js";
import { NEW, OLD, openCommand } from "./command.js";

const saying = (text) => expect.stringContaining(text);

test("a trial period shows partitions and bytes, with no opt-in and no state location, and writes nothing", async () => {
  const lake = await openCommand({ STATE_LOCATION: "" });
  const table = lake.table({ properties: { "discover.partitions": undefined } });
  for (const day of ["2026-01-01", "2026-02-01", NEW]) table.put(`dt=${day}/a`, `dt=${day}/b`).add(day, `dt=${day}`);
  const trial = "expire db.t --dry-run --period 90d";
  const { code, out } = await lake.tk(`${trial} --timestamp \${dt}`);
  expect(code).toBe(0);
  expect(out).toMatch(/- expired .*2026-02-01.*2 objects, 2 B.*expired 2.*4 objects, 4 B/s);
  expect(await lake.json(trial)).toMatchObject({ expired: 0 });
  lake.sandbox.advance(91 * DAY);
  expect(await lake.json(trial)).toMatchObject({ expired: 3, objects: 6, bytes: 6 });
  expect(await lake.tk(`${trial} --timestamp \${day}`)).toMatchObject({ code: 1, err: saying("not a partition key") });
  expect(lake.writes()).toEqual([]);
});

test.each([
  ["expire db.t --period 90d --yes", "--dry-run"],
  ["expire db.t --timestamp ${dt} --dry-run", "--period"],
  ["expire db.t --period 3months --dry-run", "not a duration"],
  ["expire db.t --period 0d --dry-run", "zero"],
  ["expire --purge-kept --yes", "--purge-kept needs a table"],
])("%s is misuse", async (line, cause) => {
  const lake = await openCommand();
  expect(await lake.tk(line)).toEqual({ code: 2, out: "", err: saying(cause) });
  expect(lake.sandbox.requests).toEqual([]);
});

test.each([
  [{ table: "db.t", period: "1d" }, "dryRun"],
  [{ table: "db.t", timestamp: "${dt}" }, "dryRun"],
  [{ purgeKept: true }, "needs a table"],
])("the function refuses %j, even on trial", async (payload, cause) => {
  const lake = await openCommand({ DRY_RUN: "true" });
  await expect(lake.expire(payload)).rejects.toThrow(cause);
});

test("restore --force brings back what is left of a purge that stopped half-way", async () => {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/" });
  const table = lake.retained().put(`dt=${OLD}/g`);
  await lake.expire();
  lake.sandbox.advance(DAY);
  denyKeys(lake.sandbox, (key) => key.endsWith("/g"));
  await lake.expire();
  expect(await lake.tk("restore db.t")).toMatchObject({
    code: 1,
    out: expect.stringMatching(/tablekeeper restore .*--force/),
  });
  expect(await lake.tk("restore db.t --force")).toMatchObject({ code: 0, out: saying("+ restored") });
  expect(table.values()).toEqual([OLD, NEW]);
  expect(table.keys()).toEqual([`dt=${OLD}/g`, `dt=${NEW}/f`]);
});
