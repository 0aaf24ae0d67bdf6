/** Those who keep the policy. */

import { readStoredPolicy, savePolicy } from "../../../functions/policy/store.js";
import { planPolicy } from "../../../functions/reports/policy/plan.js";
import { startRun } from "../../../functions/runtime/host.js";
import { PROMISE } from "../oracle/promises.js";
import { Process } from "../world/process.js";
import { DAY, MINUTE, SECOND } from "../world/timeline.js";
import { CRASH, environment } from "./functions.js";
import { define } from "./tables.js";

const CURRENT = "tk/policy/current.json";
export const FOREVER = Number.POSITIVE_INFINITY;
const RETAINS = [7 * SECOND, 7 * SECOND, 7 * SECOND, 7 * SECOND, MINUTE, 200 * DAY, 2000 * DAY, FOREVER, undefined];
/** Each is a key's name, or `creation`. Not every table has the key. */
const TIMESTAMPS = [["dt"], ["dt", "creation"], ["dt", "creation"], ["creation"], undefined];

/** What a rule is meant to say. The oracle reads this, and the product reads the rule made from it. */
function drawRule(dice, tables: string[]) {
  const [retainMs, timestamps] = [dice.pick(RETAINS), dice.pick(TIMESTAMPS)];
  const purges = Number.isFinite(retainMs) && dice.chance(0.75);
  return { tables, retainMs, purges, timestamps, isTrusted: timestamps !== undefined && dice.chance(0.6) };
}

function storedRule({ tables, retainMs, purges, timestamps, isTrusted }, at: number) {
  return {
    name: `rule ${at + 1}`,
    tables: tables.map((name) => `db.${name}`).join("|"),
    retain: retainMs === FOREVER ? "forever" : retainMs && `${retainMs / SECOND}s`,
    purge: purges || undefined,
    timestamp: timestamps?.map((key) => (key === "creation" ? key : `\${${key}}`)),
    trustTimestamp: isTrusted || undefined,
  };
}

/** The steps of `policy apply --yes`. They meet every fault, so the policy may never be stored. */
export function applyPolicy(world, meant): void {
  const process = Object.assign(new Process(world, "policy"), { rules: meant });
  const rules = meant.map(storedRule);
  const source = JSON.stringify({ version: 1, rules });
  const host = {
    env: environment(world.settings),
    sendAs: () => world.network.sendFor(process),
    clock: process.clock,
    log() {},
    runId: process.name,
    actor: "steward",
  };
  const apply = async (): Promise<string> => {
    const looking = startRun("discover-partitions", host, true);
    const { state } = looking.settings;
    const before = await readStoredPolicy(looking.aws, state);
    const { plan, shown } = await planPolicy(looking, rules, () => {});
    if (!plan.complete) return "the plan is incomplete";
    const memory = { protections: shown.protections.map((it) => ({ seenAt: looking.aws.now(), ...it })) };
    const { aws } = startRun("hold-deletions", host);
    return (await savePolicy(aws, state, before, { rules, source, actor: host.actor, memory })) ? "stored" : "too late";
  };
  const end = (told: string) => {
    process.state = "returned";
    world.trace(`${process.name} ends: ${told}`);
    if (CRASH.test(told)) world.fail(PROMISE.ends, `${process.name}: ${told}`);
  };
  world.trace(`${process.name} applies ${source}`);
  process.after(0, () => apply().then(end, (error) => end(error.message)));
}

export function changePolicy(world): void {
  const { dice } = world;
  const scopes = dice.pick([[["t", "t2"]], [["t", "t2"]], [["t"]], [["t"], ["t", "t2"]], [["t2"], ["t", "t2"]]]);
  applyPolicy(
    world,
    scopes.map((tables) => drawRule(dice, tables)),
  );
}

/** Without an earlier version, nothing could tell a deleted policy from none. */
function spoil(world, how: string, act): void {
  const { s3 } = world.sandbox;
  if (s3.keys("state", "tk/policy/versions/").length === 0) return;
  world.trace(`the policy is ${how}`);
  act(s3);
}

export const damagePolicy = (world) => spoil(world, "damaged", (s3) => s3.put("state", CURRENT, "{"));
export const deletePolicy = (world) => spoil(world, "deleted", (s3) => s3.remove("state", CURRENT));

/** As a deployment tool does that has never heard of the properties. It keeps the template and the projection. */
export function wipeProperties(world, table): void {
  const wipedFrom = world.history.definitionOf(table.name);
  if (!wipedFrom) return;
  const { root, keys, declared, isAltered } = wipedFrom;
  define(world, table, { root, keys, declared, isAltered, keepNewest: 0, wipedFrom });
}

export const STEWARDS = {
  "change the policy": changePolicy,
  "change the policy again": changePolicy,
  "end the policy": (world) => applyPolicy(world, []),
  "damage the policy": damagePolicy,
  "delete the policy": deletePolicy,
  "wipe a table's properties": wipeProperties,
};

/** Applies the last rules again, which repairs the policy and accepts what tables have lost, and dates every table. */
export function repairPolicy(world): void {
  const { policies, policy } = world.history;
  // A first apply that was cut short stops every deletion until it is repeated.
  if (policies.length === 1 && !world.processes.some(({ kind }) => kind === "policy")) return;
  const datingAll = ({ timestamps = [], ...rule }) => ({
    ...rule,
    timestamps: [...new Set([...timestamps, "creation"])],
  });
  applyPolicy(world, policy.rules.map(datingAll));
}
