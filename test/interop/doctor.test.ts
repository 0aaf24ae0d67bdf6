import { CreateBucketCommand, ListObjectsV2Command, S3Client } from "@aws-sdk/client-s3";
import { expect, onTestFinished, test, vi } from "vitest";
import { Aws } from "../../functions/aws/aws.js";
import { Transport } from "../../functions/aws/transport.js";
import { systemClock } from "../../functions/core/clock.js";
import { Prefix } from "../../functions/core/prefix.js";
import { textOf } from "../../functions/core/reason.js";
import { checkStore } from "../../functions/reports/doctor/check-store.js";
import { startMinio, startMoto } from "./servers.js";

test.each([
  ["moto", startMoto, [["warn", "ignores the ETag in DeleteObjects"]]],
  [
    "MinIO",
    startMinio,
    [
      ["fail", "lets If-Match create a key that is gone"],
      ["warn", "ignores the ETag in DeleteObject, and ignores the ETag in DeleteObjects"],
    ],
  ],
])("the doctor's probe finds what the contract suite knows of %s, and leaves nothing", async (_, start, faults) => {
  const { env, stop } = await start();
  onTestFinished(stop);
  for (const name of ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]) vi.stubEnv(name, env[name]);
  const s3 = new S3Client({ endpoint: env.AWS_ENDPOINT_URL, forcePathStyle: true });
  const transport = new Transport(env);
  onTestFinished(() => {
    transport.close();
    s3.destroy();
    vi.unstubAllEnvs();
  });
  await s3.send(new CreateBucketCommand({ Bucket: "state" }));

  const aws = new Aws({ send: transport.sendAs([]), clock: systemClock });
  const seen = await checkStore(aws, Prefix.read("s3://state/tk/"), false);
  expect(seen.map(({ grade, reason }) => [grade, textOf(reason).replace(/^The store (.*), so .*/, "$1")])).toEqual(
    faults,
  );
  expect((await s3.send(new ListObjectsV2Command({ Bucket: "state" }))).Contents).toBeUndefined();
});
