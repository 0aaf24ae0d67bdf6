import { deletablePrefixes } from "../../functions/core/settings.js";
import type { Deployment } from "../stack/parameters.js";
import { statePlace } from "../stack/state-bucket.js";
import { ACCOUNT_ID } from "../stack/template.js";

/**
 * Says what a stack will do once it is deployed. Parameters are not remembered between commands, so a forgotten
 * parameter must show here.
 */
export function summaryOf(deployment: Deployment, given: Record<string, string>): string[] {
  return [
    `The stack ${deployment.name} in ${deployment.region} has these parameters, and the default for every other:`,
    ...Object.entries(given).map(([name, value]) => `  ${name}=${value}`),
    ...effectLines(deployment),
    ...stateLines(deployment),
  ];
}

function effectLines({ settings }: Deployment): string[] {
  const places = [...new Set(deletablePrefixes(settings).map(({ uri }) => uri))].join(", ");
  const deletion = places ? `can delete files under ${places}` : "cannot delete any file of the lake";
  return settings.dryRun
    ? [
        "The stack is a dry run: it changes no partition and deletes nothing.",
        `Once DRY_RUN is off, the stack ${places ? "" : "still "}${deletion}.`,
      ]
    : ["The stack is live: it adds and drops partitions.", `The stack ${deletion}.`];
}

function stateLines(deployment: Deployment): string[] {
  if (deployment.settings.state) return [];
  const uri = statePlace(deployment).uri.replace(ACCOUNT_ID, "ACCOUNT");
  return [
    `STATE_LOCATION is not set, so the first deployment creates a new state location, ${uri}.`,
    "If you have run commands with another state location, add --param STATE_LOCATION=s3://bucket/prefix/,",
    "or the stack will not know of your holds and expired partitions.",
  ];
}
