import { whyNothingAdded } from "../../assess/assess.js";
import type { Rules } from "../../assess/rules.js";
import { type Database, getDatabase } from "../../aws/tables.js";
import { inParallel } from "../../core/concurrency.js";
import { InputError } from "../../core/errors.js";
import { uriOf } from "../../core/prefix.js";
import type { TableEntry } from "../../core/report.js";
import { Tally } from "../../core/tally.js";
import { lookUp } from "../../runner/catalog.js";
import { type LocationIndex, loadLocationIndex } from "../../runner/location-index.js";
import type { Run } from "../../runner/run.js";
import { Work } from "../../runner/work.js";
import { fullName, layoutOf, type Table, type TableName } from "../../table/table.js";
import { groupArrivals } from "./arrivals.js";
import type { Created } from "./event-shapes.js";
import { type Fate, registerArrivals } from "./register-arrivals.js";
import { foldersToVouchFor, isRootMarker } from "./root-marker.js";
import { beginSighting, isAlreadyRegistered } from "./sightings.js";

export interface Registration {
  tables: TableEntry[];
  warnings: string[];
  /**
   * For each event, what each table did with it. An event has no entry if its object is in no partition's directory, or
   * if that directory is gone.
   */
  fates: Map<Created, Set<Fate>>;
}

type Route = { table: TableName; routed: Set<Created> };
type NoteFate = (events: Iterable<Created>, fate: Fate) => void;

/** Registers the partitions of new objects in every opted-in table whose location contains them. */
export async function registerCreated(run: Run, events: Created[]): Promise<Registration> {
  const fates = new Map<Created, Set<Fate>>();
  const noteFate: NoteFate = (some, fate) => {
    for (const event of some) fates.set(event, (fates.get(event) ?? new Set()).add(fate));
  };
  const warnings: string[] = [];
  let routes: Route[];
  try {
    routes = events.length === 0 ? [] : route(await loadLocationIndex(run, warnings), events);
  } catch (error) {
    const tally = new Tally(run, { table: "*" });
    tally.fail(error);
    noteFate(events, "later");
    return { tables: [{ table: "*", ...tally.result() }], warnings, fates };
  }
  const databases = new Map<string, Promise<Database | undefined>>();
  const rulesFor = (table: TableName): Promise<Rules> => {
    const database = databases.get(table.database) ?? getDatabase(run.aws, table.database);
    databases.set(table.database, database);
    return lookUp(run, table, database);
  };
  const tables = await inParallel(routes, 4 * run.settings.tableConcurrency, async ({ table, routed }) => {
    const tally = new Tally(run, { table: fullName(table) }, ["added"]);
    try {
      if ([...routed].every((event) => isAlreadyRegistered(run, table, event))) noteFate(routed, "present");
      else await registerInTable(new Work(run, tally, table), await rulesFor(table), [...routed], noteFate);
    } catch (error) {
      tally.fail(error);
      noteFate(routed, error instanceof InputError ? "never" : "later");
    }
    return { table: fullName(table), ...tally.result() };
  });
  return { tables, warnings, fates };
}

function route(index: LocationIndex, events: Created[]): Route[] {
  const routes = new Map<string, Route>();
  for (const event of events) {
    for (const key of event.otherKey === undefined ? [event.key] : [event.key, event.otherKey]) {
      for (const table of index.containing(uriOf({ bucket: event.bucket, key }))) {
        // A table over several buckets is in the index once for each.
        const name = JSON.stringify([table.database, table.name]);
        const found = routes.get(name) ?? { table, routed: new Set() };
        routes.set(name, found);
        found.routed.add(event);
      }
    }
  }
  return [...routes.values()];
}

async function registerInTable(work: Work, rules: Rules, events: Created[], noteFate: NoteFate): Promise<void> {
  const { run, tally } = work;
  const [table, skipped] = [rules.table as Table, whyNothingAdded(rules)];
  if (skipped) return tally.end("skipped", skipped);

  const markers = events.filter((event) => isRootMarker(table, event));
  for (const arrivals of markers.length > 0 ? await foldersToVouchFor(work, table) : [])
    for (const fate of (await registerArrivals(work, table, arrivals)).values()) noteFate(markers, fate);

  // EventBridge does not say whether it encodes keys. So each key is first taken as it stands, and the decoded key is
  // tried only for the events that are still unsettled.
  const unsettled = new Set(events);
  const onSighted = beginSighting(run, { ...rules, table });
  for (const isGuess of [false, true]) {
    const arrivals = groupArrivals(layoutOf(table), [...unsettled], isGuess);
    for (const [arrival, fate] of await registerArrivals(work, table, arrivals, onSighted)) {
      if (fate !== "nothing") noteFate(arrival.events.keys(), fate);
      for (const event of arrival.events.keys()) if (settles(fate, event, table)) unsettled.delete(event);
    }
  }
}

/**
 * Whether this fate makes it needless to try the event's decoded key. `present` does not, since the decoded key may lie
 * in another directory, which is not registered yet.
 */
function settles(fate: Fate, { key }: Created, { properties }: Table): boolean {
  // Under either spelling the directory waits for its marker, whose own event will come.
  if (fate === "unready") return !key.endsWith(`/${properties.readyMarker}`);
  return fate === "registered" || fate === "expired" || fate === "later";
}
