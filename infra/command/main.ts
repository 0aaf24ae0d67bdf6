#!/usr/bin/env node
// The entry point of the `tablekeeper` command. It lives in infra/ because the `stack` command needs infra/stack, which
// nothing in functions/ may import.
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { type AddCommand, runProgram } from "../../functions/cli/program.js";
import { Terminal } from "../../functions/cli/terminal.js";
import { addStack } from "./stack.js";

// On a large machine, Node would let 100 MB of garbage pile up while a long history is read. The flag prevents that,
// but slows the process, so only `history` sets it.
if (process.argv[2] === "history") setFlagsFromString("--optimize-for-size");

const env = { ...process.env };
// The SDK is bundled, so a user can do nothing about its notice on Node's version.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
// The SDK takes an empty region for a region, and then looks no further.
if (process.env.AWS_REGION === "") delete process.env.AWS_REGION;
// A reader that leaves early, such as `head`, must not kill a run that holds leases.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const stack: AddCommand = (program, terminal) =>
  addStack(program, terminal, fileURLToPath(new URL(".", import.meta.url)));
process.exitCode = await runProgram(process.argv.slice(2), new Terminal(process, env), [stack]);
