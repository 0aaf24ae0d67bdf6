/** The page that lists every command with its options. The texts are those of `--help`. */
import type { Command, Option } from "commander";
import { programOn } from "../../functions/cli/program.js";
import { Terminal } from "../../functions/cli/terminal.js";
import { addStack } from "../command/stack.js";
import { code, page, plain, table } from "./markdown.js";

const leavesOf = (command: Command): Command[] =>
  command.commands.length === 0 ? [command] : command.commands.flatMap(leavesOf);

const fullName = (command: Command): string =>
  command.parent?.parent ? `${command.parent.name()} ${command.name()}` : command.name();

const rowOf = ({ flags, description }: Option): string[] => [code([flags]), plain(description)];

export function optionsPage(): string {
  const program = programOn(new Terminal(process, {}), [(parent, terminal) => addStack(parent, terminal, "")]);
  const commands = leavesOf(program);
  const isCommon = (option: Option): boolean =>
    ["--stage", "--state", "--profile", "--region"].includes(`${option.long}`);
  const common = (commands[0]?.options ?? []).filter(isCommon);
  // `stack` and `scratch run` give some of these flags another meaning, and those must still be listed.
  const isListedAbove = (option: Option): boolean =>
    common.some(({ description }) => description === option.description);

  const sections = commands.flatMap((command) => {
    const rows = [
      ...command.registeredArguments.map((argument) => [code([argument.name()]), plain(argument.description)]),
      ...command.options.filter((option) => !option.hidden && !isListedAbove(option)).map(rowOf),
    ];
    return [
      `## ${fullName(command)}`,
      `\`tablekeeper ${fullName(command)} ${command.usage()}\``,
      plain(command.description()),
      table(["Argument or option", "Meaning"], rows),
    ];
  });
  return page("Commands and options", "the commands' help texts", [
    "Options go after the command, and `--help` on a command adds examples. [Command line](cli.md) explains settings, output and exit codes.",
    "These options say where a command works. Every command takes them, except that `stack` has its own, and `scratch run` takes no `--state`.",
    table(["Option", "Meaning"], common.map(rowOf)),
    ...sections,
  ]);
}
