import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { Contradictions } from "../../functions/assess/contradictions.js";
import { known } from "../../functions/core/fact.js";
import { Prefix } from "../../functions/core/prefix.js";
import { NOT_READ } from "../../functions/deletion/cases.js";
import { Inventory, sizeOf } from "../../functions/drop-records/inventory.js";
import { Lifecycle } from "../../functions/drop-records/lifecycle.js";
import { recordId } from "../../functions/drop-records/record.js";
import { planDrops } from "../../functions/jobs/discovery/dropping.js";
import { planExpiry } from "../../functions/jobs/retention/plan-expiry.js";
import { planPurges } from "../../functions/jobs/retention/plan-purges.js";
import { planRestore } from "../../functions/jobs/retention/plan-restore.js";
import { planRegistered } from "../../functions/jobs/retention/reconcile.js";
import { planSweep } from "../../functions/jobs/scratch/sweep.js";
import { ReferenceSet } from "../../functions/references/reference-set.js";
import { readSettings } from "../../functions/runtime/settings.js";
import { DAY, HOUR, MINUTE, NOW } from "../support/lake.js";
import { tableOf } from "../table/table-of.js";
import { PERIOD, PURGE } from "./old-table.js";

const tableWith = (more = {}) => tableOf(["dt"], { [PERIOD]: "30d", [PURGE]: "true", ...more });
const settingsWith = (more = {}) =>
  readSettings({
    TABLEKEEPER_STATE_LOCATION: "s3://state/",
    TABLEKEEPER_PURGE_LOCATIONS: "s3://b/",
    TABLEKEEPER_SCRATCH_ROOTS: "s3://b/tmp/",
    TABLEKEEPER_SCRATCH_MAX_IDLE: "1h",
    ...more,
  });
const reading = (more = {}) => known(new ReferenceSet({ began: NOW, ended: NOW, references: [], gaps: [], ...more }));
const referenceAt = (uri) => reading({ references: [{ uri, database: "x", name: "o", via: "partition" }] });
const HELD = () => ({ reason: { code: "held", wording: () => ({ cause: "Held." }) } });
const FACTS = {
  table: tableWith(),
  retention: tableWith().properties.retention,
  settings: settingsWith(),
  now: NOW,
  rule: () => "expired",
  contradictions: new Contradictions(tableWith()),
  holds: () => ({}),
  references: NOT_READ,
  formats: NOT_READ,
};

const [F, G] = ["f", "g"].map((name) => [name, "etag", NOW - 40 * DAY, 1]);
const holding = (...objects) => ({ inventory: new Inventory(sizeOf(objects), objects), lastWrite: NOW - 40 * DAY });
const partitionAt = (Location = "s3://b/t/dt=1", value = "1") => ({
  values: [value],
  createdAt: 1,
  descriptor: { Location },
});
const neighbour = (standing, id = "other") => [
  { id, values: ["2"], createdAt: 1, location: "s3://b/t/dt=1", standing },
];

function storedWith({ modified = NOW - DAY, partition = partitionAt(), ...more } = {}) {
  const identity = JSON.stringify(partition.values);
  const record = {
    state: "dropped",
    keys: ["dt"],
    identity,
    partition,
    droppedAt: NOW - DAY,
    objects: [F, G],
    purge: { delayMs: DAY, sharers: [] },
    ...more,
  };
  return { id: recordId(identity, partition.descriptor.Location), etag: "e", modified, record };
}

/** A plan in a few words: each step, with the code of its reason. */
const told = (steps) =>
  steps
    .filter((step) => step && step.do !== "overdue")
    .map((step) => {
      const { reason } = [step, ...(step.remarks ?? [])].find((it) => it.reason) ?? {};
      return [step.verdict ?? step.kind ?? step.name ?? step.do, reason?.code].filter(Boolean).join(" ");
    })
    .join(", ");

describe("the plan for an expired partition", () => {
  test.each([
    ["that is plain", {}, {}, "expire"],
    ["that is held", { holds: HELD }, {}, "held held"],
    ["whose table does not ask", { table: tableWith({ [PURGE]: "false" }) }, {}, "expire purgeNotAsked"],
    ["whose table's wish is misspelt", { table: tableWith({ [PURGE]: "ture" }) }, {}, "expire badProperty"],
    ["outside its table", {}, { partition: partitionAt("s3://b/u/dt=1") }, "expire notInsideTable"],
    [
      "outside the purge locations",
      { settings: settingsWith({ TABLEKEEPER_PURGE_LOCATIONS: "" }) },
      {},
      "expire notAllowedHere",
    ],
    ["too large to record", {}, { contents: { lastWrite: 0 } }, "expire tooManyObjects"],
    ["beside a live one", {}, { neighbours: neighbour("live") }, "expire livePartition"],
    ["beside a kept one", {}, { neighbours: neighbour("kept") }, "expire keptPartition"],
    ["beside an expired one", {}, { neighbours: neighbour("waiting") }, "expire"],
    ["under an ambiguous period", { table: tableWith({ [PERIOD]: "90" }) }, {}, "expire"],
    ["written lately", {}, { contents: { ...holding(F), lastWrite: NOW - HOUR } }, "expire writtenLately"],
    ["whose last purge is unfinished", {}, { earlier: storedWith({ state: "purging" }) }, "skipped lastDropUnfinished"],
  ])("%s", (_, facts, more, expected) => {
    const candidate = {
      partition: partitionAt(),
      identity: '["1"]',
      aliases: [],
      contents: holding(F),
      neighbours: [],
      ...more,
    };
    expect(told(planExpiry({ ...FACTS, since: NOW, ...facts }, [candidate]))).toBe(expected);
  });
});

