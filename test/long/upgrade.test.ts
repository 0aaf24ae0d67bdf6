/** Deploys version 0.2.0 into moto from this repository's history, and updates it to the present source. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../infra/bundle.js";
import { isolatedMoto, layOutModule } from "../interop/stack/isolated.js";
import { variablesOf } from "../interop/stack/routes.js";
import { FULL } from "../stack/stack-of.js";

const RELEASE = "1a031d7";
const released = mkdtempSync(join(tmpdir(), "released-"));

beforeAll(() => {
  execFileSync("tar", ["-x", "-C", released], {
    input: execFileSync("git", ["archive", RELEASE], { cwd: ROOT, maxBuffer: 2 ** 28 }),
  });
  symlinkSync(join(ROOT, "node_modules"), join(released, "node_modules"));
  execFileSync(join(ROOT, "node_modules/.bin/tsx"), ["infra/build.ts"], { cwd: released });
});
afterAll(() => rmSync(released, { recursive: true }));

test("Terraform updates the released stack without replacing or destroying a resource", async () => {
  const moto = await isolatedMoto("us-east-1");
  onTestFinished(moto.stop);
  const tofu = await moto.tofu();
  const module = join(moto.home, "infra/terraform");
  for (const folder of ["infra/terraform", "dist"])
    cpSync(join(released, folder), join(moto.home, folder), { recursive: true });
  const { Subnets } = await moto.aws("ec2", "describe_subnets");
  const { SecurityGroups } = await moto.aws("ec2", "describe_security_groups");
  await moto.aws("sns", "create_topic", { Name: "uploads" });
  const network = { VPC_SUBNETS: Subnets[0].SubnetId, VPC_SECURITY_GROUPS: SecurityGroups[0].GroupId };
  writeFileSync(join(module, "terraform.tfvars.json"), JSON.stringify(variablesOf({ ...FULL, ...network })));
  await moto.succeed([tofu, "init"], module);
  await moto.succeed([tofu, "apply", "-auto-approve"], module);

  await layOutModule(moto.home);
  await moto.succeed([tofu, "init"], module);
  await moto.succeed([tofu, "plan", "-out=upgrade.plan"], module);
  const { resource_changes: changes } = JSON.parse(await moto.succeed([tofu, "show", "-json", "upgrade.plan"], module));
  const addressesWith = (action) =>
    changes.filter(({ change }) => change.actions.includes(action)).map(({ address }) => address);
  expect(addressesWith("delete")).toEqual([]);
  expect(addressesWith("update").filter((address) => address.startsWith("aws_lambda_function."))).toHaveLength(6);
  expect(addressesWith("create").join()).toContain("late-tables");

  await moto.succeed([tofu, "apply", "upgrade.plan"], module);
  await moto.succeed([tofu, "plan", "-detailed-exitcode"], module);
});
