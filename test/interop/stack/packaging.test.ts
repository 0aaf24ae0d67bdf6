import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { FUNCTIONS } from "../../../infra/bundle.js";
import { RELEASED, RELEASED_PARAMETERS } from "../../stack/released.js";
import { ofType, resolveAll } from "../../stack/resolve.js";
import { cloudFormationStandIn } from "./cloudformation.js";
import { STATE_BUCKET, usePackages } from "./packages.js";
import { optionsOf } from "./packaging.js";

const packages = usePackages({ defaults: { LAKE_BUCKETS: "acme-lake" } });

describe("packaging", () => {
  it("works offline with no parameter, one bundle to a zip file, and says that the lake is missing", async () => {
    const plain = await packages.checkout.packaged("npx", "osls", "package");
    expect(Object.values(plain.unzipped).map((folder) => readdirSync(folder))).toEqual(
      FUNCTIONS.map((name) => [`${name}.mjs`, `${name}.mjs.map`]),
    );
    expect(plain.output).toContain("LAKE_BUCKETS is not set");
  });

  it("has no role but the functions', and by default none that can do more in the lake than list it", () => {
    const { Resources } = packages.defaults.template;
    const roles = ofType(resolveAll(Resources, { Resources }), "IAM::Role");
    expect(Object.values(Resources).filter(({ Type }) => /IAM|Custom/.test(Type))).toHaveLength(FUNCTIONS.length);
    expect(roles.flatMap(({ ManagedPolicyArns = [] }) => ManagedPolicyArns)).toEqual([]);

    const isOwnPart = (arn) => /^arn:aws:(?:logs|glue|sqs):/.test(arn) || arn.split("/")[0].endsWith(STATE_BUCKET);
    const elsewhere = roles
      .flatMap(({ Policies }) => Policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement))
      .flatMap(({ Action, Resource }) => Resource.filter((arn) => !isOwnPart(arn)).map((arn) => `${Action} ${arn}`));
    expect(new Set(elsewhere)).toEqual(new Set(["s3:ListBucket arn:aws:s3:::acme-lake", "glue:GetSchemaVersion *"]));
  });

  it("deploys as far as a change set, having uploaded the template and each zip file that it names", async () => {
    const { url, uploads, changeSets } = await cloudFormationStandIn();
    const command = ["npm", "run", "deploy", "--", "--stage", "prod", "--param", "LAKE_BUCKETS=acme-lake"];
    const { output } = await packages.checkout.run(command, url);

    expect(changeSets, output).toMatchObject([{ StackName: "tablekeeper-prod" }]);
    const { Resources } = JSON.parse(String(uploads.get(new URL(changeSets[0].TemplateURL).pathname)));
    expect(Object.keys(Resources)).toEqual(Object.keys(packages.defaults.template.Resources));
    const zips = ofType(Resources, "Lambda::Function").map(({ Code }) => uploads.get(`/artifacts/${Code.S3Key}`));
    expect(zips.map((zip, at) => zip?.includes(`${FUNCTIONS[at]}.mjs`))).toEqual(FUNCTIONS.map(() => true));
  });

  it.each(["at once", "from a package"])(
    "keeps a released stack's subscriptions in any order, deployed %s",
    async (how) => {
      const { url, uploads, changeSets } = await cloudFormationStandIn(RELEASED);
      const parameters = { ...RELEASED_PARAMETERS, ALARM_EMAIL: "oncall@example.com,lake@example.com" };
      if (how !== "at once")
        await packages.checkout.run(["npm", "run", "package", "--", ...optionsOf(parameters), "--package", "made"]);
      const options = how === "at once" ? optionsOf(parameters) : ["--stage", "prod", "--package", "made"];
      const { output } = await packages.checkout.run(["npm", "run", "deploy", "--", ...options], url);

      expect(changeSets, output).toHaveLength(1);
      const sent = JSON.parse(String(uploads.get(new URL(changeSets[0].TemplateURL).pathname)));
      const subscriptions = (template) =>
        ofType(resolveAll(template.Resources, template), "SNS::Subscription").sort((a, b) => a.id.localeCompare(b.id));
      expect(subscriptions(sent)).toEqual(subscriptions(RELEASED));
      expect(changeSets[0]).toMatchObject({
        "Parameters.member.1.ParameterKey": Object.keys(sent.Parameters).find((id) => !sent.Parameters[id].Default),
        "Parameters.member.1.ParameterValue": RELEASED_PARAMETERS.EVENT_TOPICS,
      });
      expect(Object.keys(sent.Resources)).toEqual(expect.arrayContaining(Object.keys(RELEASED.Resources)));
    },
  );

  it.each([
    [["deploy"], "LAKE_BUCKETS is not set"],
    [["deploy", "--", "function", "--function", "clean-scratch"], "Deploy the whole stack"],
    [["package", "--", "--param", "DRYRUNN=true"], "Did you mean DRY_RUN?"],
    [["package", "--param=DRY_RUN=true"], "npm took --param as its own option"],
  ])("refuses npm run %j with no stack trace", async (args, message) => {
    const { code, output } = await packages.checkout.run(["npm", "run", ...args]);
    expect(output).toContain(message);
    expect(output).not.toMatch(/^\s+at /m);
    expect(code).toBe(1);
  });
});
