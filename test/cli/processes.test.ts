import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { bundleCommand } from "../../infra/bundle.js";
import { HOUR, openLake } from "../support/lake.js";
import { marker } from "./command.js";

const folder = mkdtempSync(join(tmpdir(), "tablekeeper-cli-"));
beforeAll(() => bundleCommand(folder));
afterAll(() => rmSync(folder, { recursive: true }));

/** `ended` waits for the output to close too, and so for every descendant of the command to be gone. */
function start(lake, args, env = {}) {
  const files = { AWS_CONFIG_FILE: join(folder, "config"), AWS_SHARED_CREDENTIALS_FILE: join(folder, "credentials") };
  const child = spawn(process.execPath, [join(folder, "cli.mjs"), ...args], {
    env: { PATH: process.env.PATH, ...files, ...lake.server.env, ...lake.host().env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { out: "", err: "" };
  child.stdout.on("data", (text) => (output.out += text));
  child.stderr.on("data", (text) => (output.err += text));
  const printed = async (text, name = "out") => {
    while (!output[name].includes(text)) await once(child[`std${name}`], "data");
  };
  return { child, printed, ended: once(child, "close").then(([code]) => ({ code, ...output })) };
}

describe("behind a proxy", () => {
  /** Nothing listens at these addresses. The proxy refuses each tunnel, and keeps the address that was asked for. */
  const PORTS = { S3: 1, GLUE: 2, LAMBDA: 3, STS: 4 };
  async function tunnelsOf(args, env = {}) {
    const asked = new Set();
    const proxy = createServer().on("connect", ({ url }, socket) => {
      asked.add(url);
      socket.end("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => proxy.close());
    const endpoints = Object.entries(PORTS).map(([name, port]) => [
      `AWS_ENDPOINT_URL_${name}`,
      `https://127.0.0.1:${port}`,
    ]);
    const HTTPS_PROXY = `http://127.0.0.1:${proxy.address().port}`;
    const shell = { ...Object.fromEntries(endpoints), HTTPS_PROXY, AWS_MAX_ATTEMPTS: "1", ...env };
    await start(await openLake(), args, shell).ended;
    return [...asked];
  }

  test.each([
    ["S3", ["pause", "--reason", "x"], {}],
    ["GLUE", ["audit"], { TABLEKEEPER_STATE_LOCATION: "" }],
    ["LAMBDA", ["pause", "--reason", "x", "--stage", "prod"], { TABLEKEEPER_STATE_LOCATION: "" }],
  ])("%s is reached through HTTPS_PROXY", async (service, args, env) => {
    expect(await tunnelsOf(args, env)).toContain(`127.0.0.1:${PORTS[service]}`);
  });

  test("so is STS, for a profile that assumes a role", async () => {
    const AWS_CONFIG_FILE = profiles("role_arn=arn:aws:iam::123456789012:role/r");
    expect(await tunnelsOf(["audit", "--profile", "role"], { AWS_CONFIG_FILE })).toEqual([`127.0.0.1:${PORTS.STS}`]);
  });

  test("a host in NO_PROXY is reached directly", async () => {
    expect(await tunnelsOf(["audit"], { NO_PROXY: "localhost,127.0.0.1" })).toEqual([]);
  });
});

/** Writes a config file whose profile `role` has these lines, and gets its own credentials from another profile. */
function profiles(...lines) {
  const file = join(mkdtempSync(join(folder, "profiles-")), "config");
  const keys = ["[profile keys]", "aws_access_key_id=dummy", "aws_secret_access_key=dummy"];
  writeFileSync(file, [...keys, "[profile role]", "source_profile=keys", ...lines].join("\n"));
  return file;
}

test("a profile that needs an MFA code is told how to give the code", async () => {
  const AWS_CONFIG_FILE = profiles("role_arn=arn:aws:iam::123456789012:role/r", "mfa_serial=arn:aws:iam::1:mfa/ana");
  const { code, err } = await start(await openLake(), ["status", "--profile", "role"], { AWS_CONFIG_FILE }).ended;
  expect(code).toBe(1);
  expect(err).toContain("aws configure export-credentials");
  expect(err).not.toContain("sso login");
});

describe("a job", () => {
  const leaseOf = (lake) => JSON.parse(lake.sandbox.s3.text("state", "tk/leases/db.t.json"));

  test("Ctrl-C releases the lease, and the same command finishes the work", async () => {
    const lake = await openLake({ TABLE_CONCURRENCY: "1" });
    const tables = ["t", "u"].map((name) => lake.table({ name }).put("dt=1/f"));
    const { child, printed, ended } = start(lake, ["discover"]);
    let whenPressed: string | undefined;
    lake.sandbox.intercept(async ({ operation }, next) => {
      if (operation !== "BatchCreatePartition" || whenPressed) return next();
      whenPressed = leaseOf(lake).state;
      child.kill("SIGINT");
      await printed("Stopping", "err");
      return next();
    });
    expect(await ended).toMatchObject({ code: 130, out: expect.stringMatching(/db\.u +unfinished/) });
    expect(whenPressed).toEqual("held");
    expect(leaseOf(lake).state).toEqual("released");
    expect(tables.map((table) => table.values())).toEqual([["1"], []]);
    expect((await start(lake, ["discover"]).ended).code).toBe(0);
    expect(tables[1].values()).toEqual(["1"]);
  });

  test("it runs as the chosen profile, and finishes although its reader has left", async () => {
    const lake = await openLake();
    const table = lake.table().put("dt=1/f");
    writeFileSync(join(folder, "config"), "[profile lake]\nregion = eu-west-1\n");
    writeFileSync(join(folder, "credentials"), "[lake]\naws_access_key_id = LAKE\naws_secret_access_key = dummy\n");
    const { child, ended } = start(lake, ["discover", "db.t", "--profile", "lake"], { AWS_REGION: "" });
    child.stdout.destroy();
    expect(await ended).toEqual({
      code: 0,
      out: "",
      err: expect.stringMatching(/^warning: No job has used the state location.*\n$/),
    });
    const callers = new Set(lake.sandbox.requests.map(({ accessKeyId, region }) => `${accessKeyId} ${region}`));
    expect([...callers]).toEqual(["LAKE eu-west-1"]);
    expect(table.values()).toEqual(["1"]);
    expect(leaseOf(lake).state).toEqual("released");
  });
});

describe("scratch run", () => {
  const run = (lake, script, ...options) =>
    start(lake, ["scratch", "run", "--root", "s3://b/tmp", "--user", "u", ...options, "--", "sh", "-c", script]);
  const keysOf = (lake) => lake.sandbox.s3.keys("b", "");
  /** Long enough that a test which waits for it times out. */
  const FOR_EVER = "sleep 200";

  test("the command gets a held session, its input and its exit code, and the session goes at its end", async () => {
    const lake = await openLake();
    const { child, printed, ended } = run(
      lake,
      'echo "$TABLEKEEPER_SCRATCH_DIR"; read code; exit $code',
      "--holder",
      "h",
    );
    await printed("/\n");
    const [key] = keysOf(lake);
    expect(JSON.parse(lake.sandbox.s3.text("b", key))).toMatchObject({ state: "held", holder: "h", ttlSeconds: 900 });
    lake.sandbox.s3.put("b", key.replace("inuse.lck", "part-0"));
    child.stdin.end("7\n");
    expect(await ended).toEqual({ code: 7, out: `s3://b/${key.replace("inuse.lck", "")}\n`, err: "" });
    expect(key).toMatch(/^tmp\/u\/[\da-f-]{36}\/inuse\.lck$/);
    expect(keysOf(lake)).toEqual([]);
  });

  test("--keep releases the session instead, and a death by signal has a shell's exit code", async () => {
    const lake = await openLake();
    expect((await run(lake, "kill -KILL $$", "--keep").ended).code).toBe(137);
    expect(JSON.parse(lake.sandbox.s3.text("b", keysOf(lake)[0])).state).toBe("released");
  });

  test("signals reach the command, which decides its own exit code", async () => {
    const lake = await openLake();
    const names = ["USR1", "USR2", "HUP", "INT", "QUIT"];
    const traps = names.map((name) => `trap 'echo ${name}' ${name}`).join("; ");
    const { child, printed, ended } = run(lake, `${traps}; trap 'exit 3' TERM; echo up; while :; do read _; done`);
    await printed("up");
    for (const name of names) {
      child.kill(`SIG${name}`);
      // A shell that gets a signal just before it reads runs the trap only when the read returns.
      const nudge = setInterval(() => child.stdin.write("\n"), 20);
      await printed(name).finally(() => clearInterval(nudge));
    }
    child.kill("SIGTERM");
    child.stdin.end();
    expect(await ended).toEqual({ code: 3, out: `up\n${names.join("\n")}\n`, err: "" });
    expect(keysOf(lake)).toEqual([]);
  });

  test("a signal that comes as the command starts is passed on too", async () => {
    const lake = await openLake();
    expect((await run(lake, `kill -TERM $PPID; exec ${FOR_EVER}`).ended).code).toBe(143);
    expect(keysOf(lake)).toEqual([]);
  });

  test("a lost lease stops the command and its children, even if they ignore SIGTERM, and deletes nothing", async () => {
    const lake = await openLake();
    const { printed, ended } = run(lake, `trap '' TERM; ${FOR_EVER} & echo up; wait`, "--ttl", "3s");
    await printed("up");
    const [key] = keysOf(lake);
    lake.sandbox.s3.put("b", key, marker("reaping", "cleaner"));
    lake.sandbox.s3.put("b", key.replace("inuse.lck", "part-0"));
    expect(await ended).toMatchObject({ code: 75, err: expect.stringMatching(/was lost.*The command was stopped/) });
    expect(keysOf(lake)).toHaveLength(2);
  });

  test("a deleted marker is reported as deleted, with the folder that keeps a job away from it", async () => {
    const lake = await openLake();
    const { printed, ended } = run(lake, `echo "$TABLEKEEPER_SCRATCH_DATA"; exec ${FOR_EVER}`, "--ttl", "3s");
    await printed("/\n");
    const [key] = keysOf(lake);
    lake.sandbox.s3.remove("b", key);
    expect(await ended).toEqual({
      code: 75,
      out: `s3://b/${key.replace("inuse.lck", "data/")}\n`,
      err: expect.stringMatching(/its marker has been deleted.*write to \$TABLEKEEPER_SCRATCH_DATA/),
    });
  });

  test("--max-age stops the command, and leaves the session to expire", async () => {
    const lake = await openLake({ SCRATCH_ROOTS: "s3://b/tmp/" });
    expect(await run(lake, `exec ${FOR_EVER}`, "--max-age", "3s").ended).toMatchObject({
      code: 75,
      err: expect.stringMatching(/reached its maximum age of 3s.*raise --max-age/),
    });
    expect((await lake.clean()).sessions).toMatchObject({ inUse: 1 });
    lake.sandbox.advance(HOUR);
    await lake.clean();
    expect(keysOf(lake)).toEqual([]);
  });

  test("the command does not outlive a wrapper that is killed", async () => {
    const lake = await openLake();
    const { child, printed, ended } = run(
      lake,
      `trap 'echo stopped; exit' TERM; trap 'echo heard' USR2; echo up; while :; do ${FOR_EVER} & wait; done`,
    );
    await printed("up");
    // Once it passes a signal on, it has finished starting the command.
    child.kill("SIGUSR2");
    await printed("heard");
    child.kill("SIGKILL");
    expect((await ended).out).toBe("up\nheard\nstopped\n");
  });

  test("a program that is not there is 127, and nothing runs without a session", async () => {
    const lake = await openLake();
    const missing = await start(lake, ["scratch", "run", "--root", "s3://b/tmp", "./load.sh --all"]).ended;
    expect(missing.code).toBe(127);
    expect(missing.err).toContain("put sh -c before");
    expect(keysOf(lake)).toEqual([]);
    const refused = await start(lake, ["scratch", "run", "--root", "s3://nowhere/tmp", "echo", "ran"]).ended;
    expect(refused).toEqual({ code: 1, out: "", err: expect.stringContaining("NoSuchBucket") });
  });
});
