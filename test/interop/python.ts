import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { ROOT } from "../../infra/bundle.js";
import { install } from "./servers.js";

export const PYTHON_SOURCE = join(ROOT, "infra/python");

export const PYTHONS = {
  "Python 3.9 with an old boto3": "python-old",
  "Python 3.13 with a current boto3": "python-new",
};

/** An old boto3 does not read AWS_ENDPOINT_URL, so the client is given its endpoint. */
const PRELUDE = `
import json, os, sys
import boto3
from tablekeeper_scratch import *
s3 = boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"], region_name=os.environ["AWS_REGION"])
`;

/** Runs a script in a process of its own, with `s3` and the library at hand. Gives its first line of output. */
export async function startPython(python, env, script) {
  const child = spawn(join(await install(python), "bin/python"), ["-Bsu", "-c", PRELUDE + script], {
    // HOME leads away from the caller's AWS settings.
    env: { ...env, HOME: PYTHON_SOURCE, PYTHONPATH: PYTHON_SOURCE, LANG: "C.UTF-8" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  for await (const line of createInterface({ input: child.stdout })) return { child, exited, line };
  throw new Error(`Python ended with ${await exited} before it said anything.`);
}
