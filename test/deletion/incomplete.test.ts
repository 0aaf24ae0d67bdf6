import { describe, expect, test } from "vitest";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { oldTable } from "../retention/old-table.js";
import { HOUR } from "../support/lake.js";

import { other } from "./other-table.js";

describe("a catalog that cannot be read whole", () => {
  async function withUnreadable(operation, code) {
    const world = await oldTable(["1"], { settings: { DATABASE_PATTERN: "db", PURGE_DELAY: "0" } });
    other(world.lake, { database: "hr" });
    const when = ({ DatabaseName }) => DatabaseName === "hr";
    const fix = world.sandbox.fail(operation, new ServiceError(code, 400), { when, times: Infinity });
    return { ...world, fix };
  }

  test.each([
    ["GetTables", "AccessDeniedException", "hr.*"],
    ["GetTables", "EntityNotFoundException", "hr.*"],
    ["GetPartitions", "AccessDeniedException", "hr.o"],
    ["GetPartitions", "EntityNotFoundException", "hr.o"],
  ])(
    "with %s answering %s, the drop goes ahead and the purge waits, unless %s is ignored",
    async (call, code, part) => {
      const { lake, sandbox, table, expire } = await withUnreadable(call, code);
      const notes = [
        { kind: "purgesWaiting", reason: expect.stringContaining(`add ${part} to TABLEKEEPER_REFERENCES_IGNORE`) },
      ];
      expect(await expire()).toMatchObject({ expired: 1, purged: 0, purgesWaiting: 1, notes });
      sandbox.advance(5 * HOUR);
      expect(await expire()).toMatchObject({ purgesWaiting: 1, purgeOverdueSeconds: 5 * 3600 });
      expect(table.values()).toEqual([]);
      expect(table.keys()).toEqual(["dt=1/f"]);
      lake.settings.REFERENCES_IGNORE = part;
      expect(await expire()).toMatchObject({ purged: 1 });
    },
  );

  test("a database that is really gone holds up nothing", async () => {
    const { sandbox, expire } = await withUnreadable("GetTables", "EntityNotFoundException");
    sandbox.fail("GetDatabase", new ServiceError("EntityNotFoundException", 400), {
      when: ({ Name }) => Name === "hr",
      times: Infinity,
    });
    expect(await expire()).toMatchObject({ purged: 1 });
  });

  test("nor is a table that only the look at a drop had seen", async () => {
    const { lake, sandbox, table, fill, longAgo, expire, expireNextDay } = await oldTable();
    const reader = other(lake, { location: "s3://b/t" });
    expect(await expire()).toMatchObject({ notes: [{ code: "referenced" }] });
    sandbox.glue.lakeFormation = true;
    reader.drop();
    longAgo(() => fill(["2"]));
    await expire();
    expect(await expireNextDay()).toMatchObject({ notes: [{ kind: "purgesWaiting", code: "referenceHidden" }] });
    expect(table.keys()).toHaveLength(2);
  });

  test("a reference whose table Lake Formation has since hidden is no proof that the data is unused", async () => {
    const { lake, sandbox, table, fill, longAgo, expire } = await oldTable(["1"], { settings: { PURGE_DELAY: "0" } });
    const reader = other(lake).add("1", "s3://b/t/dt=2");
    await expire();
    sandbox.glue.lakeFormation = true;
    reader.drop();
    longAgo(() => fill(["2"]));
    expect(await expire()).toMatchObject({ notes: [{ kind: "purgesWaiting", code: "referenceHidden" }] });
    expect(table.keys()).toEqual(["dt=2/f"]);
  });
});
