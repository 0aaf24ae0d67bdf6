/** Faults that the simulation found in erasure, each told again without a seed. */

import { expect, test } from "vitest";
import { ahead } from "../retention/old-table.js";
import { BOB, openErasable } from "./lake.js";

const EXPIRING = { "discover.partitions": "true", "partition.retention.period": "1h" };
const ONE = "pii.t --partition customer=acme --partition dt=1";
const LATER = "customer=acme/dt=1/later";

const listsTable = ({ operation, input }) => operation === "ListObjectsV2" && input.Bucket === "b";

/** The request must own up to what it missed, and a second one must then erase it. */
async function expectSecondRequestNeeded(lake) {
  const report = await lake.erased(ONE);
  expect(report.tables).toMatchObject([{ outcome: "refused", code: "erasedInPart" }]);
  expect(JSON.stringify(report)).toContain("erasureOvertaken");
  expect(await lake.erased(ONE)).toMatchObject({ erased: 1 });
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(["customer=acme/dt=2/f", ...BOB]);
}

test("a request does not report success for a partition that expired after the catalog was read", async () => {
  const lake = await openErasable({}, EXPIRING);
  ahead(lake.sandbox, listsTable, () => lake.expire());
  await expectSecondRequestNeeded(lake);
});

test.each([
  ["read again", "GetObject"],
  ["replaced", "PutObject"],
])("a request does not report success if an event revives a partition before its record is %s", async (_, wanted) => {
  const lake = await openErasable({}, EXPIRING);
  await lake.expire();
  const revive = () => {
    lake.t.put(LATER);
    return lake.announce(LATER);
  };
  const fits = ({ operation, input }) => operation === wanted && input.Key.includes("records/");
  // The search reads the record once before that.
  const afterSearch = () => ahead(lake.sandbox, fits, revive);
  ahead(lake.sandbox, listsTable, wanted === "GetObject" ? () => ahead(lake.sandbox, fits, afterSearch) : afterSearch);
  await expectSecondRequestNeeded(lake);
});

test("an erasure that was asked for while its table was elsewhere says that it must be asked for again", async () => {
  const lake = await openErasable();
  const moveTo = (Location) => {
    const { Table } = lake.sandbox.call("GetTable", { DatabaseName: "pii", Name: "t" });
    const { Name, TableType, PartitionKeys } = Table;
    const TableInput = { Name, TableType, PartitionKeys, StorageDescriptor: { Location } };
    lake.sandbox.call("UpdateTable", { DatabaseName: "pii", TableInput });
  };
  moveTo("s3://b/elsewhere");
  await lake.erase();
  moveTo("s3://b/t");
  expect(JSON.stringify(await lake.nextDay())).toContain("Ask for the erasure again.");
  await lake.erase();
  await lake.nextDay();
  expect(lake.t.keys()).toEqual(BOB);
});
