import { expect, test } from "vitest";
import { serveLambdaApi } from "../support/lambda-api.js";
import { openCommand } from "./command.js";

test.each([
  ["s3://b/tmp/", "", "tmp/u/"],
  ["s3://b/tmp/,s3://b/other/", "--root s3a://b/other ", "other/u/"],
  ["s3://b/tmp/,s3://b/other/", "", "one of that stage's scratch roots: s3://b/tmp/, s3://b/other/"],
  ["s3://b/tmp/", "--root s3://b/tmp/deeper/ ", "one of that stage's scratch roots: s3://b/tmp/"],
  ["", "", "has no scratch root"],
])("scratch run on a stage with the roots %j, given %j, comes to %j", async (roots, option, expected) => {
  const lake = await openCommand();
  const Environment = { Variables: { TABLEKEEPER_SCRATCH_ROOTS: roots } };
  const settings = await serveLambdaApi({ "tablekeeper-prod-clean-scratch": { Environment } });
  const { code, err } = await lake.tk(`scratch run --stage prod ${option}--user u --keep /bin/true`, { settings });
  const outcome = expected.endsWith("/u/") ? [0, lake.sandbox.s3.keys("b").join()] : [2, err];
  expect(code).toEqual(outcome[0]);
  expect(outcome[1]).toContain(expected);
});

test("without --root and --stage, scratch run takes the only root of the shell's settings", async () => {
  const lake = await openCommand({ SCRATCH_ROOTS: "s3://b/tmp/" });
  expect(await lake.tk("scratch run --user u --keep /bin/true")).toMatchObject({ code: 0 });
  expect(lake.sandbox.s3.keys("b").join()).toContain("tmp/u/");
});
