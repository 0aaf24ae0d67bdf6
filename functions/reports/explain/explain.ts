import type { TableRules } from "../../assess/rules.js";
import { containsAnything, findObject } from "../../aws/listing.js";
import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import { messageOf, OutOfTime } from "../../core/errors.js";
import { type Address, Prefix, uriOf } from "../../core/prefix.js";
import { fieldsOf, type Reason, textOf } from "../../core/reason.js";
import { SESSION_PATH } from "../../jobs/scratch/session-listing.js";
import { readMarker } from "../../lease/marker.js";
import { hasTable, lookUp, noSuchTable } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import { surveyCatalog } from "../../runner/survey.js";
import { MARKER_NAME } from "../../session/session.js";
import { fullName, type TableName } from "../../table/table.js";
import { explainInTable, type Membership } from "./explain-table.js";
import { why } from "./reasons.js";

export interface Explanation {
  location: string;
  /** `unknown` if S3 would not say. */
  found: "object" | "folder" | "nothing" | "unknown";
  bytes?: number;
  modified?: string;
  /** An entry for each table whose location contains the object. */
  tables: Membership[];
  /** Why the object belongs to no table, if it does not. */
  reason?: string;
  code?: string;
  warnings: string[];
}

const NO_STATE = "With no state location, a partition that retention has expired shows as unregistered.";

interface ExplainOptions {
  /** The only table to ask. Without it, the whole catalog is searched. */
  only?: TableName;
  /**
   * The run that reads a scratch session's marker. Under an assumed role, only the scratch cleaner's identity may read
   * that marker.
   */
  cleaner?: Run;
}

/** Which table and partition an object belongs to, or why none. */
export async function explain(
  run: Run,
  typed: Address,
  { only, cleaner = run }: ExplainOptions = {},
): Promise<Explanation> {
  const warnings: string[] = [];
  const { address, ...seen } = await lookAt(run, typed, warnings);
  const names = only ? [only] : await tablesContaining(run, address, warnings);
  const tables = await inParallel(names, 4, async (name) => {
    const rules = await lookUp(run, name);
    if (hasTable(rules)) return explainInTable(run, rules, address);
    throw noSuchTable(name);
  });
  if (!run.settings.state && tables.some(({ standing }) => standing === "unregistered")) warnings.push(NO_STATE);
  const none = tables.length > 0 ? undefined : fieldsOf(await whyNoTable(cleaner, address));
  return { location: uriOf(address), ...seen, tables, ...none, warnings };
}

/**
 * Finds out whether the address is an object or a folder. A location that is copied from the catalog is a folder
 * without its final slash, so the address that is returned may have gained a slash.
 */
async function lookAt(
  { aws }: Run,
  address: Address,
  warnings: string[],
): Promise<{ address: Address } & Pick<Explanation, "found" | "bytes" | "modified">> {
  try {
    const object = address.key.endsWith("/") ? undefined : await findObject(aws, address);
    if (object) return { address, found: "object", bytes: object.size, modified: isoTime(object.modified) };
    const folder = Prefix.parse(uriOf(address));
    if (folder && (await containsAnything(aws, folder))) return { address: folder, found: "folder" };
    return { address, found: "nothing" };
  } catch (error) {
    if (error instanceof OutOfTime) throw error;
    warnings.push(messageOf(error));
    return { address, found: "unknown" };
  }
}

/**
 * The settings' patterns and types are ignored here, since being outside them is one answer to "why is this not
 * registered?".
 */
async function tablesContaining(run: Run, address: Address, warnings: string[]): Promise<TableName[]> {
  const wanted = ({ table }: TableRules): boolean =>
    [table.layout?.root, table.location].some((at) => at?.contains(address));
  const { found, unread } = await surveyCatalog(run, { wanted, beyond: "databases" });
  run.deadline.stopIfNear();
  for (const { table, reason } of unread) warnings.push(`${table} was not looked at. ${textOf(reason)}`);
  return found.map(({ name }) => name).sort((a, b) => (fullName(a) < fullName(b) ? -1 : 1));
}

async function whyNoTable({ aws, settings }: Run, address: Address): Promise<Reason> {
  if (settings.state?.contains(address)) return why.inStateLocation();
  const root = settings.scratchRoots.find((prefix) => prefix.contains(address));
  if (!root) return why.inNoTable();
  const path = SESSION_PATH.exec(root.relative(address))?.[0];
  if (!path) return why.inNoSession(root.uri);
  const session = root.child(path);
  const seen = await readMarker(aws, session.object(MARKER_NAME));
  if (!("marker" in seen)) return why.inUnmarkedSession(session.uri);
  const isInUse = seen.kind === "live" && seen.marker.state === "held";
  return isInUse
    ? why.inLiveSession({ session: session.uri, holder: seen.marker.holder })
    : why.inEndedSession(session.uri);
}
