import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "tablekeeper-audit-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Runs a line in a shell that has the built command and the sandbox's address and keys, but no region and no state location. */
export function runInShell(lake, cli, line) {
  const HOME = temporaryFolder();
  symlinkSync(cli, join(HOME, "tablekeeper"));
  const PATH = [HOME, dirname(process.execPath), process.env.PATH].join(delimiter);
  const { AWS_REGION: _region, ...sandbox } = lake.server.env;
  return promisify(execFile)("sh", ["-c", line], {
    env: { ...sandbox, AWS_EC2_METADATA_DISABLED: "true", HOME, PATH },
  });
}
