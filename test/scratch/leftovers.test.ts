import { describe, expect, test } from "vitest";
import { readSettings } from "../../functions/runtime/settings.js";
import { DAY, HOUR } from "../support/lake.js";
import { markerBody, openScratch, reasonsIn, uuid } from "./scratch-lake.js";

describe("a hidden folder with a name that is not known", () => {
  async function open(table = {}) {
    const lake = await openScratch({ SCRATCH_ROOTS: "", STAGING_LOCATIONS: "s3://b/t/" }, "t/");
    lake.table(table);
    return lake;
  }

  test.each([
    [".staging_1617000000000", ".staging_*"],
    ["dt=1/_impala_insert_staging", "_impala_insert_staging"],
    ["dt=1/_tmp.-ext-10000", "_tmp.-ext-*"],
    [`_temporary_${uuid(1)}`, "_temporary_*"],
  ])(
    "%s is reported once idle, and removed when STAGING_NAMES has the %s that the note gives",
    async (folder, name) => {
      const lake = await open();
      const others = [".staging_2/f", "_checkpoints/0", "_delta_log/_tmp/0", "_private/f", "_templates/f", "dt=1/f"];
      lake.put([`${folder}/task-0/f`, ...others], 30 * DAY);
      lake.put(".staging_2/f", HOUR);
      expect(reasonsIn(await lake.clean())).toEqual({
        [`s3://b/t/${folder}/`]: expect.stringContaining(`add ${name} to TABLEKEEPER_STAGING_NAMES`),
      });
      expect(lake.keys()).toHaveLength(others.length + 1);
      lake.sandbox.advance(DAY + HOUR);
      lake.put(".staging_2/f", HOUR);
      await lake.clean({}, { settings: { STAGING_NAMES: name } });
      expect(lake.keys()).toEqual(others);
    },
  );

  test("is data, whatever STAGING_NAMES says, if the table's layout has it", async () => {
    const lake = await open({ properties: { "storage.location.template": "s3://b/t/${dt}/_staged" } });
    lake.put("1/_staged/f", 30 * DAY);
    await lake.clean({}, { settings: { STAGING_NAMES: "_staged" } });
    expect(lake.keys()).toEqual(["1/_staged/f"]);
  });
});

test.each([
  "_delta_log",
  "_d*",
  "_DELTA*",
  ".h*",
  ".hoodie_*",
  "_spark_*",
  "_sym*",
  "_change_data",
  "_metadata",
  "__HIVE*",
  "_*",
  ".*",
])("STAGING_NAMES refuses %s", (name) => {
  expect(() => readSettings({ TABLEKEEPER_STAGING_NAMES: `.staging_*,${name}` })).toThrow(JSON.stringify(name));
});

describe("a scratch root that is one level too deep", () => {
  test.each([
    [`${uuid(1)}/f`, "x"],
    [`${uuid(1)}/part/f`, "x"],
    ["job-7/inuse.lck", markerBody()],
  ])("keeps %s, and names the root under which it goes", async (key, body) => {
    const lake = await openScratch({ SCRATCH_ROOTS: "s3://b/tmp/presto-etl/", SCRATCH_MAX_IDLE: "1d" });
    lake.put(`presto-etl/${key}`, 30 * DAY, body);
    const [{ warnings }] = (await lake.clean()).roots;
    expect(warnings.length).toBe(1);
    expect(lake.keys().length).toBe(1);
    const [, root] = /use (s3:\S+\/) /.exec(warnings[0]);
    const [again] = (await lake.clean({}, { settings: { SCRATCH_ROOTS: root } })).roots;
    expect(root).toEqual("s3://b/tmp/");
    expect(again.warnings).toBeUndefined();
    expect(lake.keys()).toEqual([]);
  });

  test("is not suspected for a user who is named by a UUID, or for loose files", async () => {
    const lake = await openScratch();
    lake.live(`${uuid(1)}/${uuid(2)}`);
    lake.put(["u/notes.txt", `${uuid(1)}/`]);
    expect((await lake.clean()).roots[0].warnings).toBeUndefined();
  });
});
