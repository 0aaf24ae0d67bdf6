import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openCommand } from "../cli/command.js";

const x = (count) => "x".repeat(count);

async function expectRefusal(line, cause) {
  const lake = await openCommand();
  const { code, err } = await lake.tk(line);
  expect(code).toBe(2);
  expect(err).toEqual(expect.stringMatching(cause));
  expect(lake.sandbox.requests).toEqual([]);
  expect(err.length).toBeLessThan(500);
}

test.each([
  ["a location", `hold --location s3://b/${x(60_000)} --reason r`, /1024 bytes/],
  ["a location in bytes", `hold --location s3://b/${"é".repeat(512)} --reason r`, /1024 bytes/],
  ["a bucket", `hold --location s3://${x(256)}/a --reason r`, /255 characters/],
  ["a table", `hold db.${x(256)} --reason r`, /255 characters/],
  ["a database", `hold --database ${x(256)} --reason r`, /255 characters/],
  ["a key", `hold db.t --partition ${x(256)}=1 --reason r`, /255 characters/],
  ["a held value", `hold db.t --partition dt=${x(1025)} --reason r`, /1024 characters/],
  ["a hold's length", "pause --reason r --until 365001d", /too far ahead.*leave it out/],
  ["a hold's end", "pause --reason r --until 9999-12-31T23:00-02:00", /too far ahead/],
  ["a duration's text", `pause --reason r --until 1day${x(61)}`, /64 characters/],
  ["a release's reason", `resume --reason ${x(1001)}`, /1000 characters/],
  ["an erased value", `erase db.t --partition dt=${x(1025)} --reason r`, /1024 characters/],
  ["an erasure's pattern", `erase db.*|db.${x(510)} --partition dt=1 --reason r`, /512 characters/],
  ["a verified value", `verify --partition dt=${x(1025)}`, /1024 characters/],
  ["a verified age", "verify --older-than 3000001d", /at most 3000000d/],
  ["a history's table", `history db.${x(256)}`, /255 characters/],
  ["a history's start", "history --since 3000001d", /at most 3000000d/],
  ["a wait", "discover db.t --wait 3000001d", /at most 3000000d/],
])("%s past its limit is refused before any request", (_, line, cause) => expectRefusal(line, cause));

test.each([
  ["name", { name: x(256) }, /255 characters/],
  ["owner", { owner: x(256) }, /255 characters/],
  ["reason", { reason: x(1001) }, /1000 characters/],
  ["pattern", { tables: ["db.t", `db.${x(510)}`] }, /512 characters/],
  ["period", { retain: `${"9".repeat(400)}w` }, /too long. Write forever/],
  ["list of timestamps", { timestamp: Array(101).fill("${dt}") }, /over 100/],
  ["property's name", { properties: { [`projection.${x(60_000)}.type`]: "date" } }, /255 characters/],
  ["template", { properties: { "storage.location.template": x(2049) } }, /2048 characters/],
  ["ready marker", { properties: { "tablekeeper.discover.ready-marker": x(1025) } }, /1024 bytes/],
  ["quiet time", { properties: { "tablekeeper.discover.quiet-for": "3000001d" } }, /at most 3000000d/],
  ["freshness", { properties: { "tablekeeper.freshness": "3000001d" } }, /at most 3000000d/],
])("a rule's %s past its limit is refused before any request", (_, fields, cause) => {
  const folder = mkdtempSync(join(tmpdir(), "tablekeeper-limits-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "policy.json");
  writeFileSync(path, JSON.stringify({ version: 1, rules: [{ name: "r", tables: "db.t", retain: "30d", ...fields }] }));
  return expectRefusal(["policy", "plan", path], cause);
});

test("input at its limit is taken", async () => {
  const lake = await openCommand();
  for (const scope of [{ location: `s3://b/${x(1023)}` }, { table: `${x(255)}.${x(255)}`, partition: { dt: x(1024) } }])
    expect((await lake.hold({ ...scope, reason: x(1000), until: "365000d" })).holds).toHaveLength(1);
});

test.each([
  [1e18, false],
  [1e18, true],
  [-1e18, true],
])(
  "a stored hold that ends at %d (in its key too: %s) holds, is listed and can be released",
  async (until, isInKey) => {
    const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/" });
    lake.skipHttp();
    lake.retained();
    const [id, terms] = ["h-000000000001", { version: 1, scope: { database: "db" }, until }];
    const body = JSON.stringify({ ...terms, id, reason: "case 7", at: until, actor: "ann", runId: "r" });
    const encoded = Buffer.from(JSON.stringify({ ...terms, size: body.length })).toString("base64url");
    lake.sandbox.s3.put("state", `tk/holds/${id}/placed${isInKey ? `.${encoded}` : ""}.json`, body);
    expect(await lake.expire()).toMatchObject({ held: 1 });
    for (const line of ["status", "hold", "history", `release ${id} --yes`])
      expect(await lake.tk(line)).toMatchObject({ code: 0, out: expect.stringContaining(id) });
    expect(await lake.expire()).toMatchObject({ expired: 1 });
  },
);
