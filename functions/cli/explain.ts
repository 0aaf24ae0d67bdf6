import type { Command } from "commander";
import { describeBytes } from "../core/amounts.js";
import { InputError, quoted } from "../core/errors.js";
import { type Address, parseAddress } from "../core/prefix.js";
import { tidy } from "../core/typed-text.js";
import { type Explanation, explain } from "../reports/explain/explain.js";
import { type Host, startRun } from "../runtime/host.js";
import { inspect, readNames } from "./inspection.js";
import { single, withExamples, withLakeOptions } from "./options.js";
import { inWords } from "./report-text.js";
import { attributionLines } from "./scope-option.js";
import type { Terminal } from "./terminal.js";

export function addExplain(program: Command, terminal: Terminal): void {
  const command = program
    .command("explain")
    .description("Show which table and partition an object belongs to, and what happens to it next.")
    .argument("<location>", "An object or a folder, as s3://bucket/key.")
    .option("--table <name>", "Ask only this table, wherever its partitions are located.", single)
    .action(async (location, { table, ...options }) => {
      const [address, only] = [readAddress(location), readNames(table).table];
      const look = (host: Host): Promise<Explanation> =>
        explain(startRun("discover-partitions", host, true), address, {
          only,
          cleaner: startRun("clean-scratch", host, true),
        });
      await inspect(terminal, options, look, explanationLines);
    });
  withExamples(
    withLakeOptions(command),
    "explain s3://lake/orders/dt=2026-12-01/part-0.parquet",
    "explain s3://archive/2019/part-0.parquet --table sales.orders",
  );
}

function readAddress(typed: string): Address {
  const address = parseAddress(tidy(typed));
  if (address) return address;
  throw new InputError(`${quoted(typed)} is not an S3 location. Write it as s3://bucket/key: the console's "S3 URI".`);
}

function explanationLines({ location, found, bytes = 0, modified, tables, reason, warnings }: Explanation): string[] {
  const what = {
    object: `${describeBytes(bytes)}, modified ${modified}`,
    folder: "a folder",
    nothing: "no such object",
    unknown: "could not be looked up",
  };
  return [
    `${location} (${what[found]})`,
    ...tables.flatMap(({ table, standing, partition = {}, reason: why, ...attribution }) => {
      const values = Object.entries(partition).map(([key, value]) => `${key}=${value}`);
      return [
        [table, values.join(", "), inWords(standing)].filter(Boolean).join("  "),
        ...[why, ...attributionLines(attribution)].map((line) => `    ${line}`),
      ];
    }),
    ...(reason ? [reason] : []),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}
