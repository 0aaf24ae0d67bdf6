import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DAY, times } from "../support/lake.js";
import { marker, NEW, OLD, openCommand } from "./command.js";

const NO_STATE = { settings: { STATE_LOCATION: "" } };
const PURGING = { PURGE_LOCATIONS: "s3://b/t", PURGE_DELAY: "0" };

describe("output", () => {
  test("a dry run needs no state location, lists every change and writes nothing", async () => {
    const lake = await openCommand();
    lake.table({ properties: { "discover.partitions": undefined } }).put(times(12, (at) => `dt=${at}/f`));
    const { code, out, err } = await lake.tk("discover db.t --dry-run", NO_STATE);
    expect(code).toBe(0);
    expect(err).toEqual("");
    expect(lake.writes()).toEqual([]);
    expect(out.match(/^\+ added {2}db\.t {2}\[\d+\] {2}s3:\/\/b\/t\/dt=\d+$/gm)).toHaveLength(12);
    expect(out).toMatch(/^db\.t {2}done {2}added 12$/m);
    expect(out).toContain("nothing was changed");
  });

  test("with --json, stdout is the report alone and the log is on stderr", async () => {
    const lake = await openCommand();
    const table = lake.table().put("dt=1/f");
    const { out, err } = await lake.tk("discover DB.T --json");
    expect(JSON.parse(out)).toMatchObject({ complete: true, tables: [{ table: "db.t", outcome: "done", added: 1 }] });
    expect(JSON.parse(err.trim().split("\n").at(-1))).toMatchObject({ level: "info", message: "added", values: ["1"] });
    expect(table.values()).toEqual(["1"]);
  });

  test("progress shows on a terminal, fits its width and is cleared at the end", async () => {
    const lake = await openCommand();
    lake.table({ database: "d".repeat(100) });
    await lake.discover({ table: `${"d".repeat(100)}.t` });
    const lines = (await lake.tk(`discover ${"d".repeat(100)}.t`, { tty: true })).err.split("\r\u001b[K");
    expect(lines[1]).toMatch(/^\d+s, 1 request: ListObjectsV2/);
    expect(lines[1]).toHaveLength(49);
    expect(lines.at(-1)).toBe("");
  });

  test("no command prints a control character from the lake, and JSON keeps the value", async () => {
    const lake = await openCommand();
    const value = "\u001b[2m\r\n\u009b\u202e\u2028x";
    lake.table({ name: `t${value}`, location: "s3://b/t" }).put(`dt=${value}/f`, `${value}/f`);
    const lines = ["discover --dry-run", "discover --log", "status", "doctor", ["explain", `s3://b/t/dt=${value}/f`]];
    for (const line of lines) {
      const { out, err } = await lake.tk(line, { tty: true });
      expect(out).toContain("\\u001b[2m\\u000d\\u000a\\u009b\\u202e\\u2028x");
      expect((out + err).replaceAll("\r\u001b[K", "").replaceAll("\n", "")).not.toMatch(/[\p{C}\u2028]/u);
    }
    const { out } = await lake.tk("status --json");
    expect(out.replaceAll("\n", "")).not.toMatch(/[\p{C}\u2028]/u);
    expect(JSON.parse(out).tables[0].table).toContain("\u009b\u202e\u2028x");
  });

  test("a refusal gives the command that overrides it, and that command works", async () => {
    const lake = await openCommand();
    const table = lake.table().add("1", "dt=1");
    const { code, err } = await lake.tk("discover db.t --partition dt=1");
    const advised = /run: tablekeeper (.*)/.exec(err)[1];
    expect(code).toBe(1);
    expect(advised).toEqual("discover db.t --partition dt=1 --force");
    expect(table.values()).toEqual(["1"]);
    expect((await lake.tk(advised)).code).toBe(0);
    expect(table.values()).toEqual([]);
  });

  test.each(["discover", "expire", "restore", "scratch clean", "scratch run", "status", "doctor", "explain"])(
    "the help for %s has examples, which use only its options",
    async (command) => {
      const { code, out } = await (await openCommand()).tk(`${command} --help`);
      const [options, examples] = out.split("Examples:\n");
      expect(code).toBe(0);
      expect(examples).toContain(`  tablekeeper ${command}`);
      for (const option of examples.match(/--\w[\w-]*/g)) expect(options).toMatch(new RegExp(`^ .*${option}\\b`, "m"));
    },
  );
});

