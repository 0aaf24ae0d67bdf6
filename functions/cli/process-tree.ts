import { type ChildProcess, spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { sleep, systemClock } from "../core/clock.js";
import { once } from "../core/concurrency.js";
import { SECOND } from "../core/duration.js";

/**
 * A shell script that kills the process group `$1` when the script's input ends, with SIGKILL after `$2` seconds. Its
 * input is a pipe from this process, so the input ends however this process dies.
 */
const WATCHDOG = 'read _; kill -s TERM -- "-$1" || exit; sleep "$2"; kill -s KILL -- "-$1"';
const POLL_MS = 50;

/**
 * The command that `scratch run` starts (the `leader` of a Unix session), and its descendants. They do not outlive this
 * process unless `disown` is called.
 */
export class ProcessTree {
  private readonly groups: Set<number>;
  private readonly watchdog: ChildProcess;

  constructor(
    private readonly leader: number,
    private readonly graceMs: number,
  ) {
    this.groups = new Set([leader]);
    const args = ["-c", WATCHDOG, "tablekeeper-watchdog", String(leader), String(Math.floor(graceMs / SECOND))];
    this.watchdog = spawn("/bin/sh", args, { stdio: ["pipe", "ignore", "ignore"], detached: true });
    // In an image without a shell, there is no watchdog.
    this.watchdog.on("error", () => {});
  }

  /** Sends a signal to the leader's group, as a terminal would. */
  signalLeader(signal: NodeJS.Signals): void {
    signalGroup(this.leader, signal);
  }

  signalAll(signal: NodeJS.Signals): void {
    this.survey();
    for (const group of this.groups) signalGroup(group, signal);
  }

  /** SIGTERM, then SIGKILL for whatever is left after the grace. */
  readonly stop = once(async (): Promise<void> => {
    const until = systemClock.monotonic() + this.graceMs;
    this.signalAll("SIGTERM");
    while (systemClock.monotonic() + POLL_MS < until && this.survey()) await sleep(systemClock, POLL_MS);
    this.signalAll("SIGKILL");
  });

  disown(): void {
    this.watchdog.kill("SIGKILL");
  }

  /** Finds descendants that have made groups of their own, as `timeout` and PySpark do. False once all have ended. */
  private survey(): boolean {
    const processes = listProcesses();
    if (processes.length === 0) return signalGroup(this.leader, 0);
    const members = new Set(
      processes.filter(({ group, session }) => session === this.leader || this.groups.has(group)),
    );
    for (const member of members) for (const other of processes) if (other.parent === member.id) members.add(other);
    this.groups.clear();
    for (const { group } of members) this.groups.add(group);
    return members.size > 0;
  }
}

/** Returns false if the group has ended. The signal 0 sends nothing, and only tests whether the group exists. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/** The living processes, on Linux. Elsewhere, none. */
function listProcesses(): { id: number; parent: number; group: number; session: number }[] {
  const ids = process.platform === "linux" ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
  return ids.flatMap((id) => {
    try {
      const stat = readFileSync(`/proc/${id}/stat`, "utf8");
      // The name before these fields is in brackets, and may hold anything.
      const [state, parent, group, session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      const found = { id: Number(id), parent: Number(parent), group: Number(group), session: Number(session) };
      return state === "Z" ? [] : [found];
    } catch {
      return [];
    }
  });
}
