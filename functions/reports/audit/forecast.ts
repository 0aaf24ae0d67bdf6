import type { Invocation, Reason } from "../../core/reason.js";
import { objectionToTable } from "../../deletion/vetoes.js";
import type { Aged, ExpiryRule } from "../../jobs/retention/expiry.js";
import { readExpiryRule } from "../../jobs/retention/keep-newest.js";
import { whyMassDrop } from "../../partitions/mass-drop-guard.js";
import { why as whyNot } from "../../partitions/reasons.js";
import type { Run } from "../../runner/run.js";
import { layoutOf } from "../../runner/selection.js";
import { payloadFor, type Table } from "../../table/table.js";
import type { Reading } from "./reading.js";

/** What the timers would do to a table that has opted in: discovery first, then retention on what that leaves. */
export interface Forecast {
  add: number;
  drop: number;
  expire: number;
  /** How many partitions retention would look at. */
  partitions: number;
  /** Why some of those drops or expiries would not be made. They are counted all the same. */
  refusals: Reason[];
  /** The first hold that keeps a partition from being dropped. What is held is not counted. */
  held?: Reason;
  /** The table's own rule, but for what is held. Absent if the table has no period. */
  rule?: ExpiryRule;
}

export async function forecast(run: Run, table: Table, reading: Reading): Promise<Forecast> {
  const { registered, contents, fresh, empty } = reading;
  const { mode = "SYNC", retention, deletionBlockedBy } = table.properties;
  const [{ root }, now, holds] = [layoutOf(table), run.aws.now(), await run.holds.current(table)];
  const forced = (job: Invocation["job"]): Invocation => ({ job, payload: payloadFor(table, { force: true }) });
  let held: Reason | undefined;
  const isHeld = ({ values, location }: Aged): boolean => {
    const { reason } = holds({ table, values, location });
    held ??= reason;
    return reason !== undefined;
  };

  const added = mode === "DROP" ? [] : fresh;
  // A timer leaves partitions with locations of their own alone.
  const isDropped = (index: number): boolean => registered.isAtHome(index) && !isHeld(registered.at(index));
  const drops = new Set(mode === "ADD" ? [] : empty.filter(isDropped));
  let dropRefusal: Reason | undefined;
  if (drops.size > 0) {
    dropRefusal = contents.sawKeys
      ? whyMassDrop(table, drops.size, registered.size, forced("discover"))
      : whyNot.emptyTable({ root: root.uri, forced: forced("discover") });
    dropRefusal = deletionBlockedBy ?? dropRefusal;
  }

  function* afterDiscovery(): Generator<Aged & { identity: string; location: string }> {
    for (const partition of registered) if (dropRefusal || !drops.has(partition.index)) yield partition;
    for (const { values, identity, path } of added)
      yield { values, identity, location: root.child(path).location, createdAt: now };
  }
  const unseen = new Map<string, Reason>();
  const noteUnseen = (reason: Reason): unknown => unseen.set(reason.code, reason);
  const byAge =
    retention &&
    (await readExpiryRule(
      run.aws,
      { ...table.properties, retention },
      { [Symbol.iterator]: afterDiscovery },
      noteUnseen,
    ));
  const rule: ExpiryRule | undefined =
    byAge &&
    ((partition) => {
      const verdict = byAge(partition);
      return verdict === "expired" && isHeld(partition) ? "spared" : verdict;
    });
  // Spellings of one partition at one place, such as 1 and 01, expire as one. The guard counts each.
  const expiring = new Set<string>();
  let [entries, total] = [0, 0];
  for (const partition of rule ? afterDiscovery() : []) {
    total++;
    if (rule?.(partition) !== "expired") continue;
    entries++;
    expiring.add(partition.identity + partition.location);
  }
  const expiryRefusal =
    (retention && objectionToTable({ table, settings: run.settings, offLimits: undefined, retention })?.reason) ??
    whyMassDrop(table, entries, total, forced("expire"));
  const refusals = [dropRefusal, expiryRefusal, ...unseen.values()].filter((it) => it !== undefined);
  return { add: added.length, drop: drops.size, expire: expiring.size, partitions: total, refusals, held, rule };
}
