import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { FUNCTIONS, packFunctions, ROOT } from "../../infra/bundle.js";
import { openLake } from "../support/lake.js";
import { isolatedMoto } from "./stack/isolated.js";

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const home = mkdtempSync(join(tmpdir(), "tablekeeper-install-"));
beforeAll(() => packFunctions(join(home, "build")));
afterAll(() => rmSync(home, { recursive: true, force: true }));

/** Without what `npm run` adds, which would let a command find the checkout's own packages. */
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(?:npm_(?!config_)|NODE_PATH)/.test(name))),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.includes("node_modules"))
    .join(":"),
  npm_config_local_prefix: undefined,
  npm_config_update_notifier: "false",
  npm_config_audit: "false",
  npm_config_fund: "false",
};
const run = (cwd, [program, ...args], more = {}) =>
  promisify(execFile)(program, args, { cwd, env: { ...env, ...more } });

/** The working tree as a fresh clone has it: nothing installed and nothing built. */
function freshCopy(name) {
  const folder = join(home, name);
  const isSource = (path) => !/^(?:node_modules|dist|\.git|\.serverless)$/.test(relative(ROOT, path));
  cpSync(ROOT, folder, { recursive: true, filter: isSource });
  return folder;
}

async function fromTarball() {
  const folder = freshCopy("packed");
  await run(folder, ["npm", "pack"]);
  const oldestClient = `@aws-sdk/client-s3@${manifest.peerDependencies["@aws-sdk/client-s3"].replace("^", "")}`;
  return [join(folder, `tablekeeper-${manifest.version}.tgz`), oldestClient];
}

async function fromGit() {
  const folder = freshCopy("repository");
  const git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
  for (const step of ["init -q", "add -A", "commit -qm snapshot"]) await run(folder, [...git, ...step.split(" ")]);
  return [`git+${pathToFileURL(folder)}`];
}

const PRODUCER = `
import { PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { openScratchSession, type ScratchSession } from "tablekeeper/scratch";

const s3 = new S3Client({ forcePathStyle: true });
const session: ScratchSession = await openScratchSession({ s3, root: "s3://b/tmp/", user: "etl", ttlSeconds: 60 });
await s3.send(new PutObjectCommand({ Bucket: session.bucket, Key: session.prefix + "part-0", Body: "rows" }));
console.log(session.location);
await session.close();
`;

const CONFIGURATION = `
provider "aws" {
  s3_use_path_style = true
}

module "tablekeeper" {
  source       = "./node_modules/tablekeeper/infra/terraform"
  stage        = "prod"
  lake_buckets = ["lake"]
}
`;

const MISTAKEN = `
import { S3Client } from "@aws-sdk/client-s3";
import { openScratchSession } from "tablekeeper/scratch";

const s3 = new S3Client({});
await openScratchSession({ s3, root: "s3://b/tmp/", ttlSeconds: "60" });
await openScratchSession({ s3: "client", root: "s3://b/tmp/" });
export const location: number = (await openScratchSession({ s3, root: "s3://b/tmp/" })).location;
`;

