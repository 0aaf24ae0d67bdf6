import { expect, test } from "vitest";
import { codesOf, openAudit, PERIOD, TEMPLATE } from "./lake.js";

test("a template that a move has left behind is flagged by audit, doctor and repair", async () => {
  const lake = await openAudit();
  const table = lake.table({ properties: { [TEMPLATE]: "s3://b/old/${dt}/" } });
  table.put("a/f").add("a", "s3://b/old/a");
  lake.sandbox.s3.put("b", "old/a/f");
  for (const line of ["audit", "doctor db.t", "repair db.t --relocate --yes"])
    expect((await lake.tk(line)).out).toContain("location and template disagree");
  table.set({ [TEMPLATE]: "s3://b/t/${dt}/" });
  await lake.tk("repair db.t --relocate --yes");
  expect(table.partitions()).toEqual({ a: "a" });
  expect(codesOf(await lake.audited())).toEqual([]);
});

test("with projection, only other engines miss unregistered folders", async () => {
  const lake = await openAudit();
  lake.table({ properties: { "projection.enabled": "true" } }).put("dt=a/f");
  expect(await lake.audited()).toMatchObject({
    unqueryableBytes: 0,
    findings: [{ code: "unregistered", severity: "low", text: expect.stringMatching(/^Athena reads/) }],
  });
});

test.each([
  [{ "partition.retention.periods": "9d" }, `Did you mean ${PERIOD}?`],
  [{ "discover.partition": "true" }, "Did you mean discover.partitions?"],
  [{ [PERIOD]: "6M" }, "For 6 months, write 186d."],
])("the slip in %j is found", async (properties, remedy) => {
  const lake = await openAudit();
  lake.table({ properties });
  expect((await lake.audited()).findings).toMatchObject([{ remedy }]);
});

test.each([
  ["t/dt=a", undefined],
  ["t/dt=a", "dt=a"],
  ["t/dt=a", "t/dt=a"],
  ["t/dt=a", "s3://b/old/t/dt=a"],
  ["copy/dt=a", "s3://b/old/dt=a"],
  ["t/2026-11-30", "s3://b/old/t/2026-11-30"],
])("data in %s with its partition at %s lies too deep, and gets no template", async (folder, location) => {
  const lake = await openAudit();
  const table = lake.table().put(`${folder}/f`);
  if (location) table.add(location.split(/[=/]/).at(-1), location);
  expect(codesOf(await lake.audited())).toContain("nestedTooDeep");
  const [{ properties, warnings }] = (await lake.json("adopt db.t --yes")).tables;
  expect(properties[TEMPLATE]).toBeUndefined();
  expect(warnings[0]).toContain("too deep");
});

test("a moved table whose partitions always had an extra folder gets its template", async () => {
  const lake = await openAudit();
  lake.table().put("v1/2026-11-30/f").add("2026-11-30", "s3://b/old/v1/2026-11-30");
  expect((await lake.audited()).suggested[TEMPLATE]).toBe("s3://b/t/v1/${dt}/");
});

test.each([
  [["day"], "dt=2026-11-0#", `The folder's key is "dt"`],
  [["region", "dt"], "dt=2026-11-0#/region=eu", "at this depth"],
])("keys %s over %s are named as the cause, once", async (keys, folder, cause) => {
  const lake = await openAudit();
  lake.table({ keys }).put([1, 2, 3, 4, 5, 6].map((day) => `${folder.replace("#", day)}/f`));
  const [{ text }] = (await lake.audited()).findings;
  expect(text).toContain(cause);
  expect(text).not.toContain("not named key=value");
  const { code, out } = await lake.tk("discover db.t --require");
  expect(code).toBe(1);
  expect(out.split(cause).length - 1).toBe(1);
});
