import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { expireWithTimerDuties } from "../../functions/runtime/expire-partitions.js";
import { PERIOD, PURGE, TIMESTAMP } from "../retention/old-table.js";
import { DAY } from "../support/lake.js";
import { dayAgo, fileOf, fileWith, openPolicyLake, PURGING, RAW } from "./lake.js";

describe("policy plan", () => {
  test("needs no state location, writes nothing, and says what would go", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.all", [100, 101, 102]);
    lake.daily("raw.moved", [1]).put("loads/7/f", "loads/7/g").add(dayAgo(200), "loads/7");
    lake.daily("other.a");
    lake.sandbox.resetRequests();
    const { code, out } = await lake.tk(`policy plan ${fileOf(PURGING)}`, { settings: { STATE_LOCATION: undefined } });
    expect(code).toBe(0);
    expect(lake.writes()).toEqual([]);
    expect(out).toContain("3 of 3 partitions would expire (3 B). Their data would be PURGED.");
    expect(out).toMatch(/no rule matches.*\n {2}other\.a/);
    expect((await lake.plan(PURGING)).tables[1]).toMatchObject({
      table: "raw.moved",
      rule: "raw",
      expiring: 1,
      partitions: 2,
      bytes: 2,
    });
  });

  test("shows what differs from the stored policy, and the purges that would be called off", async () => {
    const lake = await openPolicyLake();
    const tables = ["raw.a", "raw.b", "raw.c"].map((name) => lake.daily(name));
    await lake.apply([PURGING]);
    await lake.timers();
    const next = [
      { ...RAW, name: "legal", tables: "raw.a", retain: "forever" },
      { ...PURGING, tables: "raw.*|!raw.c" },
    ];
    expect((await lake.plan(...next)).tables).toMatchObject([
      { rule: "legal", outcome: "changed", purgesCancelled: 1, after: "SYNC, keep forever" },
      { rule: "raw", outcome: "unchanged" },
      { rule: null, outcome: "changed", purgesCancelled: 1, after: "not opted in" },
    ]);
    await lake.apply(next);
    expect(await lake.settle()).toMatchObject({ purgesCancelled: 2, purged: 1 });
    expect(tables.map((table) => table.stored())).toEqual([[1, 100], [1], [1, 100]]);
    expect(await lake.trouble()).toEqual([]);
  });

  test("names idle rules, mistyped exclusions, and what would stop a purge", async () => {
    const lake = await openPolicyLake({ PURGE_LOCATIONS: "s3://b/elsewhere/" });
    lake.daily("raw.a");
    const rules = [
      { ...PURGING, tables: "raw.*|!raw.legl" },
      { name: "late", tables: "raw.a" },
      { name: "typo", tables: "rwa.*" },
    ];
    const { warnings, tables } = await lake.plan(...rules);
    expect(warnings).toEqual(
      ['"!raw.legl" matches no table', '"late" has no effect', '"typo" matches no table'].map((text) =>
        expect.stringContaining(text),
      ),
    );
    expect(tables[0].findings.map(({ code }) => code)).toContain("notAllowedHere");
  });

  test("keeps names as text in a pull request's comment", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a");
    const name = "````\n# @everyone <img src=x> [a](b)";
    const { out } = await lake.tk(`policy plan ${fileOf({ ...RAW, name })} --markdown`);
    const outsideFences = out.replace(/^(`{3,})text\n[\s\S]*?^\1$/gm, "");
    expect(out).toContain("@everyone");
    expect(outsideFences).not.toMatch(/@everyone|raw\.a|`/);
  });

  test("fails if a table cannot be read, and apply then stores nothing", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a");
    lake.deny("GetPartitions");
    for (const command of ["plan", "apply --yes"])
      expect(await lake.tk(`policy ${command} ${fileOf(RAW)}`)).toMatchObject({
        code: 1,
        out: expect.stringContaining("INCOMPLETE"),
      });
    expect(lake.sandbox.s3.keys("state", "tk/policy")).toEqual([]);
  });
});

