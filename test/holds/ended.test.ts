import { expect, test } from "vitest";
import { OLD, openCommand } from "../cli/command.js";
import { DAY, HOUR, times } from "../support/lake.js";

/** A lake whose database has so many places that a hold on it does not fit in its key. */
async function open() {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/" });
  lake.skipHttp();
  for (const name of times(30, (at) => `a_table_with_a_long_name_${at}`))
    lake.table({ name, properties: { "discover.partitions": undefined } });
  const holdAndRelease = async () => {
    const [{ id }] = (await lake.hold({ database: "db", reason: "audit" })).holds;
    await lake.hold({ release: id });
    lake.sandbox.resetRequests();
  };
  const fetched = () =>
    lake.sandbox.requests.filter(({ operation, input }) => operation === "GetObject" && /holds\/|held/.test(input.Key));
  return { lake, table: lake.retained(), holdAndRelease, fetched };
}

test("no job and no report fetches a hold that ended before the drop", async () => {
  const { lake, holdAndRelease, fetched } = await open();
  await holdAndRelease();
  lake.sandbox.advance(HOUR);
  expect((await lake.expire()).expired).toBe(1);
  for (const line of ["status", "verify", "hold", `explain s3://b/t/dt=${OLD}/f`]) await lake.tk(line);
  lake.sandbox.advance(DAY + HOUR);
  expect((await lake.expire()).purged).toBe(1);
  expect(fetched()).toEqual([]);
});

test("a hold that ended long ago still restarts the longer delay that a record carries", async () => {
  const { lake, table, holdAndRelease } = await open();
  await lake.expire({}, { settings: { PURGE_DELAY: "30d" } });
  table.set({ "partition.retention.period": "90d" });
  lake.sandbox.advance(10 * DAY);
  await holdAndRelease();
  lake.sandbox.advance(29 * DAY);
  expect(await lake.expire()).toMatchObject({ purgesPending: 1 });
  for (const line of ["status", "verify", `explain s3://b/t/dt=${OLD}/f`])
    expect((await lake.tk(line)).out).toContain("2027-01-10T12:00:00Z");
  lake.sandbox.advance(DAY + HOUR);
  expect((await lake.expire()).purged).toBe(1);
});
