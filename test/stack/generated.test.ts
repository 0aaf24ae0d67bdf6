import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { PAGES } from "../../infra/docs/pages.js";
import { rolesPage } from "../../infra/docs/roles-page.js";
import { BLUEPRINT_FILE, blueprint } from "../../infra/stack/blueprint.js";
import { PARAMETER_NAMES } from "../../infra/stack/parameters.js";
import { FULL, stackOf } from "./stack-of.js";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const STALE = "The file is out of date: run npm run generate";

describe("the Terraform module", () => {
  it("has today's functions, rights, alarms and graphs", () => {
    expect(JSON.parse(read(BLUEPRINT_FILE)), STALE).toEqual(blueprint());
  });

  it("has a variable for each parameter", () => {
    const variables = [...read("infra/terraform/variables.tf").matchAll(/^variable "(\w+)"/gm)].map(([, name]) => name);
    expect(variables.sort()).toEqual(
      [...PARAMETER_NAMES.map((name) => name.toLowerCase()), "stage", "zip_directory"].sort(),
    );
  });
});

describe("the generated pages", () => {
  it.each(Object.keys(PAGES))("%s is current", (path) => {
    expect(read(path), STALE).toBe(PAGES[path]());
  });

  it("have a row for every setting and parameter", () => {
    const page = read("docs/reference/settings.md");
    expect(PARAMETER_NAMES.filter((name) => !page.includes(`\n| \`${name}\` |`))).toEqual([]);
  });
});

describe("the page of roles", () => {
  it("names exactly the actions that each role has in a stack with everything turned on", () => {
    const rows = rolesPage()
      .split("\n")
      .map((line) => line.split(/ ?\| ?/).slice(1));
    const actionsOf = (role) =>
      rows
        .filter(([roles = ""]) => roles === "all" || roles.split(", ").includes(role))
        .flatMap(([, actions]) => actions.match(/\w+:[A-Z]\w+/g) ?? []);
    const granted = Object.entries(
      stackOf({ ...FULL, SCRATCH_ROOTS: "s3://acme-lake/tmp/,s3://partner/tmp/" }).statements,
    ).map(([name, own]) => [name, new Set(own.flatMap(({ Action }) => Action))]);
    expect(granted.map(([name]) => [name, new Set(actionsOf(name.split("-")[0]))])).toEqual(granted);
  });

  it("shows the condition that sets a denial apart from the right to the same actions", () => {
    const rows = rolesPage().match(/^.*ec2:CreateNetworkInterface.*$/gm);
    expect(rows).toEqual([
      expect.not.stringMatching(/denied|only if/),
      expect.stringMatching(/denied.*only if `lambda:SourceFunctionArn` is set/),
    ]);
  });
});
