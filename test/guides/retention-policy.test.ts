import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { useGuides } from "../support/guide.js";
import { DAY, openLake } from "../support/lake.js";

const follow = useGuides();
const PAGE = "docs/guides/retention-policy.md";
const text = readFileSync(new URL(`../../${PAGE}`, import.meta.url), "utf8");
const [file, change, workflow] = [...text.matchAll(/^```yaml\n([\s\S]*?)^```$/gm)].map(([, block]) => block);

test("the guide leads from table properties to a policy that survives their loss", async () => {
  const lake = await openLake({ PURGE_LOCATIONS: "s3://lake/pii/" });
  const { sandbox } = lake;
  sandbox.s3.createBucket("lake");
  const own = (period) => ({
    "partition.retention.period": period,
    "tablekeeper.retention.timestamp": "${dt}",
    "external.table.purge": "true",
  });
  const create = (fullName, properties, daysAgo, key = "dt") => {
    const [database, name] = fullName.split(".");
    const location = `s3://lake/${database}/${name}`;
    const table = lake.table({ database, name, keys: [key], location, properties });
    for (const ago of daysAgo) {
      const lastModified = sandbox.now() - ago * DAY;
      const value = key === "dt" ? new Date(lastModified).toISOString().slice(0, 10) : "no";
      sandbox.s3.put("lake", `${database}/${name}/${key}=${value}/part-0`, "x", { lastModified });
      table.add(value, `${key}=${value}`);
    }
    return table;
  };
  const notOptedIn = { "discover.partitions": undefined };
  const users = create("pii.users", own("30d"), [1, 2, 3]);
  const consents = create("pii.consents", own("365d"), [1, 100]);
  create("pii.countries", notOptedIn, [1], "code");
  const clicks = create("raw.clicks", notOptedIn, [1, ...Array.from({ length: 12 }, (_, at) => 100 + at)]);
  const legal = create("raw.legal_export", notOptedIn, [1, 900]);
  await lake.discover();
  await lake.expire();

  const steps = {
    "you save that file": (home) => writeFileSync(join(home, "retention.yaml"), file),
    "you make that change": (home) =>
      writeFileSync(join(home, "retention.yaml"), file.replace("  - name: personal data\n    tables: pii.*\n", change)),
    "properties are wiped and a table is added"() {
      for (const wiped of ["users", "consents"]) {
        const { Table } = sandbox.call("GetTable", { DatabaseName: "pii", Name: wiped });
        const { Name, TableType, PartitionKeys, StorageDescriptor } = Table;
        const TableInput = { Name, TableType, PartitionKeys, StorageDescriptor };
        sandbox.call("UpdateTable", { DatabaseName: "pii", TableInput });
      }
      create("pii.signups", notOptedIn, []).put("dt=2026-11-30/part-0");
    },
  };
  const env = { ...lake.server.env, ...lake.host().env };
  const { transcript, home } = await follow(PAGE, { env, steps });
  expect(transcript.filter(({ code }) => code !== 0)).toEqual([]);
  expect([users, consents, clicks, legal].map((table) => table.values().length)).toEqual([3, 2, 1, 2]);

  // The workflow's commands run too, with the shell's settings in place of a deployment's.
  writeFileSync(join(home, "retention.yaml"), file.replace("90d", "120d"));
  const scripts = parse(workflow).jobs.retention.steps.map(({ run = "" }) => run);
  const commands = scripts.join("\n").match(/(?<=^npx --no tablekeeper ).*/gm);
  const printed = [];
  for (const command of commands) {
    const script = `"${process.execPath}" "${follow.cli}" ${command.replace(" --stage prod", "")}`;
    printed.push((await promisify(execFile)("/bin/bash", ["-c", script], { cwd: home, env })).stdout);
  }
  expect(readFileSync(join(home, "plan.md"), "utf8")).toMatch(/^## Retention policy plan\n.*keep 120d/s);
  expect(printed).toEqual(["", expect.stringContaining("This is version 2.")]);
});
