import { describe, expect, test } from "vitest";
import { readNamePattern, readTablePattern } from "../../functions/core/name-pattern.js";
import { NO_GUARD, PERIOD, TIMESTAMP } from "../retention/old-table.js";
import { OLD, openCommand } from "./command.js";

const NAMES = ["raw.clicks", "raw.legal_export", "sales.orders"];

async function open() {
  const lake = await openCommand();
  for (const [database, name] of NAMES.map((full) => full.split("."))) {
    const properties = { [PERIOD]: "30d", [TIMESTAMP]: "${dt}", ...NO_GUARD };
    lake
      .table({ database, name, location: `s3://b/${name}`, properties })
      .put(`dt=${OLD}/f`)
      .add(OLD, `dt=${OLD}`);
  }
  await lake.expire();
  return lake;
}

describe.each(["audit", "adopt --dry-run", "verify", "history", "status", "doctor --dry-run"])("%s", (command) => {
  test("takes a pattern, an exclusion and --database", async () => {
    const lake = await open();
    const namedBy = async (scope) => {
      const { out } = await lake.tk(`${command} ${scope} --json`);
      return NAMES.filter((name) => out.replaceAll(`!${name}`, "").includes(name));
    };
    expect(await namedBy("raw.*|!raw.legal_export")).toEqual(["raw.clicks"]);
    expect(await namedBy("--database raw")).toEqual(["raw.clicks", "raw.legal_export"]);
    expect(await namedBy("*|!legal_* --database raw")).toEqual(["raw.clicks"]);
  });

  test("warns of an alternative that matches nothing, and refuses exclusions alone", async () => {
    const lake = await open();
    expect((await lake.tk(`${command} raw.*|!raw.legal_exprot`)).err).toContain('"!raw.legal_exprot" matches no table');
    expect((await lake.tk(`${command} *|!raw.legal_export|!sales.*`)).err).not.toContain("matches no table");
    expect(await lake.tk(`${command} !raw.clicks`)).toMatchObject({
      code: 2,
      err: expect.stringContaining("*|!raw.clicks"),
    });
  });
});

test("a setting's pattern excludes too", async () => {
  const lake = await openCommand({ TABLE_PATTERN: "*|!legal_*" });
  for (const name of ["clicks", "legal_export"]) lake.table({ name, location: `s3://b/${name}` }).put("dt=1/f");
  expect((await lake.discover()).tables.map(({ table }) => table)).toEqual(["db.clicks"]);
  expect(readNamePattern("*|!legal_*").included).toEqual(["*"]);
});

test("a database with an exclusion in it is not covered, and one that is excluded whole is not reached", () => {
  const pattern = readTablePattern("*|!raw.legal_export|!tmp.*");
  expect(["raw", "tmp", "sales"].map(pattern.coversDatabase)).toEqual([false, false, true]);
  expect(["raw", "tmp", "sales"].map(pattern.reachesDatabase)).toEqual([true, false, true]);
});
