import { listPages, type StoredObject } from "../../../aws/listing.js";
import { addObject } from "../../../core/amounts.js";
import { type Address, type Prefix, uriOf } from "../../../core/prefix.js";
import type { Reason } from "../../../core/reason.js";
import type { Size } from "../../../core/report.js";
import type { Held } from "../../../holds/holds.js";
import type { HoldSubject } from "../../../holds/matching.js";
import type { Registered } from "../../../partitions/registered.js";
import type { Run } from "../../../runner/run.js";
import type { Layout } from "../../../table/layout.js";
import type { Table, TableName } from "../../../table/table.js";
import type { Aged, ExpiryRule } from "../../retention/expiry.js";
import type { Ledger } from "./ledger.js";

/** What the catalog says of a table, and what counts as old in it. */
export interface Standard {
  table: Table;
  layout: Layout;
  registered: Registered;
  rule: ExpiryRule;
  /** Whether age comes from a partition's values. If not, the objects' own times stand in for its creation. */
  isDated: boolean;
  /** What belongs to no partition is old if it was written before this. */
  cutoff: number;
  /** Why no run would expire this partition, old as it is. */
  obstacleTo(partition: Aged): Reason | undefined;
}

/** The old data in a folder. */
export interface OldData extends Size {
  /** The folder, or its first old object if it also holds what must stay. Someone may delete what a finding names. */
  location: string;
}

/** The codes of "everything is held, since the holds cannot be read", which excuses nothing. */
const DOUBTS = ["holdsUnknown", "holdUnreadable"];

/** What the checks of one table share. */
export class Inspection {
  /** Directories that a check has answered for, beside the registered ones inside the table's root. */
  private readonly claimed = new Set<string>();

  constructor(
    readonly run: Run,
    readonly name: TableName,
    readonly ledger: Ledger,
    private readonly holds: (subject: HoldSubject) => Held,
    /** Absent if the catalog no longer has the table. */
    readonly standard?: Standard,
  ) {}

  heldOn(location: string, values?: string[]): Held {
    return this.holds({ table: this.standard?.table ?? { ...this.name, keys: [] }, values, location });
  }

  /** Enters something that is past the period and still there: as held if it is, else as overdue. */
  enter(reason: Reason, { location, values }: { location: string; values?: string[] }, size?: Size): void {
    const hold = this.heldOn(location, values).reason;
    if (hold && !DOUBTS.includes(hold.code)) this.ledger.add("excused", hold, location, size);
    else this.ledger.add("overdue", reason, location, size);
  }

  /** False if it was claimed already. */
  claim({ uri }: Prefix): boolean {
    return !this.claimed.has(uri) && Boolean(this.claimed.add(uri));
  }

  /** Whether it lies in a registered partition, or in a claimed directory other than `but`. */
  isAnsweredFor(address: Address, but?: Prefix): boolean {
    const uri = uriOf(address);
    for (let end = uri.indexOf("/", "s3://".length) + 1; end > 0; end = uri.indexOf("/", end) + 1) {
      if (end > (but?.uri.length ?? 0) && this.claimed.has(uri.slice(0, end))) return true;
    }
    const { layout, registered } = this.standard ?? {};
    if (!layout?.root.contains(address) || !registered) return false;
    const folder = layout.root.child(layout.root.relative(address).replace(/[^/]+$/, ""));
    for (const { directory } of registered.overlapping(folder)) if (directory?.contains(address)) return true;
    return false;
  }

  /** Adds up the data in a folder that nothing else answers for. Empty objects, such as `_SUCCESS`, are no data. */
  async measure(
    folder: Prefix,
    counts: (object: StoredObject) => boolean = () => true,
    delimiter?: string,
  ): Promise<OldData | undefined> {
    const { aws } = this.run;
    const contents = { objects: 0, bytes: 0 };
    let first: string | undefined;
    let holdsMore = false;
    aws.deadline.stopIfNear();
    for await (const page of listPages(aws, folder, { delimiter })) {
      for (const object of page.objects.filter(({ size }) => size > 0)) {
        const address = { bucket: folder.bucket, key: object.key };
        if (!counts(object) || this.isAnsweredFor(address, folder)) {
          holdsMore = true;
          continue;
        }
        first ??= uriOf(address);
        addObject(contents, object.size);
      }
      if (page.more) aws.deadline.stopIfNear();
    }
    return first === undefined
      ? undefined
      : { ...contents, location: holdsMore || delimiter ? first : folder.location };
  }
}
