import { verify } from "../../../functions/reports/verify/verify.js";
import { startRun } from "../../../functions/runtime/host.js";
import { firstOverdue } from "../oracle/overdue.js";
import { PROMISE } from "../oracle/promises.js";
import { environment } from "./functions.js";

const MOST_REMEDIES = 3;
/** In every seed it would make the simulation a sixth slower. */
const isAudited = ({ seed, tables }) => seed % 5 >= 3 && tables.length > 0;

/**
 * Runs `verify` while nothing else is going on. Its requests meet no fault, take no time and throw no dice, so the
 * oracle judges the very moment that it saw, and the rest of the story is as it would have been without it.
 */
export async function audit(world, when: string) {
  const { sandbox, settings, timeline } = world;
  if (world.violation || !isAudited(world)) return undefined;
  const send = async (operation, input, { maxBytes } = {}) => sandbox.send(operation, input, { maxBytes });
  const clock = { monotonic: () => timeline.now, after: timeline.after.bind(timeline), random: () => 0.5 };
  const host = { env: environment(settings), sendAs: () => send, clock, log() {}, runId: "verify", actor: "auditor" };
  const ending = verify(startRun("discover-partitions", host, true), {});
  await Promise.all([ending, world.play()]);
  const { passed, tables } = await ending;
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
