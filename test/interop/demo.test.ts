import { execFile, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../infra/bundle.js";
import { connect } from "../sandbox/clients.js";

const run = (program, args, options = {}) => promisify(execFile)(program, args, { cwd: ROOT, ...options });

test("npm start opens with an audit, leaves its page, and plays every scene briefly", async () => {
  const page = join(ROOT, "dist/audit.html");
  rmSync(page, { force: true });
  const { stdout } = await run("npm", ["start", "--silent"]);
  expect(readFileSync(page, "utf8")).toContain("logs.clicks");
  expect(stdout.split("\n").length).toBeLessThan(75);
  for (const line of [
    /\n1\. A first look.*logs.clicks +Queries miss 12 folders.*in no table +s3:..lake.exports.\n/s,
    /catalog after +\[2026-12-01 Oslo\] \[2026-12-02 Biel\/Bienne\] \[2026-12-02 Oslo\]\n/,
    /register-objects +added \[2026-12-03 Lima\]/,
    /scratch after +tmp\/killed\/: 0 objects, tmp\/living\/: 2 objects/,
    /expired 4.*restored 4.*purged 0; 5 of 5 files/s,
    /purged 2, held 2; 3 files of Oslo are there\n +history.* expired .*Case 4711.* held .* purged .*city=Lima/s,
    /policy plan .*logs.clicks \(rule logs\).* \d+ of \d+ partitions would expire/s,
  ]) {
    expect(stdout).toMatch(line);
  }
});

test("npm start ends quietly when its reader leaves early", async () => {
  const { stderr } = await run("bash", ["-o", "pipefail", "-c", "npm start --silent | head -1"]);
  expect(stderr).toBe("");
});

test("--serve keeps a folder up as a bucket, and the settings and the command that it prints work", async () => {
  const folder = mkdtempSync(join(tmpdir(), "tablekeeper-folder-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const day of ["dt=1", "dt=2"]) mkdirSync(join(folder, "t", day), { recursive: true });
  writeFileSync(join(folder, "t/dt=1/f"), "rows");
  const child = spawn(process.execPath, ["--import", "tsx", "infra/demo/start.ts", "--serve", folder], { cwd: ROOT });
  onTestFinished(() => child.kill());
  const env = {};
  let command = [];
  for await (const line of createInterface({ input: child.stdout })) {
    const [, name, value] = /^export (\w+)=(.*)/.exec(line) ?? [];
    if (name) env[name] = value;
    if (line.startsWith("node ")) command = line.split(" ").slice(1);
    if (line.startsWith("Ctrl-C")) break;
  }
  const { Contents } = await connect(env).s3.listObjectsV2({ Bucket: "local" });
  expect(Contents.map(({ Key, Size }) => [Key, Size])).toEqual([
    ["t/dt=1/f", 4],
    ["t/dt=2/", 0],
  ]);
  expect((await run(process.execPath, command, { env })).stdout).toContain("Biel");
});

test("--serve refuses a folder that is not there", async () => {
  await expect(run("npm", ["start", "--", "--serve", "no-such-folder"])).rejects.toThrow(
    /no-such-folder is not a folder/,
  );
});
