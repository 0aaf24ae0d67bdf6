import { Command, CommanderError } from "commander";
import { InputError, messageOf, stackOf } from "../core/errors.js";
import { addAdopt } from "./audit/adopt.js";
import { addAudit } from "./audit/audit.js";
import { addDiscover } from "./discover.js";
import { addDoctor } from "./doctor.js";
import { addErase } from "./erase.js";
import { addExpire } from "./expire.js";
import { addExplain } from "./explain.js";
import { addHistory } from "./history.js";
import { addHold, addPause } from "./hold.js";
import { withExamples } from "./options.js";
import { addPolicy } from "./policy/policy.js";
import { addRelease, addResume } from "./release.js";
import { addRepair } from "./repair.js";
import { addRestore } from "./restore.js";
import { addScratchClean } from "./scratch-clean.js";
import { addScratchRun } from "./scratch-run.js";
import { addStatus } from "./status.js";
import { EXIT, type Terminal } from "./terminal.js";
import { addVerify } from "./verify.js";

/** The package's version, which the build fills in. */
declare const PACKAGE_VERSION: string | undefined;

const ABOUT =
  "\nA command uses the settings of the deployment that --stage or --state points at. This shell's TABLEKEEPER_… " +
  "variables override them.\nExit codes: 0 done, 1 failed or refused, 2 misuse, 130 interrupted.";

export type AddCommand = (program: Command, terminal: Terminal) => void;

export function programOn(terminal: Terminal, more: AddCommand[]): Command {
  const linesOf = (text: string): string[] => text.replace(/\n$/, "").split("\n");
  const program = new Command("tablekeeper")
    .description("Partition discovery, retention and scratch cleanup for S3 and Glue.")
    .version(typeof PACKAGE_VERSION === "string" ? PACKAGE_VERSION : "unbuilt", "-V, --version", "Show the version.")
    .helpOption("-h, --help", "Show this help.")
    .helpCommand("help [command]", "Show the help for a command.")
    .exitOverride()
    .enablePositionalOptions()
    .configureOutput({
      writeOut: (text) => terminal.print(linesOf(text)),
      writeErr: (text) => terminal.tell(linesOf(text)),
    })
    .showHelpAfterError("Add --help for the options and examples.");
  for (const add of [
    addAudit,
    addAdopt,
    addPolicy,
    addRepair,
    addDiscover,
    addExpire,
    addErase,
    addRestore,
    addHold,
    addRelease,
    addPause,
    addResume,
  ])
    add(program, terminal);
  const scratch = program.command("scratch").description("Run a command in a scratch session, or clear dead sessions.");
  for (const add of [addScratchClean, addScratchRun]) add(scratch, terminal);
  for (const add of [addStatus, addDoctor, addExplain, addHistory, addVerify, ...more]) add(program, terminal);
  withExamples(scratch, "scratch clean --dry-run", "scratch run --root s3://lake/tmp/ -- ./nightly-load.sh");
  withExamples(program, "discover sales.orders --dry-run", "doctor sales.orders", "status --failing");
  // This is set last, so that only the top level gets this hint. Each command copied the earlier hint when it was
  // added.
  program.showHelpAfterError("Options go after the command. Add --help for the commands.");
  return program.addHelpText("after", ABOUT);
}

/** Someone who types `plan` means `policy plan`, and Commander would suggest a command with a similar spelling. */
function refuseWithoutGroup({ commands }: Command, typed: string | undefined): void {
  const isTyped = (command: Command): boolean => command.name() === typed;
  const group = commands.some(isTyped) ? undefined : commands.find((it) => it.commands.some(isTyped));
  if (group) throw new InputError(`There is no command ${typed}. Did you mean: tablekeeper ${group.name()} ${typed}`);
}

/** Returns the exit code. `more` adds the commands that live outside functions/. */
export async function runProgram(args: string[], terminal: Terminal, more: AddCommand[] = []): Promise<number> {
  try {
    const program = programOn(terminal, more);
    refuseWithoutGroup(program, args[0]);
    await program.parseAsync(args, { from: "user" });
    return terminal.exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.misuse;
    terminal.tell([`error: ${messageOf(error)}`, ...(stackOf(error).stack?.split("\n") ?? [])]);
    return error instanceof InputError ? EXIT.misuse : EXIT.failed;
  }
}
