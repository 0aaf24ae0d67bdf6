import type { Aws } from "../../../aws/aws.js";
import { listObjects, type StoredObject } from "../../../aws/listing.js";
import { putObject } from "../../../aws/objects.js";
import type { Prefix } from "../../../core/prefix.js";
import { worded } from "../../../core/reason.js";
import type { CheckResult, Verdict } from "../finding.js";

/**
 * A trial has its messages inline, and not in a `reasons.ts`. `probe.ts` replaces the code `probe` with the trial's own
 * code.
 */
const saying =
  (grade: Verdict) =>
  (words: string): CheckResult => ({ grade, reason: worded("probe", words) });

export const [ok, untried, warn, fail] = [saying("ok"), saying("untried"), saying("warn"), saying("fail")];

/** One behaviour of S3, tried in an empty folder of its own. */
export interface Trial {
  /** The finding's subject, and the folder's name. */
  name: string;
  run(folder: Folder): Promise<CheckResult>;
  /** The finding if the store refuses one of the trial's requests outright. */
  refused(message: string): CheckResult;
}

/** The folder in which one trial writes. Its methods take names that are relative to the folder. */
export class Folder {
  constructor(
    readonly aws: Aws,
    readonly prefix: Prefix,
    /** Every key that `put` has tried, in any folder of this probe. */
    readonly written: Set<string>,
  ) {}

  /** Writes a body unlike any other, and returns its ETag. */
  put(name: string): Promise<string> {
    this.written.add(this.prefix.object(name).key);
    return putObject(this.aws, this.prefix.object(name), JSON.stringify(this.aws.clock.uuid()));
  }

  async putAll(names: string[]): Promise<void> {
    for (const name of names) await this.put(name);
  }

  async objects(): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    for await (const page of listObjects(this.aws, this.prefix)) objects.push(...page);
    return objects;
  }

  async names(): Promise<string[]> {
    return (await this.objects()).map(({ key }) => this.nameOf(key));
  }

  nameOf(key: string): string {
    return key.slice(this.prefix.key.length);
  }
}

interface StoreRule {
  name: string;
  /** What S3 does. */
  expected: string;
  /** What follows in a store that behaves differently, and what to do about it. */
  otherwise: string;
  /** Whether data could then be lost. If not, work only fails or is slower. */
  guardsData?: boolean;
  /** Says how the store differs, if it does. */
  differs(folder: Folder): Promise<string | undefined>;
}

/** Makes the trial of a behaviour that AWS documents. A store that refuses one of the requests counts as differing. */
export function rule({ name, expected, otherwise, guardsData, differs }: StoreRule): Trial {
  const refused = (how: string): CheckResult =>
    (guardsData ? fail : warn)(`This store differs from S3: ${how} ${otherwise}`);
  const run = async (folder: Folder): Promise<CheckResult> => {
    const how = await differs(folder);
    return how ? refused(how) : ok(expected);
  };
  return { name, run, refused };
}

export function difference(what: string, seen: string[], wanted: string[]): string | undefined {
  const [a, b] = [JSON.stringify(seen), JSON.stringify(wanted)];
  return a === b ? undefined : `${what} ${a}, not ${b}.`;
}
