import { expect, test } from "vitest";
import { Aws } from "../../functions/aws/aws.js";
import { systemClock } from "../../functions/core/clock.js";
import { Prefix } from "../../functions/core/prefix.js";
import { latestReceipts, saveReceipts } from "../../functions/drop-records/receipt.js";
import { openCommand } from "../cli/command.js";
import { DAY, HOUR, NOW, openLake, times } from "../support/lake.js";

const STATE = Prefix.read("s3://state/tk/");
const T = { database: "db", name: "t" };

function purgeOf(n, droppedAt, more = {}) {
  const place = { table: "db.t", values: [`${n}`], location: `s3://b/t/dt=${n}` };
  return { id: `${n}`.padStart(32, "0"), ...place, rule: "r", objects: 1, bytes: 1, droppedAt, purgedAt: NOW, ...more };
}

async function open() {
  const { sandbox } = await openLake();
  const aws = new Aws({ send: sandbox.send, clock: systemClock });
  return {
    sandbox,
    save: (...purges) => saveReceipts(aws, STATE, T, purges),
    latest: (since) => latestReceipts(aws, STATE, T, { since }),
    stored: () => sandbox.s3.keys("state").map((key) => JSON.parse(sandbox.s3.text("state", key))),
  };
}

test("drops that are an hour apart do not share a receipt, and a purge that is alone keeps version 1", async () => {
  const { save, stored } = await open();
  await save(purgeOf(1, NOW - HOUR), purgeOf(2, NOW - HOUR + 1), purgeOf(3, NOW));
  expect(stored()).toMatchObject([
    { version: 2, purges: [{ values: ["3"] }, { values: ["2"] }] },
    { version: 1, values: ["1"] },
  ]);
});

test("of a purge that is finished again, with the same purges, with others or alone, the first finish stands", async () => {
  const { save, stored, latest } = await open();
  const again = { purgedAt: NOW + DAY, objects: 2 };
  await save(purgeOf(1, NOW), purgeOf(2, NOW));
  await save(purgeOf(2, NOW, again), purgeOf(1, NOW, again));
  await save(purgeOf(1, NOW, again), purgeOf(3, NOW + 1000, again));
  await save(purgeOf(2, NOW, { objects: 0 }));
  expect(stored()).toHaveLength(3);
  expect((await latest()).map(({ values, objects }) => `${values}: ${objects}`)).toEqual(["3: 2", "1: 1", "2: 1"]);
});

test("a drop before the time that is asked for is left out of a receipt that it shares", async () => {
  const { save, latest } = await open();
  await save(purgeOf(1, NOW - 1000), purgeOf(2, NOW));
  expect(await latest(NOW)).toMatchObject([{ values: ["2"] }]);
});

test("the latest thousand are found among receipts whose drops interleave, without fetching the older ones", async () => {
  const { sandbox, save, latest } = await open();
  for (const hours of [0, 2, 4])
    for (let first = 0; first < 50; first++)
      await save(...times(40, (at) => first + 50 * at).map((n) => purgeOf(n, NOW - hours * HOUR - n * 1000)));
  sandbox.resetRequests();
  expect((await latest()).map(({ droppedAt }) => droppedAt)).toEqual(times(1000, (n) => NOW - n * 1000));
  expect(sandbox.counts.GetObject).toBe(64);
});

test("a purge is found although a thousand later purges share its receipts", async () => {
  const { sandbox, save } = await open();
  await save(...times(1100, (n) => purgeOf(n, NOW - 1000 * n)));
  const aws = new Aws({ send: sandbox.send, clock: systemClock });
  const isWanted = ({ values }) => values[0] === "1099";
  expect(await latestReceipts(aws, STATE, T, { isWanted })).toMatchObject([{ values: ["1099"] }]);
});

test("a restore counts a purge once that has its receipt and, after a crash, its record too", async () => {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/" });
  lake.table({ properties: { "partition.retention.period": "1d", "external.table.purge": "true" } }).put("dt=1/f");
  await lake.discover();
  const isRecord = (input) => JSON.stringify(input).includes("/records/");
  for (const operation of ["DeleteObject", "DeleteObjects"]) lake.deny(operation, isRecord);
  for (const _ of ["expiry", "purge"]) {
    lake.sandbox.advance(2 * DAY);
    await lake.expire();
  }
  expect(lake.sandbox.s3.keys("state").filter((key) => /records\/|receipts\//.test(key))).toHaveLength(2);
  await expect(lake.restore({ table: "db.t", dryRun: true })).rejects.toMatchObject({ report: { pastSaving: 1 } });
});
