import { verifyAbsence } from "../../../functions/reports/verify/absence.js";
import { verify } from "../../../functions/reports/verify/verify.js";
import { startRun } from "../../../functions/runtime/host.js";
import { objectsWith } from "../oracle/erasures.js";
import { isCurrent } from "../oracle/history.js";
import { firstOverdue } from "../oracle/overdue.js";
import { PROMISE } from "../oracle/promises.js";
import { environment } from "./functions.js";

const MOST_REMEDIES = 3;
/** In every seed it would make the simulation a sixth slower. */
const isAudited = ({ seed, tables }) => seed % 5 >= 3 && tables.length > 0;

/**
 * Runs a check while nothing else is going on. Its requests meet no fault, take no time and throw no dice, so the
 * oracle judges the very moment that it saw, and the rest of the story is as it would have been without it.
 */
async function atOnce(world, check) {
  const { sandbox, settings, timeline } = world;
  const send = async (operation, input, { maxBytes } = {}) => sandbox.send(operation, input, { maxBytes });
  const clock = { monotonic: () => timeline.now, after: timeline.after.bind(timeline), random: () => 0.5 };
  const host = { env: environment(settings), sendAs: () => send, clock, log() {}, runId: "verify", actor: "auditor" };
  const ending = check(startRun("discover-partitions", host, true));
  await Promise.all([ending, world.play()]);
  return ending;
}

/** Asks for the proof that nothing is left of the values of the latest erasure in each table. */
export async function auditErasures(world): Promise<void> {
  for (const table of world.tables) {
    const { name } = table;
    const request = world.processes.findLast(({ erases, payload }) => erases && payload.table === `db.${name}`);
    if (world.violation || !request || !world.history.definitionOf(name)) continue;
    const scope = { table: { database: "db", name } };
    const { passed } = await atOnce(world, (run) => verifyAbsence(run, run.settings.state, scope, request.erases));
    world.count("verify", passed ? "absence proved" : "absence not proved");
    const left = objectsWith(world, table, request.erases, world.history.tick()).find(isCurrent);
    if (passed && left)
      world.fail(PROMISE.absent, `verify passed for ${JSON.stringify(request.erases)}, but ${left.key} is left`);
  }
}

export async function audit(world, when: string) {
  if (world.violation || !isAudited(world)) return undefined;
  const { passed, tables } = await atOnce(world, (run) => verify(run, {}));
  const findings = tables.flatMap((table) => table.findings);
  const excuses = tables.flatMap((table) => table.excused);
  world.trace(`verify ${passed ? "passes" : "fails"} ${when}: ${[...findings, ...excuses].map(({ code }) => code)}`);
  world.count("verify", passed ? "passed" : "failed");
  if (!passed) return findings;
  for (const code of new Set(excuses.map(({ code }) => code))) world.count("verify", `passed with ${code}`);
  const overdue = firstOverdue(world);
  if (overdue) world.fail(PROMISE.verified, `verify passed ${when}, but ${overdue}`);
  return findings;
}

/** Deletes the data that `verify` names, and asks again. Whatever it overlooks is then all that is left to find. */
export async function auditAndRemedy(world, when: string): Promise<void> {
  const { s3 } = world.sandbox;
  let findings = await audit(world, when);
  for (let round = 0; round < MOST_REMEDIES; round++) {
    const named = (findings ?? [])
      .filter(({ standing, objects }) => standing === "overdue" && objects)
      .flatMap(({ examples }) => examples.map((location) => world.history.directoryAt(location)));
    const keys = s3.keys("b", "lake/").filter((key) => named.some((place) => `${key}/`.startsWith(place)));
    if (keys.length === 0) return;
    world.trace(`delete ${keys.join(", ")}`);
    for (const key of keys) s3.remove("b", key);
    findings = await audit(world, "after its remedies");
  }
}
