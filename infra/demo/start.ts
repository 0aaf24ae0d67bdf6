/**
 * `npm start` builds the functions and plays the demo against the sandbox, which is S3 and Glue in memory. With
 * `--serve`, it keeps the sandbox up for the user's own commands.
 */

import { execFile } from "node:child_process";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { program } from "commander";
import { InputError } from "../../functions/core/errors.js";
import { readWholeNumber } from "../../functions/core/typed-text.js";
import { bundle, ROOT } from "../bundle.js";
import { Instance } from "../lambda/instance.js";
import { Sandbox } from "../sandbox/sandbox.js";
import { serve } from "../sandbox/server.js";
import { copyToBucket } from "./folder-bucket.js";
import { createInheritedTables } from "./inherited-tables.js";
import { BUCKET, createSampleLake, SETTINGS, TABLE } from "./sample-lake.js";
import { SCENES, type Stage } from "./scenes.js";

const FOLDER_BUCKET = "local";

async function playScenes(sandbox: Sandbox, env: Record<string, string>): Promise<void> {
  console.log("The built functions, against S3 and Glue in memory. Nothing here reaches AWS.");
  const invoke: Stage["invoke"] = async (name, event) => {
    const instance = await Instance.start(join(ROOT, "dist", `${name}.mjs`), { env });
    return instance.run(event).finally(() => instance.stop());
  };
  const command: Stage["command"] = async (...args) =>
    (await promisify(execFile)(process.execPath, [join(ROOT, "dist/cli.mjs"), ...args], { env, cwd: ROOT })).stdout;
  for (const scene of SCENES) await scene({ sandbox, env, invoke, command });
  console.log("\nTo try it yourself: npm start -- --serve");
}

function explainServing(env: Record<string, string>): void {
  console.log(`s3://${BUCKET}/ holds ${TABLE} and other sample tables. In another shell:\n`);
  console.log("unset AWS_PROFILE AWS_SESSION_TOKEN");
  for (const [name, value] of Object.entries(env)) console.log(`export ${name}=${value}`);
  console.log("node dist/cli.mjs audit");
  console.log(`node dist/cli.mjs discover ${TABLE} --dry-run\n\nCtrl-C stops the sandbox, and it forgets everything.`);
}

async function start(options: { serve?: string | true; port: string }): Promise<void> {
  const sandbox = new Sandbox();
  sandbox.keepRequests = false;
  createSampleLake(sandbox);
  createInheritedTables(sandbox);
  if (typeof options.serve === "string") {
    // npm runs scripts in the project's root, and says here where it was called.
    const folder = resolve(process.env.INIT_CWD ?? "", options.serve);
    console.log(
      `s3://${FOLDER_BUCKET}/ holds a copy of ${folder}: ${copyToBucket(sandbox, folder, FOLDER_BUCKET)} objects.`,
    );
  }
  const port = readWholeNumber(options.port, 0, 65_535);
  await bundle();
  const server = await serve(sandbox, { port }).catch((error: Error) => {
    throw new InputError(`Port ${port} cannot be used (${error.message}). Give another, or leave --port out.`);
  });
  const env = { ...server.env, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true", ...SETTINGS };
  if (options.serve) explainServing(env);
  else await playScenes(sandbox, env).finally(server.close);
}

// A reader that leaves early, such as `head`, is no failure. The demo goes on, so that it stops what it has started.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

await program
  .name("npm start --")
  .description("Builds the functions, and shows them at work on a sample lake in memory.")
  .option("--serve [DIR]", `keep the sandbox up instead, with a copy of DIR as the bucket "${FOLDER_BUCKET}"`)
  .option("--port <number>", "the loopback port; 0 picks a free one", "0")
  .action(start)
  .parseAsync()
  .catch((error) => {
    if (!(error instanceof InputError)) throw error;
    program.error(error.message);
  });
