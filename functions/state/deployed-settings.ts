/**
 * Each timer saves its function's settings in the state location, so that the command line can use the same settings.
 */

import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import type { Aws } from "../aws/aws.js";
import { listPage } from "../aws/listing.js";
import { putObject } from "../aws/objects.js";
import { inParallel } from "../core/concurrency.js";
import type { Address, Prefix } from "../core/prefix.js";
import { encodeVersioned } from "../core/versioned-json.js";
import { stateAddress } from "./addresses.js";
import { damaged, readStored } from "./stored.js";

/** The settings that are set, as they were written, by their names without the prefix. */
export type SettingTexts = Record<string, string>;

const schema = z.object({
  settings: z.record(z.string(), z.string()),
  /** Absent if the function is of a release that would ignore a policy. */
  followsPolicy: z.optional(z.boolean()),
});

export const settingsAddress = (state: Prefix, name: string): Address =>
  stateAddress.settings(state).object(`${name}.json`);

/** Saves the settings only if they have changed, so that the object's versions are a history of the settings. */
export async function keepSettings(aws: Aws, state: Prefix, name: string, settings: SettingTexts): Promise<void> {
  const [address, value] = [settingsAddress(state, name), { settings, followsPolicy: true }];
  const stored = await readStored(aws, "settings", address, schema);
  if (stored?.kind === "value" && isDeepStrictEqual(stored.value, value)) return;
  await putObject(aws, address, encodeVersioned("settings", value));
}

export async function readKeptSettings(aws: Aws, state: Prefix, name: string): Promise<SettingTexts | undefined> {
  const address = settingsAddress(state, name);
  const stored = await readStored(aws, "settings", address, schema);
  if (!stored || stored.kind === "value") return stored?.value.settings;
  throw damaged("record of settings", address, stored, "The function's next timer run replaces it.");
}

/**
 * Whether the deployed functions follow a policy. Undefined if no timer has saved its settings in this state location.
 */
export async function followsPolicy(aws: Aws, state: Prefix): Promise<boolean | undefined> {
  const { objects } = await listPage(aws, stateAddress.settings(state));
  const all = await inParallel(objects, 4, ({ key }) => readStored(aws, "settings", { ...state, key }, schema));
  // The functions are deployed together, so the first timer to run after an upgrade speaks for them all.
  return all.length > 0 ? all.some((it) => it?.kind === "value" && it.value.followsPolicy) : undefined;
}
