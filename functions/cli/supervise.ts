/** Runs the command of `scratch run`, passes signals on to it, and stops it if the session's lease is lost. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Environment } from "../aws/client-config.js";
import { messageOf, quoted } from "../core/errors.js";
import { MarkerDeleted, MaxAgeReached } from "../lease/lease.js";
import type { ScratchSession } from "../session/scratch-session.js";
import { ENDING } from "./interrupt.js";
import { ProcessTree } from "./process-tree.js";
import { exitCodeOf, type Terminal } from "./terminal.js";

export interface Child {
  words: string[];
  env: Environment;
  /** The time between SIGTERM and SIGKILL. */
  graceMs: number;
}

/** 75 is `EX_TEMPFAIL` of sysexits.h. 126 and 127 are the codes that a shell uses. */
const EXIT = { leaseLost: 75, cannotRun: 126, notFound: 127 };
const PASSED_ON: NodeJS.Signals[] = [...ENDING, "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGTSTP", "SIGCONT"];

/** Runs a command for no longer than the session's lease holds, and returns the code to exit with. */
export async function supervise(terminal: Terminal, child: Child, session: ScratchSession): Promise<number> {
  const [program = "", ...args] = child.words;
  let tree: ProcessTree | undefined;
  let wasToldToEnd = false;
  const stop = (): void => void tree?.stop();
  // Listen before the command starts, since it can already be running and be signalled before `spawn` has returned.
  const unlisten = terminal.onSignals(PASSED_ON, (signal) => {
    wasToldToEnd ||= ENDING.includes(signal);
    if (tree) passOn(signal, tree, session);
  });
  session.signal.addEventListener("abort", stop);
  try {
    // A detached command leads its own process group, so a signal reaches each of its descendants exactly once.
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
  if (loss instanceof MaxAgeReached) return "If the command needs longer, raise --max-age, and run it again";
  if (loss instanceof MarkerDeleted) {
    return "If the command overwrites or syncs its output, have it write to $TABLEKEEPER_SCRATCH_DATA, and run it again";
  }
  return "Run the command again";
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
