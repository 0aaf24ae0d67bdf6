import type { Command } from "commander";
import { Aws } from "../aws/aws.js";
import type { Environment } from "../aws/client-config.js";
import { variablesOf } from "../aws/lambda-api.js";
import { Transport } from "../aws/transport.js";
import { systemClock } from "../core/clock.js";
import { readDuration, readDurationWithUnit, SECOND } from "../core/duration.js";
import { InputError, messageOf } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import { marginMs } from "../lease/marker.js";
import { deployedName } from "../runtime/grants.js";
import { readSettings } from "../runtime/settings.js";
import { openSession } from "../session/session.js";
import { sessionTerms } from "../session/terms.js";
import { accountEnvironment } from "./connection.js";
import { ENDING, interruptibly } from "./interrupt.js";
import { type AccountOptions, single, withAccountOptions, withExamples } from "./options.js";
import { supervise } from "./supervise.js";
import type { Terminal } from "./terminal.js";

interface RunOptions extends AccountOptions {
  root?: string;
  stage?: string;
  user?: string;
  holder?: string;
  ttl?: string;
  maxAge?: string;
  keep?: boolean;
}

export function addScratchRun(scratch: Command, terminal: Terminal): void {
  const command = scratch
    .command("run")
    .description("Run a command with a scratch folder, whose location is in TABLEKEEPER_SCRATCH_DATA.")
    .usage("[options] -- <command...>")
    .argument("<command...>", "The program and its arguments.")
    .passThroughOptions()
    .option("--root <location>", "The scratch root. The default is the only root in TABLEKEEPER_SCRATCH_ROOTS.", single)
    .option(
      "--stage <name>",
      "Take the root from this deployment, or check --root against the deployment's roots.",
      single,
    )
    .option("--user <name>", "The folder under the root. The default is your user name.", single)
    .option(
      "--holder <name>",
      "The name by which scratch clean --holder finds the session. The default is the host name.",
      single,
    )
    .option("--ttl <duration>", "How long the session outlives a crash. The default is 15m.", single)
    .option(
      "--max-age <duration>",
      "Stop the command once the session is this old. By default there is no limit.",
      single,
    )
    .option("--keep", "At the end, leave the files for the cleaner instead of deleting them.")
    .action((words: string[], options: RunOptions) => runInSession(terminal, words, options));
  withExamples(
    withAccountOptions(command),
    "scratch run --root s3://lake/tmp/ -- ./nightly-load.sh",
    `scratch run --root s3://lake/tmp/ --ttl 5m -- sh -c 'aws s3 cp big.csv "$TABLEKEEPER_SCRATCH_DATA"'`,
  );
}

async function runInSession(terminal: Terminal, words: string[], options: RunOptions): Promise<void> {
  const { user, holder, ttl, maxAge, keep } = options;
  const env = await accountEnvironment(terminal, options);
  const root = await chooseRoot(env, options);
  const terms = sessionTerms({
    root,
    user,
    holder,
    ttlSeconds: ttl ? readDuration(ttl) / SECOND : undefined,
    maxAgeSeconds: maxAge === undefined ? undefined : readDurationWithUnit(maxAge) / SECOND,
  });
  const transport = new Transport(env);
  // Each step below has its own signal handler. This empty handler keeps a signal that comes between two steps from
  // ending the process.
  const unlisten = terminal.onSignals(ENDING, () => {});
  try {
    const aws = new Aws({ send: transport.sendAs([]), clock: systemClock });
    const [session, interrupt] = await interruptibly(
      terminal,
      async (signal) => [await openSession(aws, terms), signal] as const,
    );
    // The margin is the time that a holder has to stop after its lease runs out. The command gets half of the margin to
    // obey SIGTERM, and the other half is for SIGKILL to take effect.
    const graceMs = marginMs(terms.ttlSeconds) / 2;
    const places = { TABLEKEEPER_SCRATCH_DIR: session.location, TABLEKEEPER_SCRATCH_DATA: session.data.location };
    const child = { words, env: { ...env, ...places }, graceMs };
    terminal.exitCode = interrupt.aborted ? interrupt.reason : await supervise(terminal, child, session);
    // The command's exit code stands. Whatever cannot be deleted now is left for the cleaner.
    await interruptibly(terminal, () => (keep ? session.release() : session.close())).catch((error) =>
      terminal.tell([`warning: ${session.location} is left to the cleaner: ${messageOf(error)}`]),
    );
  } finally {
    unlisten();
    transport.close();
  }
}

/** No cleaner would ever remove a dead session that lies outside the deployment's roots. */
async function chooseRoot(env: Environment, { root, stage }: RunOptions): Promise<string> {
  if (stage === undefined && root !== undefined) return root;
  const { scratchRoots } = readSettings(stage ? await variablesOf(env, deployedName(stage, "clean-scratch")) : env);
  const roots = scratchRoots.map(({ uri }) => uri);
  const chosen = root === undefined ? (roots.length === 1 ? roots[0] : undefined) : Prefix.read(root).uri;
  if (chosen !== undefined && roots.includes(chosen)) return chosen;
  if (!stage) throw new InputError("Pass --root s3://bucket/tmp/, or --stage for a deployment's root.");
  if (roots.length === 0)
    throw new InputError("That stage has no scratch root. Deploy it with TABLEKEEPER_SCRATCH_ROOTS.");
  throw new InputError(`Pass --root with one of that stage's scratch roots: ${roots.join(", ")}.`);
}
