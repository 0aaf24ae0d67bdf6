/** What only the Python library has. scratch-libraries.test.ts holds what it shares with the Node library. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { devNull, hostname, userInfo } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../../infra/bundle.js";
import { ServiceError } from "../../infra/sandbox/errors.js";
import { openLake } from "../support/lake.js";
import { PYTHON_SOURCE, PYTHONS, startPython } from "./python.js";
import { install } from "./servers.js";

beforeAll(async () => {
  for (const python of Object.values(PYTHONS)) await install(python);
});

test.each(["ruff check --no-cache", "ruff format --no-cache --diff", `mypy --cache-dir ${devNull}`])(
  "%s finds nothing",
  async (line) => {
    const [program, ...args] = line.split(" ");
    const path = join(await install("python-new"), "bin", program);
    const { status, stdout, stderr } = spawnSync(path, args, { cwd: PYTHON_SOURCE, encoding: "utf8" });
    expect(status, stdout + stderr).toBe(0);
  },
);

test("pyproject.toml has the package's version", () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(readFileSync(join(PYTHON_SOURCE, "pyproject.toml"), "utf8")).toContain(`\nversion = "${version}"\n`);
});

const HELPERS = `
root = "s3://b/tmp/"
def failure(action):
    try:
        action()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
`;

describe.each(Object.entries(PYTHONS))("%s", (_, python) => {
  /** Runs a script to its end, and gives the value that it left in `result`. */
  async function run(lake, script) {
    const { line, exited } = await startPython(
      python,
      lake.server.env,
      `${HELPERS}${script}\nprint(json.dumps(result))`,
    );
    expect(await exited).toEqual([0, null]);
    return JSON.parse(line);
  }

  test("a session has Node's defaults, leaves the client's own calls alone, and lets the process end", async () => {
    const lake = await openLake();
    const [data, hasIfMatch] = await run(
      lake,
      `
session = open_scratch_session(s3, " s3a://b/tmp")
s3.put_object(Bucket="b", Key="own", Body=b"")
result = [session.data._asdict(), "IfMatch" in s3.meta.service_model.shape_for("PutObjectRequest").members]`,
    );
    expect(hasIfMatch).toBe(python === "python-new");
    expect(data.prefix).toMatch(new RegExp(`^tmp/${userInfo().username}/[\\da-f-]{36}/data/$`));
    expect(data).toMatchObject({ bucket: "b", location: `s3://b/${data.prefix}` });
    const marker = JSON.parse(lake.sandbox.s3.text("b", data.prefix.replace(/data\/$/, "inuse.lck")));
    expect(marker).toMatchObject({ holder: hostname(), state: "held", ttlSeconds: 900 });
    expect(Object.keys(lake.sandbox.requests.at(-1).input).filter((name) => name.startsWith("If"))).toEqual([]);
  });

  test("a with block closes the session, and a failed close does not hide the job's exception", async () => {
    const lake = await openLake();
    const when = ({ Prefix }) => Prefix.startsWith("tmp/denied/");
    lake.sandbox.fail("ListObjectsV2", new ServiceError("AccessDenied", 403), { when, times: 2 });
    const result = await run(
      lake,
      `
import logging
logging.disable()
def job(user, divisor):
    with open_scratch_session(s3, root, user=user) as session:
        s3.put_object(Bucket="b", Key=session.data.prefix + "f", Body=b"")
        1 / divisor
result = [failure(lambda: job(user, divisor)) for user in ("u", "denied") for divisor in (1, 0)]`,
    );
    const own = "ZeroDivisionError: division by zero";
    expect(result).toEqual([null, own, expect.stringMatching(/^ScratchError: .* left to the cleaner.*Denied/), own]);
    expect(lake.sandbox.s3.keys("b").map((key) => key.split("/")[1])).toEqual(Array(4).fill("denied"));
  });

  test("a fork can neither check nor end its parent's session, and a session cannot be pickled", async () => {
    const lake = await openLake();
    const result = await run(
      lake,
      `
import pickle, warnings
warnings.simplefilter("ignore", DeprecationWarning)
reader, writer = os.pipe()
with open_scratch_session(s3, root) as session:
    if os.fork() == 0:
        os.write(writer, str(failure(session.check)).encode())
        sys.exit()
    result = [os.wait()[1], os.read(reader, 1000).decode(), s3.list_objects_v2(Bucket="b")["KeyCount"]]
    result += [failure(session.check), failure(lambda: pickle.dumps(session))]`,
    );
    const inChild = expect.stringMatching(/^ScratchError: .* belongs to process \d+/);
    expect(result).toEqual([0, inChild, 1, null, expect.stringContaining("Send session.data.location")]);
    expect(lake.sandbox.s3.keys("b")).toEqual([]);
  });

  test("on_lost is called when the lease is lost, and not when a session is closed", async () => {
    const result = await run(
      await openLake(),
      `
import queue
calls = queue.Queue()
open_scratch_session(s3, root, on_lost=lambda: calls.put("closed")).close()
session = open_scratch_session(s3, root, max_age_seconds=2, on_lost=lambda: calls.put("aged"))
result = [calls.get(), failure(session.check)]`,
    );
    expect(result).toEqual(["aged", expect.stringMatching(/^LeaseLost: .* maximum age of 2s/)]);
  });

  test("a machine that slept past the lease has lost it at once", async () => {
    const result = await run(
      await openLake(),
      `
import time
session = open_scratch_session(s3, root)
wall = time.time
time.time = lambda: wall() + 3600
result = failure(session.check)`,
    );
    expect(result).toMatch(/^LeaseLost: .* the machine slept/);
  });

  test("bad options are refused before any request, with the remedy", async () => {
    const lake = await openLake();
    const cases = [
      [{ s3: "client" }, /Pass your client and a root/],
      [{ root: null }, /Pass your client and a root/],
      [{ root: "/tmp/hive" }, /Write it as s3:\/\/bucket\/prefix\//],
      [{ root: "s3://b--x-s3/tmp" }, /Use a general purpose bucket/],
      [{ root: "s3://b-x1-s3alias/tmp" }, /Use the name of the bucket/],
      ...["/tmp", "a//tmp/", "./tmp", "tmp/.."].map((path) => [{ root: `s3://b/${path}` }, /doubled slash, or \. or/]),
      ...["*", "a,s3://b/c", "${USER}", "a\u200b", "a'"].map((path) => [
        { root: `s3://b/${path}` },
        /one plain prefix/,
      ]),
      [{ holder: " " }, /1 to 256 characters/],
      [{ on_lost: 1 }, /must be a function/],
      ...[0, 1.5, "60", 1e9, true].map((ttl_seconds) => [{ ttl_seconds }, /TTL must be a whole number/]),
      ...[0, -1, 1.5, "60", true].map((max_age_seconds) => [{ max_age_seconds }, /maximum age must be a whole/]),
      ...["", "..", "a/b", "a\n", "\ud800", 7].map((user) => [{ user }, /must be one folder name/]),
      [{ root: "s3://missing/tmp/" }, /^ScratchError: .*NoSuchBucket.*Check the bucket's name/],
    ];
    const result = await run(
      lake,
      `
cases = json.loads(r'''${JSON.stringify(cases.map(([options]) => options))}''')
result = [failure(lambda: open_scratch_session(**{"s3": s3, "root": root, **options})) for options in cases]`,
    );
    expect(result).toEqual(cases.map(([, message]) => expect.stringMatching(message)));
    expect(lake.sandbox.requests).toMatchObject([{ input: { Bucket: "missing" } }]);
  });
});
