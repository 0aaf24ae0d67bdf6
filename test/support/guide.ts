import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "../../infra/bundle.js";
import { useBuiltCommand } from "./built.js";

/** What differs from run to run: times, ages and ids. */
const MASKS = [
  /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/g,
  /\b\d+(?:ms|[smhd])(?: \d+[smh])? ago\b/g,
  /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g,
];

/** A step, or a console block's text. */
const PART = /^<!-- step: (.+?) -->$|^```console\n([\s\S]*?)^```$/gm;
/** A command with its continuation lines, and its output. */
const EXCHANGE = /^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)/gm;

/**
 * Builds the command once for a test file, with the functions' zip files if `zips` is set. Returns `follow`, which
 * types each `$ ` line of a page's ```console blocks into bash, and expects the output that the page shows.
 *
 * - Variables, the working directory and `$?` carry over from one command to the next.
 * - stdout and stderr are read together, and there is no terminal. A line of only `…` stands for any lines.
 * - A command prints each change as it happens, so the changes of tables that run side by side may be in any order.
 * - `<!-- step: NAME -->` between blocks calls `steps[NAME]`, for what happens elsewhere: a job writes, a week passes.
 * - Other kinds of block, such as ```sh, are not run.
 * - `follow.cli` is the path of the built command.
 * - `UPDATE_GUIDES=1` writes the real output into the page wherever it differs.
 */
export function useGuides({ zips = false } = {}) {
  const cli = useBuiltCommand({ zips });
  /** `env` is the shell's whole environment, and `programs` names more commands for its PATH. */
  async function follow(page, { env, steps = {}, masks = [], programs = {} }) {
    const path = resolve(ROOT, page);
    const text = readFileSync(path, "utf8");
    const shell = openShell(env, { tablekeeper: cli, ...programs });
    const transcript = [];
    let [real, from] = ["", 0];
    for (const { 1: step, 2: block, index } of text.matchAll(PART)) {
      if (step) {
        expect(Object.keys(steps), `the steps given for ${page}`).toContain(step);
        await steps[step](shell.home);
      }
      for (const exchange of block?.matchAll(EXCHANGE) ?? []) {
        const [whole, command, shown] = exchange;
        const { code, output } = await shell.type(command);
        transcript.push({ command, code, output });
        if (agree(shown, output, [...MASKS, ...masks])) continue;
        const end = index + "```console\n".length + exchange.index + whole.length;
        real += text.slice(from, end - shown.length) + output;
        from = end;
      }
    }
    real += text.slice(from);
    expect(transcript, `the commands of ${page}`).not.toEqual([]);
    if (process.env.UPDATE_GUIDES) writeFileSync(path, real);
    else expect(real, `${page}, as its commands answer now`).toBe(text);
    return { transcript, home: shell.home };
  }
  return Object.assign(follow, { cli });
}

/** Consecutive lines that each tell of a change, such as `+ added  sales.orders …`. */
const CHANGES = /(?:^[-+~] [a-z].*\n)+/gm;

/** Runs of blanks count as one, since a masked cell can change the width of its column. */
function agree(shown, output, masks) {
  const masked = (text) => masks.reduce((rest, mask) => rest.replace(mask, "\0"), text).replace(/(?<=\S) +/g, " ");
  const sorted = (text) => masked(text).replace(CHANGES, (lines) => lines.split(/^/m).sort().join(""));
  return fits(masked(shown), masked(output)) || fits(sorted(shown), sorted(output));
}

function fits(shown, output) {
  const pieces = shown.split(/^…\n/m).map((piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`^${pieces.join("(?:.*\\n)*")}$`).test(output);
}

function openShell(env, programs) {
  const folder = mkdtempSync(join(tmpdir(), "tablekeeper-guide-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const [home, bin, saved] = ["home", "bin", "saved"].map((name) => join(folder, name));
  for (const each of [home, bin]) mkdirSync(each);
  for (const [name, target] of Object.entries(programs)) symlinkSync(target, join(bin, name));
  writeFileSync(saved, "");
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  // A client that the caller's `env` does not point anywhere reaches the closed port of vitest.config.ts.
  const { AWS_ENDPOINT_URL, AWS_EC2_METADATA_DISABLED } = process.env;
  const all = { PATH, HOME: home, LANG: "C.UTF-8", AWS_ENDPOINT_URL, AWS_EC2_METADATA_DISABLED, ...env };
  let code = 0;
  async function type(command) {
    const save = `trap '{ export -p; printf "cd %q\\n" "$PWD"; } > "${saved}"' EXIT`;
    const script = `exec 2>&1; . "${saved}"; set -a; ${save}; (exit ${code})\n${command}`;
    const child = spawn("bash", ["-c", script], { cwd: home, env: all, stdio: ["ignore", "pipe", "inherit"] });
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    [code] = await once(child, "close");
    return { code, output: output.replace(/(?<=[^\n])$/, "\n") };
  }
  return { home, type };
}
