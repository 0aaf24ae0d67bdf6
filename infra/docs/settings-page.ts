/** The page that lists the settings and the stack's parameters, from the comments on the schemas that read them. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../bundle.js";
import { code, page, table } from "./markdown.js";

const SETTINGS = "functions/runtime/settings.ts";
const PARAMETERS = "infra/stack/parameters.ts";

/** A field of a schema, with the comment above it and any default: `NAME: orElse("default", …)`. */
const FIELD = /^ {2}\/\*\*((?:[^*]|\*(?!\/))*)\*\/\n {2}([A-Z_]+): (?:orElse\("([^"]*)")?/gm;

function tableOf(file: string, heading: string): string {
  const rows = [...readFileSync(join(ROOT, file), "utf8").matchAll(FIELD)].map(([, comment = "", name = "", value]) => [
    code([name]),
    value ? code([value]) : "not set",
    comment.replace(/\s*\n\s*\*? ?/g, " ").trim(),
  ]);
  return table([heading, "Default", "Meaning"], rows);
}

export function settingsPage(): string {
  return page("Settings and parameters", `${SETTINGS} and ${PARAMETERS}`, [
    "Lists are comma-separated. [Input](input.md) gives the spellings of durations, locations and name patterns.",
    "## Settings",
    "A function or a command reads each setting from an environment variable with the prefix `TABLEKEEPER_`. A " +
      "deployment takes each setting as a parameter, without that prefix. The SDK's `AWS_REGION`, `AWS_ENDPOINT_URL`, " +
      "`AWS_ENDPOINT_URL_S3` and `AWS_MAX_ATTEMPTS` work as usual.",
    tableOf(SETTINGS, "Setting"),
    "## Parameters",
    "A [deployment](deployment.md#parameters) takes these parameters beside the settings.",
    tableOf(PARAMETERS, "Parameter"),
  ]);
}
