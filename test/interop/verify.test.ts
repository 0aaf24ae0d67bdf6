import {
  CreateBucketCommand,
  PutBucketLifecycleConfigurationCommand,
  PutBucketVersioningCommand,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import { expect, onTestFinished, test, vi } from "vitest";
import { Transport } from "../../functions/aws/transport.js";
import { systemClock } from "../../functions/core/clock.js";
import { verify } from "../../functions/reports/verify/verify.js";
import { discoverPartitions } from "../../functions/runtime/discover-partitions.js";
import { expirePartitions } from "../../functions/runtime/expire-partitions.js";
import { startRun } from "../../functions/runtime/host.js";
import { Sandbox } from "../../infra/sandbox/sandbox.js";
import { serve } from "../../infra/sandbox/server.js";
import { createTable } from "../support/lake.js";
import { startSeaweed } from "./servers.js";

test("verify finds what a purge left in a versioned SeaweedFS bucket, until a lifecycle rule covers it", async () => {
  const { url, stop } = await startSeaweed();
  onTestFinished(stop);
  // SeaweedFS has no Glue, so the catalog is the sandbox's.
  const sandbox = new Sandbox();
  const catalog = await serve(sandbox);
  const env = {
    ...catalog.env,
    AWS_ENDPOINT_URL_S3: url,
    TABLEKEEPER_STATE_LOCATION: "s3://state/tk/",
    TABLEKEEPER_PURGE_LOCATIONS: "s3://lake/t/",
    TABLEKEEPER_PURGE_DELAY: "0",
  };
  for (const name of ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]) vi.stubEnv(name, env[name]);
  const s3 = new S3Client({ endpoint: url, region: env.AWS_REGION, forcePathStyle: true });
  const transport = new Transport(env);
  onTestFinished(() => {
    transport.close();
    s3.destroy();
    vi.unstubAllEnvs();
    return catalog.close();
  });
  const host = { env, sendAs: (identities) => transport.sendAs(identities), clock: systemClock, log: () => {} };

  for (const Bucket of ["lake", "state"]) await s3.send(new CreateBucketCommand({ Bucket }));
  await s3.send(new PutBucketVersioningCommand({ Bucket: "lake", VersioningConfiguration: { Status: "Enabled" } }));
  const properties = {
    "partition.retention.period": "30d",
    "tablekeeper.retention.timestamp": "${dt}",
    "external.table.purge": "true",
  };
  createTable(sandbox, { location: "s3://lake/t", properties });
  const today = new Date().toISOString().slice(0, 10);
  for (const path of ["2020-01-01/a", "2020-01-01/a", "2020-01-01/b c+é", `${today}/a`, `${today}/a`]) {
    await s3.send(new PutObjectCommand({ Bucket: "lake", Key: `t/dt=${path}`, Body: "rows" }));
  }
  await discoverPartitions({}, host);
  const report = await expirePartitions({}, host);
  expect(report, JSON.stringify(report.tables)).toMatchObject({ purged: 1, objects: 2 });

  const check = async () => (await verify(startRun("discover-partitions", host, true), {})).tables[0];
  const examples = ["a", "b c+é"].map((name) => `s3://lake/t/dt=2020-01-01/${name}`);
  expect(await check()).toMatchObject({ findings: [{ code: "oldVersions", count: 3, bytes: 12, examples }] });

  const Rules = [
    { ID: "r", Status: "Enabled", Filter: { Prefix: "t/" }, NoncurrentVersionExpiration: { NoncurrentDays: 7 } },
  ];
  await s3.send(new PutBucketLifecycleConfigurationCommand({ Bucket: "lake", LifecycleConfiguration: { Rules } }));
  expect(await check()).toMatchObject({ findings: [], excused: [{ code: "versionsAwaitLifecycle", count: 3 }] });
});
