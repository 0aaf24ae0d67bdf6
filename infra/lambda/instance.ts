/** Runs a built function on this machine as Lambda would, for the demo, the tests and the benchmarks. */

import { type ChildProcess, fork } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Report } from "../../functions/core/report.js";

export interface Invocation {
  /** Absent if the invocation failed before it had a report. */
  report?: Report;
  error?: string;
  ms: number;
  /** The processor time that the process has used since it started. */
  cpuMs: number;
  /** The most memory that the process has held since it started. */
  peakBytes: number;
}

export interface InstanceOptions {
  /** The whole environment: nothing is inherited, so no real credentials reach the function. */
  env: Record<string, string>;
  node?: string;
  nodeOptions?: string[];
  /** Receives the log. If this is absent, the log is discarded. */
  onLog?(line: string): void;
}

const LAMBDA_LONGEST_MS = 900_000;

/** One warm instance of a built function, in a process of its own. Like Lambda's, it takes one invocation at a time. */
export class Instance {
  private errors = "";
  private readonly closed: Promise<unknown>;

  private constructor(private readonly child: ChildProcess) {
    this.closed = new Promise((resolve) => child.once("close", resolve));
    child.stderr?.on("data", (text) => {
      this.errors = `${this.errors}${text}`.slice(-4000);
    });
  }

  static async start(bundle: string, { env, node, nodeOptions = [], onLog }: InstanceOptions): Promise<Instance> {
    const child = fork(fileURLToPath(new URL("bootstrap.mjs", import.meta.url)), [bundle], {
      env: { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true", ...env },
      execPath: node,
      execArgv: nodeOptions,
      stdio: ["ignore", onLog ? "pipe" : "ignore", "pipe", "ipc"],
    });
    for (const input of [child.stdout, child.stderr]) {
      if (input && onLog) createInterface({ input }).on("line", onLog);
    }
    const instance = new Instance(child);
    await instance.reply();
    return instance;
  }

  invoke(event: unknown = {}, timeoutMs = LAMBDA_LONGEST_MS): Promise<Invocation> {
    this.child.send({ event, timeoutMs });
    return this.reply();
  }

  /** The report of an invocation that must succeed. */
  async run(event: unknown = {}, timeoutMs?: number): Promise<Report> {
    const { report, error } = await this.invoke(event, timeoutMs);
    if (error !== undefined || !report) throw new Error(error);
    return report;
  }

  /** Resolves once the whole log has been delivered. */
  async stop(): Promise<void> {
    if (this.child.connected) this.child.send({ stop: true });
    await this.closed;
  }

  private reply<Message>(): Promise<Message> {
    return new Promise((resolve, reject) => {
      const died = (): void => reject(new Error(`The function's process ended. Its last output:\n${this.errors}`));
      this.child.once("close", died).once("message", (message) => {
        this.child.off("close", died);
        resolve(message as Message);
      });
    });
  }
}
