import { expect, test } from "vitest";
import { openCommand } from "./command.js";

test.each([
  ["pause sales.orders --reason r", /To protect one table, use tablekeeper hold/],
  ["status --state s3://stat/tk/", /NoSuchBucket.*Check the bucket's name/],
])("%s fails with its remedy, and writes nothing", async (line, remedy) => {
  const lake = await openCommand();
  const { code, err } = await lake.tk(line);
  expect([code > 0, err, lake.writes()]).toEqual([true, expect.stringMatching(remedy), []]);
});
