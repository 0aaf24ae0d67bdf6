import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { printable, shellWord } from "../../functions/cli/printable.js";
import { dayAgo, fileOf } from "../policy/lake.js";
import { useBuiltCommand } from "../support/built.js";
import { DAY, NOW, times } from "../support/lake.js";
import { NOT_OPTED_IN, openAudit, PERIOD, PURGE, TIMESTAMP } from "./lake.js";
import { DEAREST, fillMixedLake, WORST } from "./mixed-lake.js";
import { runInShell, temporaryFolder } from "./shell.js";

const cli = useBuiltCommand();
const GB = 2 ** 30;
const ALL_CLEAR = /none with something to fix/i;
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'" };
const textIn = (html) => html.replace(/<[^>]*>/g, " ").replace(/&#?\w+;/g, (entity) => ENTITIES[entity]);

async function open(settings) {
  const lake = await openAudit(settings);
  lake.skipHttp();
  return lake;
}

/** One audit, as the terminal's `text` and as the page's `html` and words, with the commands that each shows. */
async function look(lake, options = "", start = (line) => lake.tk(line)) {
  const file = join(temporaryFolder(), "audit.html");
  const { out: text } = await start(`audit ${options} --html ${file}`.split(/ +/));
  const html = readFileSync(file, "utf8").replace(/<(style|script)>.*?<\/\1>/gs, "");
  const commands = {
    terminal: text.match(/(?<=run: ).*/g) ?? [],
    page: (html.match(/(?<=<kbd>)[^<]*/g) ?? []).map(textIn),
  };
  const page = textIn(html).replace(/ +/g, " ");
  return { text, html, page, commands, both: [text, page] };
}

test("the terminal opens with the totals and what to do first, and folds the suggestions", async () => {
  const lake = await open();
  fillMixedLake(lake, 60);
  const { out } = await lake.tk("audit");
  expect(out).toMatch(
    /^Account \d{12}, region us-east-1: every table.\n60 tables, 12 with something to fix.\nStored: /,
  );
  expect(out).toContain("\n44 tables have only suggested properties. --verbose shows them.\n");
  expect(out.match(/^ {2}suggest/gm)).toHaveLength(16);
  expect(out.split("\n").length).toBeLessThan(200);
  expect((await lake.tk("audit --verbose")).out.match(/^ {2}suggest/gm)).toHaveLength(60);
});

test("the terminal and the page give the same worst faults, largest savings and costs", async () => {
  const lake = await open();
  fillMixedLake(lake, 60);
  const { text, html, both } = await look(lake, "--retain 30d --orphans s3://b/");
  expect(text.match(/(?<=^ {2}\d\. +\S+ +)\S+/gm)).toEqual([...WORST, ...DEAREST]);
  expect(html.match(/(?<=<a id="[fs]\d" [^>]*>)[^<]*/g)).toEqual([...WORST, ...DEAREST]);
  for (const shown of both) {
    expect(shown).toMatch(/db7\.t007 .* \$828 +8\.8 TiB +\$207/);
    expect(shown).toMatch(/s3:..b.lost. +1 +3\.9 TiB +\$92\.00/);
    for (const part of [
      "db7 $842",
      "finance $",
      "(no owner) $",
      "orphans $92.00",
      "staging folders $46.3",
      "list prices",
    ])
      expect(shown).toContain(part);
  }
  // Only the tables with a fault, a gap or a large saving have a section in the open.
  expect(html.split('id="minor"')[0].match(/<section/g)).toHaveLength(17);
});

test("the CSV has the amounts as its last columns, and the JSON has no field for the page", async () => {
  const lake = await open();
  lake.table({ properties: NOT_OPTED_IN });
  for (const key of ["t/dt=1/f", "lost/f"]) lake.sandbox.s3.put("b", key, "x", { listedSize: 100 * GB });
  const [header, table, orphan] = (await lake.tk("audit --csv --orphans s3://b/")).out.split("\n");
  expect(header).toBe(
    "table,optedIn,partitions,unregistered,empty,drifted,expiring,objects,bytes,unqueryableBytes,stagingBytes,complete,findings,suggested,location,lastModified,policyRule,owner,monthlyCost,expiringBytes,monthlySaving,oldVersionBytes",
  );
  expect([table, orphan].map((row) => row.split(",").slice(-4).join())).toEqual(["2.3,0,0,0", "2.3,,,"]);
  const [finding] = (await lake.json("audit")).tables[0].findings;
  expect(Object.keys(finding)).toEqual(["code", "text", "remedy", "severity", "invoke", "advice"]);
});

test("the page names a table's policy rule and owner, and the account and region", async () => {
  const lake = await open();
  lake.table().put("dt=1/f");
  await lake.tk(`policy apply ${fileOf({ name: "raw", tables: "db.t", owner: "ads", reason: "Article 5" })} --yes`);
  for (const shown of (await look(lake)).both) {
    expect(shown).toContain("Policy rule: raw (Article 5). Owner: ads.");
    expect(shown).toMatch(/Account \d{12}, region us-east-1/);
  }
});

test("every faulty day is written out, also in a month that is not drawn", async () => {
  const lake = await open();
  const table = lake.table({ properties: { [TIMESTAMP]: "${dt}" } });
  const lacking = times(40, (at) => 35 * (at + 1));
  for (const ago of times(1500, (at) => at + 1).filter((day) => !lacking.includes(day))) {
    table.put(`dt=${dayAgo(ago)}/f`);
    if (ago < 1498) table.add(dayAgo(ago), `dt=${dayAgo(ago)}`);
  }
  const { page } = await look(lake);
  expect(page).toContain("Not drawn: ");
  expect(page).toContain(`Gaps: ${lacking.toReversed().map(dayAgo).join(", ")}`);
  expect(page).toContain(`Not registered: ${dayAgo(1500)} to ${dayAgo(1498)}`);
});

describe("an all-clear", () => {
  async function openSound() {
    const lake = await open();
    for (const name of ["t", "u"]) lake.table({ name }).put("dt=1/f").add("1", "dt=1");
    return lake;
  }

  test("is given for a sound lake, but not for a pattern that matches no table", async () => {
    const lake = await openSound();
    for (const shown of (await look(lake)).both) expect(shown).toMatch(ALL_CLEAR);
    for (const shown of (await look(lake, "no.such")).both) {
      expect(shown).toContain('No table matches "no.such"');
      expect(shown).not.toMatch(/something to fix|0 B|\$0/);
    }
  });

  test("is not given if S3 is denied, and the totals are unknown as the rows are", async () => {
    const lake = await openSound();
    lake.deny("ListObjectsV2", ({ Prefix }) => Prefix === "u/");
    for (const shown of (await look(lake)).both) expect(shown).toContain("at least 1 B");
    lake.deny("ListObjectsV2", ({ Bucket }) => Bucket === "b");
    const { text, page, both } = await look(lake, "--retain 30d");
    expect(text).toMatch(/In all +2 +2 +\? +\? +0 +\? +\? +\? +\? +\? +\?\n/);
    expect(page).toContain("? a month, estimated ? in ? objects ? no query can see");
    for (const shown of both) {
      expect(shown).toContain("INCOMPLETE");
      expect(shown).not.toMatch(/none with|\b0 B|\$0|NaN/);
    }
  });

  test("is not given if a check could not be made, which is named", async () => {
    const lake = await openSound();
    lake.deny("GetBucketVersioning");
    for (const shown of (await look(lake)).both) {
      expect(shown).toMatch(/some checks could not be made.*old versions in the bucket b could not be counted/s);
      expect(shown).toContain("old versions that no rule removes ?");
      expect(shown).not.toMatch(ALL_CLEAR);
    }
  });

  test.each([
    ["one table is done", "u/", "1 table"],
    ["no table is done", "", "2 tables"],
  ])("is not given after Ctrl-C when %s", async (_, hanging, left) => {
    const lake = await openAudit();
    for (const name of ["t", "u"]) lake.table({ name }).put("dt=1/f").add("1", "dt=1");
    const interrupted = (line) => {
      const auditing = lake.tk(line);
      lake.sandbox.intercept(({ operation, input }, next) => {
        const hangs = operation === "ListObjectsV2" && input.Bucket === "b" && input.Prefix.startsWith(hanging);
        // The comparison of columns is the last request for a table.
        if (hanging ? operation === "BatchGetPartition" : hangs)
          setTimeout(() => auditing.process.emit("SIGINT", "SIGINT"), 200);
        return hangs ? new Promise(() => {}) : next();
      });
      return auditing;
    };
    for (const shown of (await look(lake, "", interrupted)).both) {
      expect(shown).toContain("INCOMPLETE");
      expect(shown).toContain(`interrupted, and leaves out ${left}`);
      expect(shown).not.toMatch(/none with|No table matches|at least 0/);
    }
  });
});

describe("commands", () => {
  test.each(["a  b", "a\u200cb", "\u00a0%s\\n'$x`\n😀.", "-\u202e"])(
    "a shell reads the word %j back as it is shown",
    (word) => {
      const shown = printable(shellWord(word));
      expect(execFileSync("sh", ["-c", `printf %s ${shown}`], { encoding: "utf8" })).toBe(word);
    },
  );

  test.each([
    ["two blanks", "terminal", "a  b"],
    ["two blanks", "page", "a  b"],
    ["a zero-width non-joiner", "terminal", "a\u200cb"],
    ["a zero-width non-joiner", "page", "a\u200cb"],
  ])("for a name with %s run as the %s shows them", async (_, form, name) => {
    const lake = await open();
    const table = lake.table({ name, location: "s3://b/t", properties: NOT_OPTED_IN }).put("dt=1/f").add("2", "dt=2");
    // The page must name the region and the state even if the audit took them from variables.
    const { commands, text } = await look(lake, form === "page" ? "" : "--region us-east-1 --state s3://state/tk/");
    expect(text).toContain("Adopt cannot take this table's name");
    for (const command of commands[form]) await runInShell(lake, cli, command);
    expect(table.values()).toEqual(["1"]);
  });

  test("without a state location are dry runs where they need one, and all run", async () => {
    const lake = await open({ STATE_LOCATION: undefined });
    lake.table({ properties: NOT_OPTED_IN }).put("dt=1/f");
    lake.sandbox.s3.put("b", "t/_temporary/0/f", "x", { lastModified: NOW - 30 * DAY });
    const { commands, both } = await look(lake);
    expect(commands.page).toEqual([
      "tablekeeper discover db.t --mode ADD --region us-east-1 --dry-run",
      "tablekeeper adopt db.t --region us-east-1",
      "TABLEKEEPER_STAGING_LOCATIONS=s3://b/t/ tablekeeper scratch clean --region us-east-1 --dry-run",
    ]);
    for (const shown of both) expect(shown).toContain("replace --dry-run with --state s3://BUCKET/PREFIX/");
    const [discover, adopt, clean] = commands.page;
    const { stdout } = await runInShell(lake, cli, `${discover} && ${adopt} --yes && ${clean}`);
    expect(stdout).toMatch(/added 1.*1 adopted.*_temporary/s);
  });

  test.each(["a*", "a,b", "t "])(
    "are not offered for the name %j, which they would refuse or misread",
    async (name) => {
      const lake = await open();
      lake.table({ name, location: "s3://b/t", properties: NOT_OPTED_IN }).put("dt=1/f");
      const { commands, page } = await look(lake);
      expect(commands).toEqual({ terminal: [], page: [] });
      expect(page).toContain("No command can take this table's name");
    },
  );

  test.each([
    ["the whole table is empty", {}, "Without --force, a guard would refuse this command. The table's whole location"],
    [
      "a property stops deletions",
      { "tablekeeper.max-drop-percent": "x" },
      "would refuse this command, even with --force",
    ],
    ["there is a hold", {}, "the command does not touch held data", "hold db.t --reason case"],
  ])("say what a guard does to a drop when %s", async (_, properties, said, first) => {
    const lake = await open();
    lake.table({ properties }).add("1", "dt=1");
    if (first) await lake.tk(first);
    const { both, commands } = await look(lake);
    for (const shown of both) expect(shown).toContain(said);
    for (const command of commands.page) expect(command).toMatch(/ --region us-east-1 --state s3:..state.tk.$/);
    expect(commands.page.some((command) => command.startsWith("tablekeeper release"))).toBe(Boolean(first));
  });

  test.each([
    ["has opted out", { "discover.partitions": "false" }],
    ["would start to purge", { ...NOT_OPTED_IN, [PERIOD]: "30d", [PURGE]: "true" }],
  ])("leave out adopt for a table that %s", async (_, properties) => {
    const lake = await open();
    lake.table({ properties }).put("dt=1/f");
    const { text } = await look(lake);
    expect(text).toContain("Adopt would skip this table.");
    expect(text).not.toContain("tablekeeper adopt");
    expect((await lake.json("adopt db.t --dry-run")).tables).toMatchObject([{ outcome: "skipped" }]);
  });

  test("preview a saving, and say that the mass-drop guard would stop it", async () => {
    const lake = await open();
    const table = lake.table();
    for (const day of times(30, (at) => dayAgo(at + 1))) table.put(`dt=${day}/f`).add(day, `dt=${day}`);
    const { commands, text } = await look(lake, "--retain 5d");
    expect(commands.terminal).toEqual(["tablekeeper adopt db.t --dry-run --retain 5d --purge"]);
    expect(text).toContain("A guard would stop the first run. The run would drop 25 of 30");
    expect((await lake.tk(commands.terminal[0].split(" ").slice(1))).out).toContain("A guard would stop that run");
  });

  test("explain a folder that is not ready", async () => {
    const lake = await open();
    lake.table({ properties: { "tablekeeper.discover.ready-marker": "_SUCCESS" } }).put("dt=1/f");
    const { commands } = await look(lake);
    expect(commands.terminal).toEqual(["tablekeeper explain s3://b/t/dt=1/"]);
    expect((await lake.tk("explain s3://b/t/dt=1/")).out).toContain("_SUCCESS");
  });
});
