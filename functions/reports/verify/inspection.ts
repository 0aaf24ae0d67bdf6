import type { Address } from "../../core/prefix.js";
import { uriOf } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import type { Held } from "../../holds/holds.js";
import type { HoldSubject } from "../../holds/matching.js";
import type { Aged, ExpiryRule } from "../../jobs/retention/expiry.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import type { Layout } from "../../table/layout.js";
import type { Retention } from "../../table/properties.js";
import type { Table, TableName } from "../../table/table.js";
import type { Ledger } from "./ledger.js";
import type { Owner } from "./walk.js";

/** What the catalog says of a table, and what counts as old in it. */
export interface Standard {
  table: Table;
  layout: Layout;
  registered: Registered;
  retention: Retention;
  rule: ExpiryRule;
  /** Where no values tell an object's age, the object is old if it was written before this. */
  cutoff: number;
  /** Why no run would expire this partition, old as it is. */
  obstacleTo(partition: Aged): Reason | undefined;
}

/** The codes of "everything is held, since the holds cannot be read", which excuses nothing. */
const DOUBTS = ["holdsUnknown", "holdUnreadable"];

/** What the checks of one table share. */
export class Inspection {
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

  /** The owner of an object, or else the hold that covers this very object. */
  unlessHeld(owner: Owner | undefined, object: Address): Owner | undefined {
    const hold = owner && this.heldOn(uriOf(object)).reason;
    if (!owner || !hold || DOUBTS.includes(hold.code)) return owner;
    return { ...owner, isHeld: true, enter: (data) => this.ledger.add("excused", hold, data.location, data) };
  }

  /** Enters something that is past the period and still there: as held if it is, else as overdue. */
  enter(reason: Reason, { location, values }: { location: string; values?: string[] }, size?: Size): void {
    const hold = this.heldOn(location, values).reason;
    if (hold && !DOUBTS.includes(hold.code)) this.ledger.add("excused", hold, location, size);
    else this.ledger.add("overdue", reason, location, size);
  }
}
