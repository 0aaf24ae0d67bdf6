import { expect, test } from "vitest";
import { known } from "../../functions/core/fact.js";
import { NOT_READ } from "../../functions/deletion/cases.js";
import { why } from "../../functions/deletion/reasons.js";
import { decide, objectionsTo, VETOES } from "../../functions/deletion/vetoes.js";
import { Inventory, sizeOf } from "../../functions/drop-records/inventory.js";
import { ReferenceSet } from "../../functions/references/reference-set.js";
import { readSettings } from "../../functions/runtime/settings.js";
import { PERIOD, PURGE } from "../retention/old-table.js";
import { DAY, HOUR, NOW, times } from "../support/lake.js";
import { tableOf } from "../table/table-of.js";

const tableWith = (more = {}, keys = ["dt"]) => tableOf(keys, { [PERIOD]: "30d", [PURGE]: "true", ...more });
const settingsWith = (more = {}) =>
  readSettings({
    TABLEKEEPER_STATE_LOCATION: "s3://state/",
    TABLEKEEPER_PURGE_LOCATIONS: "s3://b/",
    TABLEKEEPER_SCRATCH_ROOTS: "s3://b/tmp/",
    TABLEKEEPER_SCRATCH_MAX_IDLE: "1h",
    TABLEKEEPER_STAGING_LOCATIONS: "s3://b/",
    ...more,
  });
const reading = (more = {}) => known(new ReferenceSet({ began: NOW, ended: NOW, references: [], gaps: [], ...more }));
const OLD = NOW - 40 * DAY;
const inventoryOf = (...names) => {
  const objects = names.map((name) => [name, "etag", OLD, 1]);
  return new Inventory(sizeOf(objects), objects);
};
const contents = (more = {}) => known({ kind: "folder", inventory: inventoryOf("f"), lastWrite: OLD, ...more });
const neighbour = (standing, value = "2") => ({ values: [value], location: "s3://b/t/dt=1", standing });
const at = (location, values = ["1"]) => ({ location, owners: [{ values, location }] });
const SOME_REASON = why.notLookedAt();

const ANY = { settings: settingsWith(), now: NOW, subjects: [], held: {}, references: reading() };
const PURGE_CASE = {
  ...ANY,
  ...at("s3://b/t/dt=1"),
  kind: "purge",
  cause: "age",
  table: tableWith(),
  offLimits: undefined,
  retention: tableWith().properties.retention,
  drop: { at: NOW - DAY, keys: ["dt"], purge: "notBegun" },
  schedule: { delayMs: DAY, delayEndsAt: NOW - 3 * HOUR, asOf: NOW },
  neighbours: [],
  isExpired: ({ values }) => values[0] !== "young",
  doubt: why.notOwnFolder(),
  lastWrite: known(OLD),
  recorded: inventoryOf("f"),
  contents: contents(),
  shown: known([]),
  formats: known([]),
};
const SESSION = {
  ...ANY,
  kind: "session",
  location: "s3://b/tmp/u/0a1b2c3d-0000-4000-8000-000000000000/",
  due: { at: NOW },
  marker: { kind: "absent" },
  request: {},
  isIdle: known(true),
  sessionAround: known(undefined),
};
const STAGING = {
  ...ANY,
  kind: "staging",
  location: "s3://b/t/_temporary/",
  due: { at: NOW },
  isIdle: known(true),
  partitionInside: known(undefined),
};

