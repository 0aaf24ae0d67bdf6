import type { Circumstances } from "../../assess/assess.js";
import { assess } from "../../assess/assess.js";
import type { ExpiryRule } from "../../assess/expiry.js";
import type { Rules } from "../../assess/rules.js";
import type { Address } from "../../core/prefix.js";
import { uriOf } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import type { Size } from "../../core/report.js";
import type { Aged } from "../../drop-records/record.js";
import type { Held } from "../../holds/holds.js";
import type { Registered } from "../../partitions/registered.js";
import type { Run } from "../../runner/run.js";
import type { Layout } from "../../table/layout.js";
import type { Retention } from "../../table/period.js";
import type { Table } from "../../table/table.js";
import type { TableView } from "../table-view.js";
import type { Ledger } from "./ledger.js";
import { why } from "./reasons.js";
import type { Owner } from "./walk-objects.js";
/** The standard that `verify` judges a table by: what the catalog says of the table, and what counts as old in it. */
export interface Standard {
  view: TableView;
  table: Table;
  layout: Layout;
  registered: Registered;
  retention: Retention;
  rule: ExpiryRule;
  /** Where no values tell an object's age, the object is old if it was written before this. */
  cutoff: number;
}

/** The codes that mean "everything is held, since the holds cannot be read". They do not excuse any data. */
const DOUBTS = ["holdsUnknown", "holdUnreadable"];

/** What the checks of one table share. */
export class Inspection {
  constructor(
    readonly run: Run,
    readonly rules: Rules,
    readonly ledger: Ledger,
    readonly around: Circumstances,
    /** Absent if the catalog no longer has the table. */
    readonly standard?: Standard,
  ) {}

  private heldOn(location: string, values?: string[]): Held {
    return this.around.holds({ table: this.rules.table ?? { ...this.rules.name, keys: [] }, values, location });
  }

  /** Why no run would expire this old partition, even once it is registered. The mass-drop guard is not considered. */
  obstacleTo(partition: Aged): Reason | undefined {
    const { next, blockers } = assess(this.rules, { is: "registered", ...partition }, this.around);
    const blocker = blockers.find(({ verdict }) => verdict === "keep")?.reason;
    return blocker ?? (next && next.at < this.around.now ? undefined : whyKeptLonger(this.rules));
  }

  /** Returns the object's owner. If a hold covers this very object, returns a copy that records its data as excused. */
  unlessHeld(owner: Owner | undefined, object: Address): Owner | undefined {
    const hold = owner && this.heldOn(uriOf(object)).reason;
    if (!owner || !hold || DOUBTS.includes(hold.code)) return owner;
    return { ...owner, isHeld: true, enter: (data) => this.ledger.add("excused", hold, data.location, data) };
  }

  /** Records something that is past the period and still there: as excused if it is held, and otherwise as overdue. */
  enter(reason: Reason, where: { location: string; values?: string[]; hold?: Reason }, size?: Size): void {
    const { location, values, hold = this.heldOn(location, values).reason } = where;
    if (hold && !DOUBTS.includes(hold.code)) this.ledger.add("excused", hold, location, size);
    else this.ledger.add("overdue", reason, location, size);
  }
}

/** Why the jobs keep what is past the period that `verify` judges by. */
export function whyKeptLonger({ conflicts, retention }: Rules): Reason {
  return conflicts[0] ?? why.periodLonger(retention.on?.also ?? retention.on ?? {});
}
