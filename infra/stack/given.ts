/** Collects the stack's parameters as the user typed them, and checks their names. parameters.ts reads their values. */

import type { Environment } from "../../functions/aws/client-config.js";
import { InputError, quoted } from "../../functions/core/errors.js";
import { editsBetween, nearest } from "../../functions/core/typed-text.js";
import { SETTING_NAMES, SETTING_PREFIX } from "../../functions/runtime/settings.js";
import { PARAMETER_NAMES } from "./parameters.js";

/** `params` in serverless.yml: by stage, or under `default`. */
export type StageParameters = Record<string, Record<string, unknown> | undefined>;

/** The form in which names are compared: `dry-run` and `TABLEKEEPER_DRY_RUN` both give `DRYRUN`. */
const letters = (name: string): string => name.toUpperCase().replace(/^\s*TABLEKEEPER|[^A-Z\d]/g, "");

/** An unknown name is refused, so that a mistyped dry run never deploys for real. */
function knownName(typed: string): string {
  // Earlier releases took a single key under this name, so the name still works.
  if (letters(typed) === letters("CATALOG_KMS_KEY")) return "CATALOG_KMS_KEYS";
  const name = PARAMETER_NAMES.find((known) => letters(known) === letters(typed));
  if (name) return name;
  throw new InputError(`${quoted(typed)} is not a parameter. ${remedyFor(letters(typed))}`);
}

/**
 * Suggests a parameter for a mistyped name. The nearest name is suggested only if at least half of its letters match.
 */
function remedyFor(typed: string): string {
  if (typed === "STAGE" || typed === "REGION") return `Write --${typed.toLowerCase()} NAME.`;
  const longer = PARAMETER_NAMES.filter((known) => typed.length > 2 && letters(known).includes(typed));
  if (longer.length > 0) return `Did you mean ${longer.join(" or ")}?`;
  const near = nearest(typed, PARAMETER_NAMES) ?? "";
  if (editsBetween(typed, letters(near)) <= letters(near).length / 2) return `Did you mean ${near}?`;
  return `The parameters are ${PARAMETER_NAMES.toSorted().join(", ")}.`;
}

function byName(pairs: [string, unknown][]): Record<string, string> {
  const given: Record<string, string> = {};
  for (const [typed, value] of pairs) {
    const name = knownName(typed);
    if (name in given) throw new InputError(`${name} is given twice. Give it once, with commas between its values.`);
    // An unset variable in a script must not widen a deployment to the default.
    if (String(value ?? "").trim() === "") throw new InputError(`${name} is empty. Give a value, or leave it out.`);
    if (typeof value === "object" && !Array.isArray(value)) throw new InputError(`${name} must be text or a list.`);
    given[name] = String(value).trim();
  }
  return given;
}

function splitOption(option: string): [string, string] {
  const at = option.indexOf("=");
  if (at < 0) throw new InputError(`${quoted(option)} has no value. Write --param NAME=value.`);
  return [option.slice(0, at), option.slice(at + 1)];
}

/**
 * Collects a stage's parameters under their proper names. `--param` overrides the stage's section of serverless.yml,
 * which overrides the `default` section.
 */
export function gatherParameters(
  options: string[] | undefined,
  file: StageParameters | undefined,
  stage: string,
  env: Environment,
): { given: Record<string, string>; warnings: string[] } {
  // In `npm run deploy --stage prod`, npm keeps the option for itself, and sets `npm_config_stage`.
  const swallowed = ["param", "stage", "region", "dry_run"].find((option) => env[`npm_config_${option}`]);
  if (swallowed) {
    const option = `--${swallowed.replace("_", "-")}`;
    throw new InputError(
      `npm took ${option} as its own option. Put -- before the options: npm run deploy -- --stage NAME --param ` +
        "NAME=value.",
    );
  }
  const given = {
    ...byName(Object.entries(file?.default ?? {})),
    ...byName(Object.entries(file?.[stage] ?? {})),
    ...byName((options ?? []).map(splitOption)),
  };
  const warnings = SETTING_NAMES.filter((name) => env[SETTING_PREFIX + name] && !(name in given)).map(
    (name) => `${SETTING_PREFIX}${name} is set in this shell, but only parameters are deployed. Add --param ${name}=…`,
  );
  return { given, warnings };
}
