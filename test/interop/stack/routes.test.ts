import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { FULL, key, templateFor } from "../../stack/stack-of.js";
import { isolatedMoto, layOutModule } from "./isolated.js";
import { freshCheckout } from "./packaging.js";
import { describePlan, describeTemplate, resourcesIn, variablesOf } from "./routes.js";

const QUEUES = "https://sqs.us-east-1.amazonaws.com";
const role = (name) => `arn:aws:iam::111122223333:role/${name}`;

const DEPLOYMENTS = {
  "the defaults": { LAKE_BUCKETS: "acme-lake" },
  "everything turned on": FULL,
  "every other choice": {
    LAKE_BUCKETS: "acme-lake,lent,kept",
    STATE_LOCATION: "s3://kept/my state",
    CATALOG_ID: "111122223333:child",
    DATABASE_PATTERN: "Sales_*|logs",
    TABLE_PATTERN: "o*|p",
    TABLE_TYPES: "EXTERNAL_TABLE",
    DISCOVER_BY_DEFAULT: "true",
    TABLE_CONCURRENCY: "20",
    PURGE_LOCATIONS: "s3://acme-lake/a$b,s3://acme-lake/hr/old/,s3://lent/",
    PURGE_DELAY: "0",
    MIN_RETENTION: "7d",
    REFERENCES_IGNORE: "hr.*",
    SCRATCH_ROOTS: "s3://acme-lake/hr/tmp//",
    SCRATCH_MAX_IDLE: "9d",
    STAGING_LOCATIONS: "s3://acme-lake/logs/",
    STAGING_MAX_IDLE: "2d",
    STAGING_NAMES: ".staging_*",
    LEASE_TTL: "90s",
    ROLES: `s3://acme-lake/hr/=${role("hr")},s3://lent=${role("lender")}`,
    DRY_RUN: "true",
    QUEUE_URL: "none",
    EVENT_BUCKETS: "none",
    EVENT_TOPICS: "arn:aws:sns:eu-west-1:111122223333:uploads",
    DISCOVER_SCHEDULE: "cron(5/20 22-2,9 * * ? *)",
    EXPIRE_SCHEDULE: "cron(0 3 ? * MON-FRI *)",
    SCRATCH_SCHEDULE: "rate(120 minutes)",
    EVENT_CONCURRENCY: "3",
    MEMORY_MB: "2048",
    TIMEOUT: "90s",
    LOG_RETENTION_DAYS: "365",
    STATE_KMS_KEYS: `${key("new")},${key("old")}`,
    PERMISSIONS_BOUNDARY: "arn:aws:iam::123456789012:policy/boundary",
    ALARM_TOPIC: "arn:aws:sns:us-east-1:123456789012:pager",
    ALARM_EMAIL: "a@example.com,b@example.com",
  },
  "a timer that is off": {
    LAKE_BUCKETS: "acme-lake",
    EXPIRE_SCHEDULE: "off",
    WORKER_CONCURRENCY: "9",
    TABLE_TYPES: "none",
  },
};

let [moto, checkout, tofu, module] = [];
beforeAll(async () => {
  [moto, checkout] = await Promise.all([isolatedMoto(), freshCheckout()]);
  [tofu, module] = await Promise.all([moto.tofu(), layOutModule(moto.home)]);
  await moto.succeed([tofu, "init"], module);
});
afterAll(() => Promise.all([moto?.stop(), checkout?.remove()]));

async function plan(variables) {
  await writeFile(join(module, "terraform.tfvars.json"), JSON.stringify(variables));
  return moto.run([tofu, "plan", "-out=plan"], module);
}

it.each(Object.keys(DEPLOYMENTS))("the three routes give one stack, with %s", async (name) => {
  const parameters = DEPLOYMENTS[name];
  const [packaged, planned] = await Promise.all([checkout.withParameters(parameters), plan(variablesOf(parameters))]);
  expect(planned.code, planned.output).toBe(0);

  const written = describeTemplate(templateFor(parameters), QUEUES);
  expect(describeTemplate(packaged.template, QUEUES)).toEqual(written);
  expect(describePlan(JSON.parse(await moto.succeed([tofu, "show", "-json", "plan"], module)))).toEqual(written);
});