describe("exit codes", () => {
  test.each([
    ["discovr db.t", "Did you mean discover?"],
    ["discover db.t --dryrun", "Did you mean --dry-run?"],
    ["discover db.t --dry-run=false", "unknown option"],
    ["discover \u2013dry-run", "Write it as database.name"],
    ["--profile prod discover db.t", "Options go after the command"],
    ["discover t", "Write it as database.name"],
    ["discover db.*", "Name one table"],
    [["discover", ""], "The value is empty"],
    ["discover --database --dry-run", "That is another option"],
    ["discover --database db --database logs", "given twice"],
    ["discover --force", "--force needs a table"],
    ["discover db.t --mode all", "Use one of: ADD, DROP, SYNC"],
    ["discover db.t --state state/tk", "Write it as s3://bucket/prefix/"],
    ["discover db.t --partition dt", "key=value"],
    ["discover db.t --partition dt=1/h=2", "Repeat --partition"],
    ["discover db.t --partition dt=1,h=2", "Repeat --partition"],
    ["discover db.t --partition dt='1'", "in quotes"],
    ["discover db.t --partition dt=1/", "a slash at one end"],
    [["discover", "db.t", "--partition", "dt = 1"], "a blank"],
    ["discover db.t --partition dt=10%3A00", "escaped"],
    ["restore db.t --since 2026", "not a clear, valid time"],
    ["scratch clean --force", "--force needs a --holder"],
    ["scratch run --root s3://b/tmp", "missing required argument"],
    ["scratch run --root s3://b/tmp --ttl 1.5m true", "not a duration"],
    ["scratch run --root s3://b/tmp --max-age soon true", "not a duration"],
    ["scratch run --root s3://b/tmp --max-age 0 true", "above zero and its unit"],
    ["status --stale-after soon", "not a duration"],
    ["explain https://b.s3.amazonaws.com/t/f", "Write it as s3://bucket/key"],
  ])("%j is misuse, before any request", async (line, message) => {
    const lake = await openCommand();
    expect(await lake.tk(line)).toEqual({ code: 2, out: "", err: expect.stringContaining(message) });
    expect(lake.sandbox.requests).toEqual([]);
  });

  test.each(["discover db.t", "restore db.t --dry-run", "status"])("%s needs a state location", async (line) => {
    const lake = await openCommand();
    expect(await lake.tk(line, NO_STATE)).toMatchObject({ code: 2, err: expect.stringContaining("pass --state") });
  });

  test("a value that looks like a mistake can be given as JSON, and a line end is no part of one", async () => {
    const lake = await openCommand();
    const table = lake.table().put("dt=a,b=c/f", "dt=2/f");
    const { out } = await lake.tk("explain s3://b/t/dt=a,b=c/f");
    expect(out).toContain(`run: tablekeeper discover db.t --partition '{"dt":"a,b=c"}'`);
    await lake.tk('discover db.t --partition {"dt":"a,b=c"}');
    expect(table.values()).toEqual(["a,b=c"]);
    await lake.tk("discover db.t --partition dt=2\r");
    expect(table.values()).toEqual(["2", "a,b=c"]);
  });

  test("a mistyped profile is refused, and does not fall back to other credentials", async () => {
    const lake = await openCommand();
    const folder = mkdtempSync(join(tmpdir(), "tablekeeper-"));
    onTestFinished(() => {
      vi.unstubAllEnvs();
      rmSync(folder, { recursive: true });
    });
    writeFileSync(join(folder, "config"), "[profile production]\nregion = eu-west-1\n");
    vi.stubEnv("AWS_CONFIG_FILE", join(folder, "config"));
    vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", join(folder, "none"));
    const { code, err } = await lake.tk("discover db.t --profile prodution");
    expect(code).toBe(2);
    expect(err).toEqual('error: There is no AWS profile "prodution". Did you mean production?\n');
    expect(lake.sandbox.requests).toEqual([]);
  });

  test("a named table that is missing or skipped is a failure, and so is one failed table among many", async () => {
    const lake = await openCommand();
    lake.table({ name: "ice", properties: { table_type: "ICEBERG" } });
    lake.table({ name: "locked" });
    const table = lake.table().put("dt=1/f");
    expect(await lake.tk("discover db.nope")).toMatchObject({ code: 1, err: expect.stringContaining("no such table") });
    expect(await lake.tk("discover db.ice")).toMatchObject({ code: 1, err: expect.stringContaining("Iceberg") });
    lake.deny("ListObjectsV2", ({ Prefix }) => Prefix.startsWith("locked/"));
    const { code, out } = await lake.tk("discover");
    expect(code).toBe(1);
    expect(table.values()).toEqual(["1"]);
    expect(out).toContain("In all: 1 failed, 1 skipped, 1 done; added 1");
  });

  test("the command does its own work in a shell that has a function's queue", async () => {
    const lake = await openCommand({ QUEUE_URL: "http://127.0.0.1:9/1/work", STATE_LOCATION: "s3://state/other/" });
    const table = lake.table().put("dt=1/f");
    expect((await lake.tk("discover --state s3://state/tk")).code).toBe(0);
    expect(table.values()).toEqual(["1"]);
    expect(lake.sandbox.s3.keys("state", "other/")).toEqual([]);
  });
});