describe.each([
  ["npm pack, beside the oldest S3 client that it accepts", fromTarball],
  ["a git+file:// URL", fromGit],
])("installed from %s", (_, source) => {
  const project = join(home, `user-${source.name}`);
  /** With libraries checked too, so that a declaration which names a missing package is an error, and not `any`. */
  const compile = (name, text) => {
    writeFileSync(join(project, name), text);
    const options = "--strict --module nodenext --target es2022 --types node --skipLibCheck false".split(" ");
    return run(project, [process.execPath, join(ROOT, "node_modules/typescript/bin/tsc"), ...options, name]);
  };

  beforeAll(async () => {
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
    const types = `@types/node@${manifest.devDependencies["@types/node"]}`;
    await run(project, ["npm", "install", ...(await source()), types]);
  });

  test("the command discovers partitions", async () => {
    const lake = await openLake();
    const table = lake.table().put("dt=1/f", "dt=2/f");
    const tablekeeper = (...args) => run(project, ["node_modules/.bin/tablekeeper", ...args], lake.server.env);

    expect((await tablekeeper("--version")).stdout).toBe(`${manifest.version}\n`);
    expect((await tablekeeper("discover", "db.t", "--dry-run")).stdout).toContain("+ added  db.t  [2]  s3://b/t/dt=2");
    expect(table.values()).toEqual([]);
    await tablekeeper("discover", "db.t", "--state", "s3://state/tk/");
    expect(table.partitions()).toEqual({ 1: "dt=1", 2: "dt=2" });
  });

  test("the command audits a lake", async () => {
    const lake = await openLake();
    lake
      .table({ properties: { "discover.partitions": undefined } })
      .put("dt=1/f", "dt=2/f")
      .add("1", "dt=1");
    const args = ["audit", "--json", "--html", "audit.html"];
    const { stdout } = await run(project, ["node_modules/.bin/tablekeeper", ...args], lake.server.env);
    expect(JSON.parse(stdout).tables).toMatchObject([
      { table: "db.t", optedIn: false, partitions: 1, unregistered: 1 },
    ]);
    expect(readFileSync(join(project, "audit.html"), "utf8")).toContain("db.t");
  });

  test("the command plans a policy", async () => {
    const lake = await openLake();
    lake.table().put("dt=2020-01-01/f").add("2020-01-01", "dt=2020-01-01");
    writeFileSync(
      join(project, "retention.yaml"),
      'version: 1\nrules: [{ name: all, tables: db.*, retain: 90d, timestamp: "${dt}" }]',
    );
    const { stdout } = await run(
      project,
      ["node_modules/.bin/tablekeeper", "policy", "plan", "retention.yaml"],
      lake.server.env,
    );
    expect(stdout).toContain("1 of 1 partition would expire");
  });

  test("the command writes a stack, with the same zip files as any other build of these sources", async () => {
    const args = ["stack", "--stage", "prod", "--param", "LAKE_BUCKETS=lake", "--out", "build", "--json"];
    const { files } = JSON.parse((await run(project, ["node_modules/.bin/tablekeeper", ...args])).stdout);
    expect(files).toEqual(["build/template.json", ...FUNCTIONS.map((name) => `build/${name}.zip`)]);
    for (const file of files.slice(1)) {
      expect(readFileSync(join(project, file)).equals(readFileSync(join(home, file))), file).toBe(true);
    }
  });

  test("its Terraform module validates, and finds the zip files", async () => {
    const moto = await isolatedMoto();
    onTestFinished(moto.stop);
    const tofu = await moto.tofu();
    writeFileSync(join(project, "main.tf"), CONFIGURATION);
    await moto.succeed([tofu, "init"], project);
    expect(await moto.succeed([tofu, "validate"], project)).toContain("The configuration is valid");
    const plan = await moto.succeed([tofu, "plan"], project);
    expect(plan.match(/source_code_hash += "/g)).toHaveLength(FUNCTIONS.length);
  });

  test("a producer compiles against tablekeeper/scratch, and its session opens and closes by conditional writes", async () => {
    const { sandbox, server } = await openLake();
    await compile("producer.ts", PRODUCER);
    const { stdout } = await run(project, [process.execPath, "producer.js"], server.env);

    const prefix = /^s3:\/\/b\/(tmp\/etl\/[\da-f-]{36}\/)\n$/.exec(stdout)[1];
    const inputsOf = (name) => sandbox.requests.filter(({ operation }) => operation === name).map(({ input }) => input);
    expect(inputsOf("PutObject")).toMatchObject([
      { Key: `${prefix}inuse.lck`, IfNoneMatch: "*" },
      { Key: `${prefix}part-0` },
    ]);
    expect(inputsOf("DeleteObjects")).toMatchObject([{ Delete: { Objects: [{ ETag: expect.any(String) }] } }]);
    expect(inputsOf("DeleteObject")).toMatchObject([{ Key: `${prefix}inuse.lck`, IfMatch: expect.any(String) }]);
    expect(sandbox.s3.keys("b", "")).toEqual([]);
  });

  test("the compiler refuses a wrong option, a wrong client and a wrong use of the session", async () => {
    const { stdout } = await compile("mistaken.ts", MISTAKEN).catch((error) => error);
    const errors = [...stdout.matchAll(/^(\S+)\((\d+),\d+\): error (TS\d+)/gm)].map((match) =>
      match.slice(1).join(" "),
    );
    expect(errors).toEqual(["mistaken.ts 6 TS2322", "mistaken.ts 7 TS2322", "mistaken.ts 8 TS2322"]);
  });

  test("it holds the console's test events", () => {
    expect(readdirSync(join(project, "node_modules/tablekeeper/infra/events"))).toEqual(FUNCTIONS.toSorted());
  });

  test("it holds the Python library", () => {
    const files = readdirSync(join(project, "node_modules/tablekeeper/infra/python"));
    expect(files).toEqual(["pyproject.toml", "tablekeeper_scratch.py"]);
  });

  test("it brings no package but the S3 client's", () => {
    const installed = readdirSync(join(project, "node_modules"));
    expect(installed).toContain("@aws-sdk");
    expect(installed.filter((name) => name in manifest.devDependencies)).toEqual([]);
  });
});