/** For each veto: a deletion that it alone stops, with its verdict and its code. */
const STOPPED = {
  sessionAlive: [SESSION, { marker: { kind: "live", marker: { holder: "h", state: "held" } } }, "inUse sessionAlive"],
  sessionNotIdle: [SESSION, { isIdle: known(false) }, "notAbandoned sessionNotIdle"],
  stagingNotIdle: [STAGING, { isIdle: known(false) }, "inUse stagingNotIdle"],
  hold: [PURGE_CASE, { held: { reason: SOME_REASON } }, "held notLookedAt"],
  delay: [PURGE_CASE, { schedule: { delayMs: DAY, delayEndsAt: NOW, asOf: NOW - 1 } }, "early purgeNotDue"],
  backInCatalog: [PURGE_CASE, { shown: known([{ values: ["1"], isNew: true, isSame: true }]) }, "back registeredAgain"],
  writtenTo: [PURGE_CASE, { contents: contents({ inventory: inventoryOf("f", "new") }) }, "rewritten writtenSinceDrop"],
  converted: [PURGE_CASE, { table: tableWith({ table_type: "ICEBERG" }) }, "keep tableFormat"],
  offLimits: [PURGE_CASE, { offLimits: SOME_REASON }, "wait notLookedAt"],
  unreadableProperty: [PURGE_CASE, { table: tableWith({ "tablekeeper.keep": "1" }) }, "wait deletionBlocked"],
  minRetention: [
    PURGE_CASE,
    { settings: settingsWith({ TABLEKEEPER_MIN_RETENTION: "31d" }) },
    "wait belowMinRetention",
  ],
  ownerAsks: [PURGE_CASE, { table: tableWith({ [PURGE]: "false" }) }, "keep purgeNotAsked"],
  erasable: [PURGE_CASE, { cause: "request", notErasable: SOME_REASON }, "keep notLookedAt"],
  sameKeys: [PURGE_CASE, { drop: { ...PURGE_CASE.drop, keys: ["day"] } }, "keep keysChanged"],
  insideTable: [PURGE_CASE, at("s3://b/u/dt=1"), "keep notInsideTable"],
  abovePartitions: [
    PURGE_CASE,
    { table: tableWith({}, ["dt", "h"]), drop: undefined, ...at("s3://b/t/dt=1", ["1", "0"]) },
    "keep abovePartitions",
  ],
  singleFile: [PURGE_CASE, { contents: contents({ kind: "file" }) }, "keep singleFile"],
  stillExpired: [PURGE_CASE, at("s3://b/t/dt=young", ["young"]), "keep noLongerExpired"],
  folderOfAnother: [PURGE_CASE, at("s3://b/t/dt=young"), "keep folderOfAnother"],
  ownValues: [
    PURGE_CASE,
    { table: tableWith({ "projection.dt.type": "enum", "projection.dt.values": "2" }) },
    "keep outsideEnum",
  ],
  registeredAgain: [
    PURGE_CASE,
    { shown: known([{ values: ["1"], isNew: true, isSame: false }]) },
    "keep registeredAgain",
  ],
  liveNeighbour: [PURGE_CASE, { neighbours: [neighbour("live")] }, "keep livePartition"],
  sessionInside: [PURGE_CASE, { contents: contents({ sessionMarker: "u/s/inuse.lck" }) }, "keep containsSession"],
  notTooHigh: [PURGE_CASE, { contents: contents({ foreignFolder: "dt=2/" }) }, "keep holdsPartitionFolder"],
  partitionInside: [STAGING, { partitionInside: known("s3://b/t/_temporary/a/") }, "keep partitionInside"],
  insideLiveSession: [SESSION, { sessionAround: known("s3://b/tmp/") }, "keep insideLiveSession"],
  scratchRootInside: [
    SESSION,
    { settings: settingsWith({ TABLEKEEPER_SCRATCH_ROOTS: `s3://b/tmp/,${SESSION.location}inner/` }) },
    "keep holdsScratchRoot",
  ],
  allowedHere: [
    PURGE_CASE,
    { settings: settingsWith({ TABLEKEEPER_PURGE_LOCATIONS: "s3://c/" }) },
    "wait notAllowedHere",
  ],
  apartFromState: [
    PURGE_CASE,
    { settings: settingsWith({ TABLEKEEPER_STATE_LOCATION: "s3://b/t/dt=1/state/" }) },
    "keep overlapsState",
  ],
  recordable: [PURGE_CASE, { recorded: undefined }, "keep tooManyObjects"],
  fewColocated: [PURGE_CASE, { neighbours: times(25, (n) => neighbour("going", `n${n}`)) }, "keep tooManyColocated"],
  tableFormat: [PURGE_CASE, { formats: known([{ format: "Delta" }]) }, "keep ownedByFormat"],
  referenced: [
    PURGE_CASE,
    { references: reading({ references: [{ uri: "s3://b/", database: "x", name: "o", via: "table" }] }) },
    "keep referenced",
  ],
  neededForRestore: [PURGE_CASE, { neighbours: [neighbour("kept")] }, "keep keptPartition"],
  oldFiles: [
    PURGE_CASE,
    { lastWrite: known(NOW - 30 * DAY), schedule: { ...PURGE_CASE.schedule, asOf: NOW - 1 } },
    "early filesWithinPeriod",
  ],
  ambiguousPeriod: [PURGE_CASE, { table: tableWith({ [PERIOD]: "90" }) }, "wait ambiguousPeriod"],
  dropNotShown: [PURGE_CASE, { shown: known([{ values: ["1"], isNew: false, isSame: true }]) }, "wait stillRegistered"],
  neighbourWaits: [PURGE_CASE, { neighbours: [neighbour("waiting")] }, "wait waitsForNeighbour"],
  freshPartitions: [
    PURGE_CASE,
    { schedule: { ...PURGE_CASE.schedule, asOf: NOW - 2 * HOUR - 1 } },
    "wait partitionsReadLongAgo",
  ],
  wholeReferences: [PURGE_CASE, { references: reading({ gaps: [{}] }) }, "wait referencesIncomplete"],
};

const told = (deletion) => objectionsTo(deletion).map(({ verdict, reason }) => `${verdict} ${reason.code}`);

test.each([PURGE_CASE, SESSION, STAGING])("a $kind that nothing speaks against gets a permit", (deletion) => {
  expect(decide(deletion).verdict).toBe("delete");
});

test.each(Object.entries(STOPPED))("the veto %s alone stops a deletion", (_, [base, change, objection]) => {
  expect(told({ ...base, ...change })).toEqual([objection]);
});

test("the veto unreadableWish makes a purge wait, which the next veto would cancel", () => {
  const mistyped = { ...PURGE_CASE, table: tableWith({ [PURGE]: "ture" }) };
  expect(told(mistyped).slice(0, 2)).toEqual(["wait badProperty", "keep badProperty"]);
});

test("every veto has its test", () => {
  expect([...Object.keys(STOPPED), "unreadableWish"].sort()).toEqual(Object.keys(VETOES).sort());
});

const FACTS = [PURGE_CASE, SESSION, STAGING].flatMap((base) =>
  Object.keys(base).flatMap((name) => (Object.hasOwn(Object(base[name]), "known") ? [[base.kind, name, base]] : [])),
);

test.each(FACTS)("a %s gets no permit while its fact %s is unknown", (_, name, base) => {
  expect(decide({ ...base, [name]: NOT_READ }).verdict).toBe("unproved");
});

test("all objections are given, and one that rests on an unread fact comes last", () => {
  const deletion = {
    ...PURGE_CASE,
    contents: NOT_READ,
    neighbours: [neighbour("live")],
    held: { reason: SOME_REASON },
  };
  expect([...new Set(told(deletion))]).toEqual(["held notLookedAt", "keep livePartition", "unproved notLookedAt"]);
});
