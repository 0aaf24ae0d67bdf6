import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../infra/bundle.js";
import { isolatedMoto, layOutModule } from "../interop/stack/isolated.js";
import { variablesOf } from "../interop/stack/routes.js";
import { FULL } from "../stack/stack-of.js";
import { useGuides } from "../support/guide.js";

const follow = useGuides();
const GUIDE = "docs/guides/deploy-with-terraform.md";

async function start(region) {
  const moto = await isolatedMoto(region);
  onTestFinished(moto.stop);
  return { moto, tofu: await moto.tofu() };
}

test("the guide deploys, changes and removes the module, and keeps the state bucket", async () => {
  const { moto, tofu } = await start("eu-west-1");
  const [, configuration] = /```hcl\n([^`]*)```/.exec(await readFile(join(ROOT, GUIDE), "utf8"));
  await follow(GUIDE, {
    env: moto.env,
    programs: { tofu: await moto.inside("tofu", tofu) },
    steps: {
      async "you install the package and save main.tf"(home) {
        await layOutModule(join(home, "node_modules/tablekeeper"));
        await writeFile(join(home, "main.tf"), configuration);
      },
    },
  });

  const Bucket = "tablekeeper-prod-123456789012-eu-west-1";
  expect(await moto.leftOver()).toEqual([Bucket]);
  expect(await moto.aws("s3", "get_bucket_versioning", { Bucket })).toMatchObject({ Status: "Enabled" });
});

test("with everything turned on, the module applies, plans no change during a hard stop, and is destroyed", async () => {
  const { moto, tofu } = await start("us-east-1");
  const module = await layOutModule(moto.home);
  const { Subnets } = await moto.aws("ec2", "describe_subnets");
  const { SecurityGroups } = await moto.aws("ec2", "describe_security_groups");
  await moto.aws("sns", "create_topic", { Name: "uploads" });
  const network = { VPC_SUBNETS: Subnets[0].SubnetId, VPC_SECURITY_GROUPS: SecurityGroups[0].GroupId };
  await writeFile(join(module, "terraform.tfvars.json"), JSON.stringify(variablesOf({ ...FULL, ...network })));

  await moto.succeed([tofu, "init"], module);
  await moto.succeed([tofu, "apply", "-auto-approve"], module);
  expect(await moto.leftOver()).toContain("tablekeeper-prod-hold-deletions");
  const stop = { FunctionName: "tablekeeper-prod-expire-partitions", ReservedConcurrentExecutions: 0 };
  await moto.aws("lambda", "put_function_concurrency", stop);
  await moto.succeed([tofu, "plan", "-detailed-exitcode"], module);
  await moto.succeed([tofu, "destroy", "-auto-approve"], module);
  expect(await moto.leftOver()).toEqual([]);
});