describe("the question before deleting", () => {
  test.each([
    ["no", 1, ({ stdin }) => stdin.write("n\n")],
    ["Enter", 1, ({ stdin }) => stdin.write("\n")],
    ["Ctrl-D", 1, ({ stdin }) => stdin.end()],
    ["Ctrl-C", 130, (process) => process.emit("SIGINT", "SIGINT")],
  ])("%s changes nothing", async (_, code, answer) => {
    const lake = await openCommand(PURGING);
    lake.retained();
    lake.sandbox.resetRequests();
    const result = await lake.tk("expire db.t", { tty: true, answer });
    expect(result.err).toMatch(/- expired {2}db\.t {2}\[2026-01-01\].*Go ahead, and delete data\? \[y\/N\]/s);
    expect(result.code).toEqual(code);
    expect(lake.writes()).toEqual([]);
  });

  test.each([
    ["a yes", "expire db.t", { tty: true, answer: ({ stdin }) => stdin.write(" Yes\r\n") }],
    ["--yes", "expire db.t --yes", {}],
  ])("%s deletes", async (_, line, options) => {
    const lake = await openCommand(PURGING);
    const table = lake.retained();
    expect((await lake.tk(line, options)).code).toBe(0);
    expect(table.values()).toEqual([NEW]);
    expect(table.keys()).toEqual([`dt=${NEW}/f`]);
  });

  test("with no terminal it refuses, whether the purge is scheduled or due", async () => {
    const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t" });
    const table = lake.retained();
    const refusal = { code: 2, err: expect.stringContaining("Pass --yes") };
    expect(await lake.tk("expire db.t")).toMatchObject(refusal);
    expect(table.values()).toEqual([OLD, NEW]);
    await lake.expire();
    lake.sandbox.advance(2 * DAY);
    expect(await lake.tk("expire db.t")).toMatchObject(refusal);
    expect(table.keys()).toHaveLength(2);
  });

  test("it asks before it cancels purges for good", async () => {
    const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t" });
    const table = lake.retained();
    await lake.expire();
    lake.sandbox.advance(2 * DAY);
    table.set({ "external.table.purge": "false" });
    const answer = ({ stdin }) => stdin.write("n\n");
    expect((await lake.tk("expire db.t", { tty: true, answer })).err).toContain(
      "Go ahead, and cancel purges for good?",
    );
    table.set({ "external.table.purge": "true" });
    expect((await lake.expire()).purged).toBe(1);
  });

  test("a run that deletes no data does not ask, and restore undoes it", async () => {
    const lake = await openCommand();
    const table = lake.retained();
    expect((await lake.tk("expire db.t")).code).toBe(0);
    expect(table.values()).toEqual([NEW]);
    expect((await lake.tk("restore db.t --since 1h")).out).toContain(`+ restored  db.t  [${OLD}]`);
    expect(table.values()).toEqual([OLD, NEW]);
  });

  test("scratch clean asks too, and then removes only the dead session", async () => {
    const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp" });
    const { s3 } = lake.sandbox;
    s3.put("b", "tmp/u/dead/inuse.lck", marker("released"));
    s3.put("b", "tmp/u/live/inuse.lck", marker("held"));
    expect((await lake.tk("scratch clean")).code).toBe(2);
    expect(s3.keys("b", "")).toHaveLength(2);
    expect((await lake.tk("scratch clean -y")).out).toContain("- removed  s3://b/tmp/u/dead/");
    expect(s3.keys("b", "")).toEqual(["tmp/u/live/inuse.lck"]);
    await lake.tk("scratch clean --holder etl-3 --force --yes");
    expect(s3.keys("b", "")).toEqual([]);
  });
});
