import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Command } from "commander";
import { Aws } from "../aws/aws.js";
import { variablesOf } from "../aws/lambda-api.js";
import { type Environment, Transport } from "../aws/transport.js";
import { systemClock } from "../core/clock.js";
import { readDuration, readDurationWithUnit, SECOND } from "../core/duration.js";
import { InputError, messageOf, quoted } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import { MarkerDeleted, MaxAgeReached } from "../lease/lease.js";
import { marginMs } from "../lease/marker.js";
import { deployedName } from "../runtime/grants.js";
import { readSettings } from "../runtime/settings.js";
import type { ScratchSession } from "../session/scratch-session.js";
import { openSession } from "../session/session.js";
import { sessionTerms } from "../session/terms.js";
import { accountEnvironment } from "./connection.js";
import { ENDING, interruptibly } from "./interrupt.js";
import { type AccountOptions, single, withAccountOptions, withExamples } from "./options.js";
import { ProcessTree } from "./process-tree.js";
import type { Terminal } from "./terminal.js";
import { exitCodeOf } from "./terminal.js";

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
    .description("run a command with a scratch folder in TABLEKEEPER_SCRATCH_DATA")
    .usage("--root <location> [options] -- <command...>")
    .argument("<command...>", "the program and its arguments")
    .passThroughOptions()
    .option("--root <location>", "one of the cleaner's scratch roots", single)
    .option("--stage <name>", "take the root from this deployment, or check it against its roots", single)
    .option("--user <name>", "the folder under the root (default: your user name)", single)
    .option("--holder <name>", "the name for `scratch clean --holder` (default: the host name)", single)
    .option("--ttl <duration>", "how long the session outlives a crash (default: 15m)", single)
    .option("--max-age <duration>", "stop the command once the session is this old (default: no limit)", single)
    .option("--keep", "at the end, leave the files to the cleaner instead of deleting them")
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
  // Each step listens for itself. Between two, a signal must not get its default action and end this process.
  const unlisten = terminal.onSignals(ENDING, () => {});
  try {
    const aws = new Aws({ send: transport.sendAs([]), clock: systemClock });
    const [session, interrupt] = await interruptibly(
      terminal,
      async (signal) => [await openSession(aws, terms), signal] as const,
    );
    // The other half of the margin is for SIGKILL to take effect.
    const graceMs = marginMs(terms.ttlSeconds) / 2;
    const places = { TABLEKEEPER_SCRATCH_DIR: session.location, TABLEKEEPER_SCRATCH_DATA: session.data.location };
    const child = { words, env: { ...env, ...places }, graceMs };
    terminal.exitCode = interrupt.aborted ? interrupt.reason : await supervise(terminal, child, session);
    // The command's own result stands: what cannot be deleted now is the cleaner's.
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
  if (stage === undefined) {
    if (root === undefined) throw new InputError("Pass --root s3://bucket/tmp/, or --stage for a deployment's root.");
    return root;
  }
  const { scratchRoots } = readSettings(await variablesOf(env, deployedName(stage, "clean-scratch")));
  const roots = scratchRoots.map(({ uri }) => uri);
  const chosen = root === undefined ? (roots.length === 1 ? roots[0] : undefined) : Prefix.read(root).uri;
  if (chosen !== undefined && roots.includes(chosen)) return chosen;
  if (roots.length === 0)
    throw new InputError("That stage has no scratch root. Deploy it with TABLEKEEPER_SCRATCH_ROOTS.");
  throw new InputError(`Pass --root with one of that stage's scratch roots: ${roots.join(", ")}.`);
}

export interface Child {
  words: string[];
  env: Environment;
  /** Between SIGTERM and SIGKILL. */
  graceMs: number;
}

/** The first is `EX_TEMPFAIL` of sysexits.h, and the others are a shell's. */
const EXIT = { leaseLost: 75, cannotRun: 126, notFound: 127 };
const PASSED_ON: NodeJS.Signals[] = [...ENDING, "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGTSTP", "SIGCONT"];

/** Runs a command for no longer than the session's lease holds, and returns the code to exit with. */
export async function supervise(terminal: Terminal, child: Child, session: ScratchSession): Promise<number> {
  const [program = "", ...args] = child.words;
  let tree: ProcessTree | undefined;
  let wasToldToEnd = false;
  const stop = (): void => void tree?.stop();
  // Before the command starts, since it can be seen running, and be signalled, before `spawn` has returned.
  const unlisten = terminal.onSignals(PASSED_ON, (signal) => {
    wasToldToEnd ||= ENDING.includes(signal);
    if (tree) passOn(signal, tree, session);
  });
  session.signal.addEventListener("abort", stop);
  try {
    // Detached, it leads a process group, so that a signal reaches its descendants and reaches each of them once.
    const started = spawn(program, args, { env: child.env, stdio: "inherit", detached: true });
    if (started.pid !== undefined) tree = new ProcessTree(started.pid, child.graceMs);
    const [code, signal] = (await once(started, "exit")) as [number | null, NodeJS.Signals];
    const lost = whyLost(session);
    // A shell dies at once, while the job that it started may still be writing.
    if (lost || wasToldToEnd) await tree?.stop();
    tree?.disown();
    if (!lost) return code ?? exitCodeOf(signal);
    const remedy = remedyFor(session.signal.reason);
    terminal.tell([`error: ${lost} The command was stopped, since its scratch files may be deleted. ${remedy}.`]);
    return EXIT.leaseLost;
  } catch (error) {
    if (tree) throw error;
    const remedy = /\s/.test(program) ? "For a shell's command line, put sh -c before it" : "Check its path and mode";
    terminal.tell([`error: ${quoted(program)} cannot be started (${messageOf(error)}). ${remedy}.`]);
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? EXIT.notFound : EXIT.cannotRun;
  } finally {
    session.signal.removeEventListener("abort", stop);
    unlisten();
  }
}

function remedyFor(loss: unknown): string {
  if (loss instanceof MaxAgeReached) return "If it needs longer, raise --max-age, and run it again";
  if (loss instanceof MarkerDeleted) {
    return "If it overwrites or syncs its output, have it write to $TABLEKEEPER_SCRATCH_DATA, and run it again";
  }
  return "Run it again";
}

function passOn(signal: NodeJS.Signals, tree: ProcessTree, session: ScratchSession): void {
  if (signal === "SIGTSTP") {
    // Nothing renews the lease while this process is suspended, so the command must not go on either.
    tree.signalAll("SIGSTOP");
    process.kill(process.pid, "SIGSTOP");
  } else if (signal === "SIGCONT") tree.signalAll(whyLost(session) ? "SIGKILL" : signal);
  else tree.signalLeader(signal);
}

function whyLost(session: ScratchSession): string | undefined {
  try {
    session.check();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