describe("the plan for a scheduled purge", () => {
  const READ = { ...FACTS, readAt: NOW, references: reading(), formats: known([]), catalog: known(() => []) };
  const shown = (more) => known(() => [{ ...partitionAt(), location: partitionAt().descriptor.Location, ...more }]);
  const begun = (more) => storedWith({ state: "purging", ...more });

  test.each([
    ["that nothing speaks against", {}, {}, "purge"],
    ["that is not due", { readAt: NOW - 1 }, {}, "purgesPending"],
    ["that is held", { holds: HELD }, {}, "held held"],
    ["whose hold ended an hour ago", { holds: () => ({ endedAt: NOW - HOUR }) }, {}, "purgesPending"],
    ["that has been written to", {}, { contents: holding(F, ["new", "etag", NOW, 1]) }, "revive"],
    ["that is registered again", { catalog: shown({ createdAt: NOW }) }, {}, "retire"],
    [
      "that is registered again elsewhere",
      { catalog: shown({ createdAt: NOW, location: undefined }) },
      {},
      "cancel registeredAgain",
    ],
    ["that Glue still shows", { catalog: shown() }, {}, "purgesWaiting stillRegistered"],
    ["that the rule no longer expires", { rule: () => "fresh" }, {}, "cancel noLongerExpired"],
    ["whose table has other keys", {}, { stored: storedWith({ keys: ["day"] }) }, "cancel keysChanged"],
    [
      "outside an enum",
      { table: tableWith({ "projection.dt.type": "enum", "projection.dt.values": "2" }) },
      {},
      /^cancel /,
    ],
    ["in a Delta folder", { formats: known([{ format: "Delta" }]) }, {}, "cancel ownedByFormat"],
    ["that another table refers to", { references: referenceAt("s3://b/t/dt=1/in/") }, {}, "cancel referenced"],
    ["with a gap in the references", { references: reading({ gaps: [{}] }) }, {}, "purgesWaiting referencesIncomplete"],
    [
      "with an unfinished reading",
      { references: reading({ ended: undefined }) },
      {},
      "purgesWaiting referencesNotYetRead",
    ],
    [
      "with a reading from before it fell due",
      { references: reading({ began: NOW - 1 }) },
      {},
      "purgesWaiting referencesNotYetRead",
    ],
    ["with a reading over an hour old", { now: NOW + HOUR + 1 }, {}, "purgesWaiting referencesNotYetRead"],
    ["whose root was not looked at", { formats: NOT_READ }, {}, "purgesWaiting notLookedAt"],
    ["beside one that may not go yet", {}, { neighbours: neighbour("waiting") }, "purgesWaiting waitsForNeighbour"],
    ["that has begun", {}, { stored: begun(), contents: holding(G) }, "purge"],
    ["that has begun and is taken back", { rule: undefined }, { stored: begun() }, "cancel noLongerExpired"],
    [
      "that has just begun and is taken back",
      { rule: undefined },
      { stored: begun({ modified: NOW - MINUTE }) },
      "purgesWaiting deletionInFlight",
    ],
  ])("%s", (_, facts, more, expected) => {
    const due = { stored: storedWith(), neighbours: [], contents: holding(F, G), ...more };
    expect(told(planPurges({ ...READ, ...facts }, [due]).steps)).toMatch(
      typeof expected === "string" ? new RegExp(`^${expected}$`) : expected,
    );
  });

  test.each([
    [holding(F, G), "purge, purge"],
    [holding(["new", "etag", NOW, 1]), "cancel livePartition, revive"],
    [holding(F, G), "cancel referenced, cancel referenced", { references: referenceAt("s3://b/t/dt=1/in/") }],
    [
      holding(F, G),
      "purgesWaiting referencesIncomplete, purgesWaiting referencesIncomplete",
      { references: reading({ gaps: [{}] }) },
    ],
  ])(
    "two that share a directory go together or not at all, and name the real cause: %#",
    (contents, expected, facts = {}) => {
      const [one, two] = [storedWith(), storedWith({ partition: partitionAt("s3://b/t/dt=1", "2") })];
      const due = [
        { stored: one, neighbours: neighbour("waiting", two.id), contents: holding(F, G) },
        { stored: two, neighbours: neighbour("waiting", one.id), contents },
      ];
      expect(told(planPurges({ ...READ, ...facts }, due).steps)).toBe(expected);
    },
  );
});

