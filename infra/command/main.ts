#!/usr/bin/env node
// The command's entry. It is here because `stack` needs infra/stack, which nothing in functions/ may import.
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { type AddCommand, runProgram } from "../../functions/cli/program.js";
import { Terminal } from "../../functions/cli/terminal.js";
import { addStack } from "./stack.js";

// On a large machine, Node would let 100 MB of garbage pile up beside a long history. The flag slows the whole process.
if (process.argv[2] === "history") setFlagsFromString("--optimize-for-size");

const env = { ...process.env };
// Nobody can act on the SDK's notice about Node's version: this copy of it is bundled.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
// The SDK takes an empty region for a region, and then looks no further.
if (process.env.AWS_REGION === "") delete process.env.AWS_REGION;
// A reader that leaves early, such as `head`, must not kill a run that holds leases.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const stack: AddCommand = (program, terminal) =>
  addStack(program, terminal, fileURLToPath(new URL(".", import.meta.url)));
process.exitCode = await runProgram(process.argv.slice(2), new Terminal(process, env), [stack]);