describe("the Terraform module", () => {
  it("is formatted", async () => {
    expect(await moto.run([tofu, "fmt", "-check", "-recursive", "-diff"], module)).toMatchObject({
      code: 0,
      output: "",
    });
  });

  it("tags every resource for which the provider takes tags, and that takes none for the dashboard", async () => {
    await plan(variablesOf(FULL));
    const { planned_values } = JSON.parse(await moto.succeed([tofu, "show", "-json", "plan"], module));
    // A plan has every attribute of the provider's schema, set or not.
    const taggable = resourcesIn(planned_values.root_module).filter(({ values }) => "tags" in values);
    const tags = { Team: "data platform", CostCentre: "42", "tablekeeper:stack": "tablekeeper-prod" };
    for (const { address, values } of taggable) expect(values.tags, address).toEqual(tags);
    const types = new Set(taggable.map(({ type }) => type));
    expect(types.size).toBe(9);
    expect(types.has("aws_cloudwatch_dashboard")).toBe(false);
  });

  it("leaves out in GovCloud what Lambda does not offer there", async () => {
    await writeFile(join(module, "terraform.tfvars.json"), JSON.stringify({ lake_buckets: ["acme-lake"] }));
    await moto.succeed(["env", "AWS_REGION=us-gov-west-1", tofu, "plan", "-out=plan"], module);
    const { functions, readers } = describePlan(
      JSON.parse(await moto.succeed([tofu, "show", "-json", "plan"], module)),
    );
    expect(Object.values(functions).flatMap(({ limits }) => limits)).not.toContain("Allow");
    expect(Object.values(readers).map(({ tags }) => tags)).toEqual([undefined, undefined, undefined, undefined]);
  });

  it("has an example that plans", async () => {
    const example = join(module, "example");
    await moto.succeed([tofu, "init"], example);
    expect(await moto.succeed([tofu, "plan"], example)).toContain('"tablekeeper-prod-hold-deletions"');
  });

  it("refuses each bad variable by name, before it plans anything", async () => {
    const bad = {
      stage: "Prod",
      lake_buckets: ["s3://acme-lake/sales/"],
      state_location: "kept/state",
      database_pattern: "sales,logs",
      table_pattern: ".*",
      table_types: ["ICEBERG"],
      table_concurrency: 2.5,
      purge_locations: ["s3://acme-lake/sales/*"],
      purge_delay: "1",
      min_retention: "1w",
      references_ignore: "hr",
      scratch_roots: ["s3://acme-lake/a/,s3://acme-lake/b/"],
      staging_locations: ["s3://acme-lake/${stage}/"],
      staging_names: ["_*"],
      lease_ttl: "2d",
      roles: { "s3://partner/": "partner" },
      queue_url: "https://sqs.example.com/1/q",
      event_buckets: ["Acme"],
      discover_schedule: "90s",
      expire_schedule: "cron(0 3 1 * ? *)",
      scratch_schedule: "cron(0 24 * * ? *)",
      worker_concurrency: 1,
      timeout: "16m",
      log_retention_days: 10,
      lake_kms_keys: ["arn:aws:kms:us-east-1:123456789012:alias/lake"],
      vpc_security_groups: ["sg-0123abcd"],
      tags: { "aws:owner": "me" },
      alarm_email: ["lake"],
    };
    const { output } = await plan(bad);
    expect(Object.keys(bad).filter((name) => !output.includes(`var.${name} is`))).toEqual([]);
  });

  it("refuses a staging name that could match a table format's folders", async () => {
    const planWith = (name) => plan({ ...variablesOf({ LAKE_BUCKETS: "acme-lake" }), staging_names: [name] });
    for (const name of ["_D*", ".hoodie_x"]) expect((await planWith(name)).output).toContain("could match a table");
  });

  it("refuses variables that do not fit each other, with the remedy", async () => {
    const { code, output } = await plan({
      lake_buckets: ["acme-lake"],
      purge_locations: ["s3://acme-laek/sales/", "s3://acme-lake/sales/"],
      state_location: "s3://acme-lake",
      expire_schedule: "7d",
      log_kms_key: key("log").replace("us-east-1", "eu-west-1"),
    });
    expect(code).toBe(1);
    for (const cause of [
      "s3://acme-laek/sales/ is in none of lake_buckets",
      "state_location overlaps",
      "state_location contains part of the lake",
      "at least every six days",
      "must be in us-east-1",
    ]) {
      expect(output.replace(/\s+/g, " ")).toContain(cause);
    }
  });
});