test.each([
  ["registered again", {}, { createdAt: NOW }, {}, "retire"],
  ["never dropped, and still expired", {}, {}, {}, ""],
  ["never dropped, and no longer expired", { rule: () => "fresh" }, {}, {}, "retire"],
  ["dropped a minute ago, and no longer expired", { rule: () => "fresh" }, {}, { droppedAt: NOW - MINUTE }, ""],
  ["registered again during its purge", {}, { createdAt: NOW }, { state: "purging" }, ""],
])("the plan for a record whose partition is %s", (_, facts, partition, record, expected) => {
  expect(
    told([planRegistered({ ...FACTS, ...facts }, storedWith(record), { ...partitionAt(), ...partition }, true)]),
  ).toBe(expected);
});

test.each([
  ["whole", {}, {}, "revive"],
  ["whole, though its purge has begun", {}, { stored: storedWith({ state: "purging" }) }, "revive"],
  ["whole, where a deletion may land", { inFlight: [Prefix.parse("s3://b/t/dt=1")] }, {}, "revive restoredInFlight"],
  ["overwritten", {}, { contents: holding(["new", "etag", NOW, 1]) }, "revive"],
  [
    "whole but for a subfolder's marker",
    {},
    { stored: storedWith({ objects: [F, G, ["a_$folder$", "etag", 0, 0]] }) },
    "revive",
  ],
  ["partly gone", {}, { contents: holding(F) }, "pastSaving dataPartlyGone"],
  ["partly gone, by force", { force: true }, { contents: holding(F) }, "revive restoredInPart"],
  ["gone", { force: true }, { contents: holding() }, "pastSaving dataGone"],
  ["registered elsewhere", { locationsOf: () => ["s3://b/t/v2"] }, {}, "cancel registeredElsewhere"],
  [
    "from other keys",
    {},
    {
      stored: storedWith({
        keys: ["day"],
        partition: { ...partitionAt(), descriptor: { Location: "s3://b/t/day=1" } },
      }),
    },
    "pastSaving restoreKeysChanged",
  ],
])("the plan to restore a partition that is %s", (_, facts, more, expected) => {
  const all = { table: FACTS.table, now: NOW, purgeDelayMs: DAY, inFlight: [], locationsOf: () => [], ...facts };
  expect(told(planRestore(all, [{ stored: storedWith(), contents: holding(F, G), ...more }]))).toBe(expected);
});

test.each([
  ["empty", {}, FACTS.holds, "drop"],
  ["refilled", { isEmpty: false }, FACTS.holds, ""],
  ["already dropped", { partition: undefined }, FACTS.holds, ""],
  ["moved", { partition: partitionAt("s3://b/t/v2") }, FACTS.holds, ""],
  ["held", {}, HELD, "held held"],
])("discovery's plan for a missing partition that is %s", (_, more, holds, expected) => {
  const missing = { directory: Prefix.parse("s3://b/t/dt=1"), partition: partitionAt(), isEmpty: true, ...more };
  expect(told(planDrops(FACTS.table, holds, [missing]))).toBe(expected);
});

test.each([
  ["that nothing speaks against", {}, {}, "sweep"],
  ["that is held", { holds: HELD }, {}, "held held"],
  ["under a reference", { references: referenceAt("s3://b/tmp/") }, {}, "keep referenced"],
  [
    "inside a live one",
    {},
    { marker: { kind: "absent" }, isIdle: known(true), sessionAround: known("s3://b/tmp/") },
    "keep insideLiveSession",
  ],
  ["outside the roots", {}, { directory: Prefix.parse("s3://b/u/s") }, "keep notAllowedHere"],
  ["that died after the reading began", { references: reading({ began: NOW - DAY }) }, {}, "wait referencesNotYetRead"],
  ["with no reading", { references: NOT_READ }, {}, "unproved notLookedAt"],
])("the plan for a dead session %s", (_, facts, more, expected) => {
  const session = {
    kind: "session",
    directory: Prefix.parse(`s3://b/tmp/u/${randomUUID()}`),
    marker: { kind: "free", marker: { holder: "h" } },
    request: {},
    subjects: [{}],
    since: NOW - HOUR,
    ...more,
  };
  expect(told([planSweep({ ...FACTS, references: reading(), ...facts }, session)])).toBe(expected);
});

test.each([
  ["begin", { purge: undefined }, "from kept to purging"],
  ["cancel", { state: "revived" }, "from reviving to kept"],
  ["rollBack", {}, "from scheduled to scheduled"],
])("the lifecycle refuses to %s a record in the wrong state, before any request", async (transition, record, words) => {
  await expect(new Lifecycle()[transition](storedWith(record), holding(F).inventory)).rejects.toThrow(words);
});
