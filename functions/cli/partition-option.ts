import { InvalidArgumentError, Option } from "commander";
import { readPayload } from "../runtime/payload.js";
import type { PartitionFilter } from "../table/partition-filter.js";

/** Values by key, or the JSON of a payload's `partition`. */
type Typed = Record<string, string> | string;

/**
 * Signs of a typing mistake. Each could be a real value, but if it is not, the run would match nothing and still
 * succeed.
 */
const DOUBTFUL: [RegExp, string][] = [
  [/[/,;&\s]\w+\s*=/, "The value seems to contain a second key. Repeat --partition for each key"],
  [/^['"‘“]|['"’”]$/, "The value is in quotes. Leave them out"],
  [/^\s|[\s/]$/, "The value has a blank or a slash at one end. Leave that out"],
  [/%[0-9A-F]{2}/, "The value seems to be escaped, as in a folder's name. Give the value as the catalog has it"],
];

export function partitionOption(help = "Take only the matching partitions. Repeat the option for more keys."): Option {
  return new Option("--partition <key=value>", help).argParser(addPartitionKey);
}

/** For a command that has no payload to read the option from. */
export function readPartitionOption(partition: Typed | undefined): PartitionFilter | undefined {
  return partition === undefined ? undefined : readPayload({ partition }, ["partition"]).partition;
}

/** The `--partition` arguments for these values. If a value looks like a typing mistake, JSON gets it accepted. */
export function partitionArguments(partition: Record<string, string>): string[] {
  const pairs = Object.entries(partition);
  if (pairs.some(([, value]) => whyDoubtful(value))) return ["--partition", JSON.stringify(partition)];
  return pairs.flatMap(([key, value]) => ["--partition", `${key}=${value}`]);
}

function whyDoubtful(value: string): string | undefined {
  return DOUBTFUL.find(([sign]) => sign.test(value))?.[1];
}

function addPartitionKey(text: string, previous: Typed | undefined): Typed {
  const isJson = text.trimStart().startsWith("{");
  if (isJson && previous === undefined) return text;
  if (isJson || typeof previous === "string") throw new InvalidArgumentError("Give JSON once, with every key in it.");
  // A script saved on Windows leaves its line end on the last word.
  const [, key, value] = /^([^=]+)=(.+)$/s.exec(text.replace(/\r?\n?$/, "")) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError("Write it as key=value.");
  const doubt = whyDoubtful(value);
  if (doubt)
    throw new InvalidArgumentError(`${doubt}. If the value is right, write it as ${JSON.stringify({ [key]: value })}.`);
  if (previous && Object.hasOwn(previous, key))
    throw new InvalidArgumentError(`${key} is given twice. Give each key one value.`);
  return { ...previous, [key]: value };
}
