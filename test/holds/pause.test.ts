import { expect, test } from "vitest";
import { holdDeletions } from "../../functions/runtime/hold-deletions.js";
import { openCommand } from "../cli/command.js";

/** Only `holds/` answers. Glue, STS, the lake and the rest of the state hang. */
async function openHanging() {
  const lake = await openCommand({ ROLES: "s3://b/=arn:aws:iam::123456789012:role/lake" });
  const asked = [];
  lake.sandbox.intercept(({ operation, input }, next) => {
    const isOfHolds = input.Bucket === "state" && (input.Key ?? input.Prefix ?? "").startsWith("tk/holds/");
    asked.push(isOfHolds ? operation : "hangs");
    return isOfHolds ? next() : new Promise(() => {});
  });
  return { lake, asked };
}

test("the command stores a pause and says so before it asks anything else, and ends though that hangs", async () => {
  const { lake, asked } = await openHanging();
  const ended = lake.tk("pause --reason incident");
  const { stdout } = ended.process;
  const write = stdout.write.bind(stdout);
  stdout.write = (text) => asked.push("printed") && write(text);
  expect(await ended).toEqual({
    code: 0,
    out: expect.stringMatching(/^Paused: /),
    err: expect.stringMatching(/^warning: AWS did not answer in time.*\n$/),
  });
  expect(asked.slice(0, 3)).toEqual(["ListObjectsV2", "PutObject", "printed"]);
});

test("the function asks nothing but the holds", async () => {
  const { lake, asked } = await openHanging();
  expect((await holdDeletions({ all: true, reason: "incident" }, lake.host())).holds).toMatchObject([{ all: true }]);
  expect(asked).toEqual(["ListObjectsV2", "PutObject"]);
});