describe("policy apply", () => {
  test("asks, and stores nothing without a yes", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a");
    const line = `policy apply ${fileOf(RAW)}`;
    const answering = (text) => ({ tty: true, answer: ({ stdin }) => stdin.write(text) });
    const codes = [await lake.tk(line), await lake.tk(`${line} --dry-run`), await lake.tk(line, answering("n\n"))];
    expect(codes.map(({ code }) => code)).toEqual([2, 0, 1]);
    expect(lake.sandbox.s3.keys("state", "tk/policy")).toEqual([]);
    expect(await lake.tk(line, answering("y\n"))).toMatchObject({ code: 0, out: expect.stringContaining("version 1") });
    expect(await lake.json(line)).toMatchObject({ outcome: "unchanged" });
  });

  test("stores nothing if someone else applied a policy meanwhile", async () => {
    const lake = await openPolicyLake();
    lake.daily("raw.a");
    const answer = ({ stdin }) => lake.apply([{ ...RAW, retain: "7y" }]).then(() => stdin.write("y\n"));
    expect(await lake.tk(`policy apply ${fileOf(RAW)}`, { tty: true, answer })).toMatchObject({
      code: 1,
      out: expect.stringContaining("meanwhile"),
    });
    expect(await lake.json("policy show")).toMatchObject({ number: 1, rules: [{ retain: "7y" }] });
  });

  test("keeps each version for the history, and a file with no rules ends the policy", async () => {
    const lake = await openPolicyLake();
    const table = lake.daily("raw.a");
    const source =
      'version: 1\nrules:\n  # A comment stays.\n  - {name: raw, tables: raw.*, retain: 90d, timestamp: "${dt}"}\n';
    await lake.tk(`policy apply ${fileWith(source)} --yes`);
    expect(await lake.tk("policy show")).toMatchObject({ out: source, err: expect.stringContaining("version 1") });
    await lake.timers();
    lake.sandbox.advance(DAY);
    await lake.apply([]);
    lake.sandbox.advance(200 * DAY);
    await lake.timers();
    expect(table.ages()).toEqual([1]);
    expect(await lake.trouble()).toEqual([]);
    const actor = expect.stringContaining("command line");
    expect((await lake.json("history raw.a")).entries).toMatchObject([
      { action: "policyApplied", scope: "version 1: raw", actor },
      { action: "expired", policyRule: "raw", rule: expect.stringContaining('rule "raw", retain: 90d') },
      { action: "policyApplied", scope: "version 2: no rules", actor },
    ]);
  });

  test("is refused while the deployed functions are of a release that would ignore it", async () => {
    const lake = await openPolicyLake();
    lake.sandbox.s3.put("state", "tk/settings/expire-partitions.json", '{"version":1,"settings":{}}');
    const line = `policy apply ${fileOf(RAW)} --yes`;
    expect(await lake.tk(line)).toMatchObject({
      code: 2,
      err: expect.stringContaining("an earlier release would ignore it"),
    });
    await expireWithTimerDuties({}, lake.host());
    expect((await lake.tk(line)).code).toBe(0);
  });
});

test("the reports name the rule and the owner, and take --owner", async () => {
  const lake = await openPolicyLake();
  lake.daily("raw.a");
  lake.daily("raw.b", [1], { properties: { "tablekeeper.owner": "Ads" } });
  await lake.apply([{ ...RAW, owner: "privacy", reason: "Article 5" }]);
  const named = { table: "raw.a", policyRule: "raw", policyReason: "Article 5", owner: "privacy" };
  for (const command of ["status", "audit", "verify"]) {
    expect((await lake.json(`${command} --owner Privacy`)).tables).toMatchObject([named]);
    expect((await lake.json(`${command} --owner ads`)).tables).toMatchObject([{ table: "raw.b" }]);
    expect((await lake.tk(`${command} raw.a`)).out).toMatch(/raw\b[^.].*privacy|rule: raw/);
    expect(await lake.tk(`${command} --owner privcy`)).toMatchObject({
      code: 2,
      err: expect.stringContaining('mean "privacy"'),
    });
  }
  expect((await lake.json(`explain s3://b/raw/a/dt=${dayAgo(1)}/f`)).tables).toMatchObject([named]);
});

test("adopt leaves alone what a rule gives", async () => {
  const lake = await openPolicyLake();
  for (const name of ["raw.a", "found.a", "undated.a"]) lake.daily(name, [1, 2, 100]);
  const undated = { name: "undated", tables: "undated.*", retain: "30d", purge: true };
  await lake.apply([RAW, { name: "found", tables: "found.*" }, undated]);
  const propertiesOf = async (line) => (await lake.json(`adopt ${line} --dry-run`)).tables[0].properties;
  expect(await propertiesOf("raw.a --retain 7d --purge")).toEqual({});
  expect(await propertiesOf("found.a")).toEqual({ [TIMESTAMP]: "${dt}" });
  const retained = { "discover.partitions": "true", [TIMESTAMP]: "${dt}", [PERIOD]: "7d", [PURGE]: "true" };
  expect(await propertiesOf("found.a --retain 7d --purge")).toEqual(retained);
  // A guessed timestamp would start the rule's purges.
  expect(await propertiesOf("undated.a")).toEqual({});
});

test("version 1 of the stored policy and of its memory opens whole", async () => {
  const lake = await openPolicyLake();
  const stored = JSON.parse(readFileSync(new URL("../fixtures/policy-v1.json", import.meta.url), "utf8"));
  for (const [key, value] of Object.entries(stored)) lake.sandbox.s3.put("state", `tk/${key}`, JSON.stringify(value));
  const confirmed = lake.daily(
    "raw.a",
    Array.from({ length: 12 }, (_, at) => 100 + at),
  );
  const wiped = lake.daily("raw.b");
  await lake.timers();
  expect(confirmed.ages()).toEqual([]);
  expect(wiped.ages()).toEqual([1, 100]);
  expect((await lake.json("history")).entries[0]).toMatchObject({ action: "policyApplied", scope: "version 1: raw" });
});
