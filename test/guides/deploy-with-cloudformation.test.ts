import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { expect, onTestFinished, test } from "vitest";
import { FUNCTIONS } from "../../infra/bundle.js";
import { useGuides } from "../support/guide.js";

const follow = useGuides({ zips: true });

test("the guide's commands write a template whose functions find their handlers in the zip files beside it", async () => {
  const { home, transcript } = await follow("docs/guides/deploy-with-cloudformation.md", { env: {} });
  expect(transcript.map(({ code }) => code)).toEqual([0, 2, 0, 0]);

  const { Resources } = JSON.parse(readFileSync(join(home, "build/template.json"), "utf8"));
  const functions = Object.values(Resources).filter(({ Type }) => Type === "AWS::Lambda::Function");
  expect(functions.map(({ Properties }) => Properties.Code).sort()).toEqual(FUNCTIONS.map((it) => `${it}.zip`).sort());
  for (const { Code, Handler, Environment } of functions.map(({ Properties }) => Properties)) {
    const files = unzipSync(readFileSync(join(home, "build", Code)));
    expect(Object.keys(files)).toContain(Handler.replace(/handler$/, "mjs"));
    // Holds are real even in a deployment on trial.
    expect(Environment.Variables.TABLEKEEPER_DRY_RUN).toBe(Code === "hold-deletions.zip" ? undefined : "true");
  }
});

function inEmptyFolder() {
  const cwd = mkdtempSync(join(tmpdir(), "tablekeeper-stack-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const { AWS_ENDPOINT_URL, AWS_EC2_METADATA_DISABLED } = process.env;
  const env = { AWS_ENDPOINT_URL, AWS_EC2_METADATA_DISABLED };
  const stack = (line, ...more) =>
    new Promise((resolve) =>
      execFile(
        follow.cli,
        ["stack", ...line.split(" "), ...more],
        { cwd, env: { ...env, PATH: process.env.PATH } },
        (error, out, err) => resolve({ code: error?.code ?? 0, out, err }),
      ),
    );
  return { cwd, stack };
}

const LAKE = "--param LAKE_BUCKETS=lake";

test("--json lists the files, which a dry run does not write", async () => {
  const { cwd, stack } = inEmptyFolder();
  const dry = await stack(`${LAKE} --out a/b --json --dry-run`);
  expect(readdirSync(cwd)).toEqual([]);
  expect(await stack(`${LAKE} --out a/b --json`)).toEqual(dry);
  const { files } = JSON.parse(dry.out);
  expect(files.filter((file) => existsSync(join(cwd, file)))).toHaveLength(FUNCTIONS.length + 1);
});

test.each([
  ["--out a", "LAKE_BUCKETS is not set"],
  [LAKE, "--out"],
  [`${LAKE} --out a --region Ireland`, "such as eu-west-1"],
  [`${LAKE} --out a --stage Prod_1`, "cannot be a stage"],
  [`${LAKE} --out a --param --dry-run`, "Write --param NAME=value"],
  [`${LAKE} --out a --param STAGE=prod`, "Write --stage NAME."],
  [`${LAKE} --out a --param region=eu-west-1`, "Write --region NAME."],
  [`${LAKE} --out a --param KMS_KEY=k`, "or QUEUE_KMS_KEY or"],
  [`${LAKE} --out a --param ALARM_TOPIC_ARN=t`, "Did you mean ALARM_TOPIC?"],
  [`${LAKE} --out a --param ENCRYPT=true`, "The parameters are ALARM_EMAIL, ALARM_TOPIC, "],
  [`${LAKE} --out file/a`, "Choose another folder with --out"],
])("stack %s is refused, and writes nothing", async (line, why) => {
  const { cwd, stack } = inEmptyFolder();
  writeFileSync(join(cwd, "file"), "");
  expect(await stack(line)).toEqual({ code: 2, out: "", err: expect.stringContaining(why) });
  expect(readdirSync(cwd)).toEqual(["file"]);
});

test.each([
  ["PURGE_DELAY=7", /^warning: PURGE_DELAY is "7", which means 7 sec\..*\n$/],
  ["PURGE_DELAY=0", /^warning: Data is purged as it expires.* TABLEKEEPER_PURGE_DELAY to 1d\.\n$/],
  ["DRY_RUN=true", /^$/],
])("stack with %s warns as the doctor would: %s", async (parameter, warning) => {
  const line = `${LAKE} --out a --dry-run --param PURGE_LOCATIONS=s3://lake/t/ --param ${parameter}`;
  expect(await inEmptyFolder().stack(line)).toMatchObject({ code: 0, err: expect.stringMatching(warning) });
});

test.each([
  ["Key=team,Value=data", /^warning: TAGS gives two tags named "Key" and "Value"\./],
  ["team=data env=prod", /^warning: TAGS gives one tag "team" with the value "data env=prod"\./],
  ["team=data lake, Cost Center=42,query=a=b", /^$/],
])("stack warns of tags only if they are in a form of the AWS CLI's: %s", async (tags, warning) => {
  const result = await inEmptyFolder().stack(`${LAKE} --out a --dry-run --param`, `TAGS=${tags}`);
  expect(result).toMatchObject({ code: 0, err: expect.stringMatching(warning) });
});

test("a live stack says so and where it can delete, and makes no state location if given one", async () => {
  const places = "--param SCRATCH_ROOTS=s3://lake/tmp/ --param STATE_LOCATION=s3://state/tk/";
  const { out } = await inEmptyFolder().stack(`${LAKE} --out a --dry-run ${places}`);
  expect(out).toContain(
    "The stack is live: it adds and drops partitions.\nThe stack can delete files under s3://lake/tmp/.\n\n",
  );
});

test("writing a stack again warns that what was packaged before is stale", async () => {
  const { cwd, stack } = inEmptyFolder();
  expect((await stack(`${LAKE} --out a`)).err).toBe("");
  writeFileSync(join(cwd, "a/packaged.yaml"), "");
  expect((await stack(`${LAKE} --out a`)).err).toMatch(/^warning: a.packaged\.yaml is stale/);
});
