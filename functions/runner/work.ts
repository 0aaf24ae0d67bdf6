import type { Aws } from "../aws/aws.js";
import type { Tally } from "../core/tally.js";
import type { TableName } from "../table/table.js";
import type { Run } from "./run.js";
import type { Applied, Step } from "./steps.js";
import type { Writing } from "./writer.js";
import { Writer } from "./writer.js";

/** Work on one table or scratch root. Every change that it makes is a step, given to `apply`. */
export class Work<Name extends TableName | undefined = TableName | undefined> {
  constructor(
    readonly run: Run,
    readonly tally: Tally,
    readonly name: Name,
    /** Takes whatever lease the changes need. */
    protected readonly underLease: () => Promise<Aws> = async () => run.aws,
  ) {}

  /** A dry run reports the same steps as done, and makes no request. */
  async apply(steps: Step[]): Promise<Applied> {
    const writer = new Writer(this.run, this.tally, this.name, this.writing());
    const writes = writer.remark(steps);
    if (this.run.dryRun) writer.describe(writes);
    else if (writes.length > 0) await writer.carryOut(await this.underLease(), writes);
    return writer.applied;
  }

  protected writing(): Writing {
    return { holds: this.run.holds };
  }
}
