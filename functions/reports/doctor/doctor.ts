/**
 * `doctor`: checks the settings, the permissions, the state location, the buckets' events and each table. A check that
 * fails becomes a finding, and the other checks go on.
 */

import { expectsManagement } from "../../assess/rules.js";
import type { Aws } from "../../aws/aws.js";
import { listPage } from "../../aws/listing.js";
import { keepsVersions } from "../../aws/objects.js";
import { listUploads } from "../../aws/uploads.js";
import { inParallel } from "../../core/concurrency.js";
import type { Prefix } from "../../core/prefix.js";
import { deletablePrefixes } from "../../core/settings.js";
import { hasTable, lookUp, unabridged } from "../../runner/catalog.js";
import type { Run } from "../../runner/run.js";
import type { Survey } from "../../runner/survey.js";
import { surveyCatalog } from "../../runner/survey.js";
import type { Scope } from "../../table/scope.js";
import { isGiven } from "../../table/scope.js";
import { fullName } from "../../table/table.js";
import type { BucketRules } from "../bucket-rules.js";
import { checkEvents, checkSettings } from "./check-settings.js";
import { checkStore } from "./check-store.js";
import { checkTable } from "./check-table.js";
import { ALL_SETTINGS, type CheckResult, type DoctorFinding, fail, ok, runCheck, untried, warn } from "./finding.js";
import { probeStore } from "./probe/probe.js";
import { why } from "./reasons.js";

/**
 * How `doctor` acts as one of the Lambda functions. `run` is a dry run that uses, under each prefix, the role and
 * session policy that the function would use.
 */
export interface FunctionIdentity {
  run: Run;
  /** The IAM actions that the function needs under a prefix. */
  actionsUnder(prefix: Prefix): string[];
}

export interface DoctorContext {
  buckets: BucketRules;
  discover: FunctionIdentity;
  expire: FunctionIdentity;
  scratch: FunctionIdentity;
  /** The user's own identity. */
  own: Aws;
  /** How much may be written under the state location: nothing, one marker, or all that `--probe` tries. */
  probe: "none" | "marker" | "full";
  scope: Scope;
}

const AT_ONCE = 8;

/** The permissions that can be tried without changing anything. */
const TRIALS: Record<string, (aws: Aws, prefix: Prefix) => Promise<unknown>> = {
  "s3:ListBucket": (aws, prefix) => listPage(aws, prefix, { limit: 1 }),
  "s3:GetBucketVersioning": keepsVersions,
  "s3:ListBucketMultipartUploads": listUploads,
};

export async function diagnose(context: DoctorContext): Promise<DoctorFinding[]> {
  const { discover, expire, scratch, own, scope } = context;
  const { run } = discover;
  const { settings } = run;
  const { state, purgeLocations, scratchRoots, stagingLocations } = settings;
  const findings = await runCheck("settings", ALL_SETTINGS, () => checkSettings(settings));
  const each = async <Item>(items: Item[], check: (item: Item) => Promise<DoctorFinding[]>): Promise<void> => {
    const checked = await inParallel(items, AT_ONCE, (item) => {
      run.deadline.stopIfNear();
      return check(item);
    });
    for (const some of checked) findings.push(...some);
  };

  const found: Survey["found"] = [];
  const ofCatalog = await runCheck("permissions", "the catalog", () => readCatalog(run, scope, found));
  findings.push(...ofCatalog);
  await each(state ? [state] : [], (prefix) => runCheck("store", prefix.uri, () => checkState(context, prefix)));
  if (!state) await each(["the state location"], (it) => runCheck("store", it, () => [untried(why.noStoreToTry())]));
  if (state && context.probe === "full") findings.push(...(await probeStore(own, state, run.deadline)));

  const roots = found.flatMap((entry) => (entry.skipped ? [] : (entry.table.layout?.root.places ?? [])));
  const inScope = (prefixes: Prefix[]): Prefix[] =>
    prefixes.filter((prefix) => !isGiven(scope) || roots.some((root) => root.overlaps(prefix)));
  const trials = [
    ...inScope(purgeLocations).map((prefix) => ({ prefix, identity: expire })),
    ...inScope([...scratchRoots, ...stagingLocations]).map((prefix) => ({ prefix, identity: scratch })),
  ];
  await each(trials, ({ prefix, identity }) => runCheck("permissions", prefix.uri, () => tryActions(identity, prefix)));
  // Without the catalog, an overlap of a scratch root with a table cannot be found.
  const scratchRootsToCheck = ofCatalog.some(({ verdict }) => verdict === "fail") ? [] : inScope(scratchRoots);
  await each(scratchRootsToCheck, (root) => runCheck("settings", root.uri, () => checkScratchRoot(run, root)));

  const buckets = [...new Set(roots.map(({ bucket }) => bucket))].sort();
  // No function needs the right to read a bucket's notifications, so a user who lacks it has no fault to fix.
  await each(buckets, (bucket) =>
    runCheck("events", `s3://${bucket}/`, () => checkEvents(own, bucket), { onError: untried }),
  );
  await each(
    found.toSorted((a, b) => (fullName(a.table) < fullName(b.table) ? -1 : 1)),
    async (entry) => {
      const rules = await unabridged(run, entry);
      return hasTable(rules) ? checkTable(run, rules, context.buckets) : [];
    },
  );
  return findings;
}

/** Checks that the policy and the catalog can be read, and adds the tables in scope to `found`. */
async function readCatalog(run: Run, scope: Scope, found: Survey["found"]): Promise<CheckResult[]> {
  const policy = await run.policies.current();
  if ("unknown" in policy) return [fail(policy.unknown)];
  const name = scope.table;
  const writes = untried(why.catalogWritesUntried());
  if (name) {
    const rules = await lookUp(run, name);
    if (!hasTable(rules)) return [fail(why.noSuchTable(fullName(name)))];
    found.push(rules);
    return [ok(why.definitionReadable()), writes];
  }
  const survey = await surveyCatalog(run, { ...scope, wanted: expectsManagement });
  for (const entry of survey.found) found.push(entry);
  const unread = survey.unread
    .filter(({ hasFailed }) => hasFailed)
    .map(({ reason }) => fail(why.databaseUnread(reason)));
  if (unread.length > 0) return unread;
  const optedIn = found.filter(({ isOptedIn }) => isOptedIn).length;
  if (optedIn > 0 || isGiven(scope)) return [ok(why.catalogReadable(optedIn)), writes];
  return [warn(why.noTableOptedIn())];
}

async function checkState({ own, probe, discover }: DoctorContext, state: Prefix): Promise<CheckResult[]> {
  await listPage(own, state, { limit: 1 });
  if (probe === "none") return [untried(why.conditionsUntried())];
  return checkStore(own, state, deletablePrefixes(discover.run.settings).length > 0);
}

async function tryActions({ run, actionsUnder }: FunctionIdentity, prefix: Prefix): Promise<CheckResult[]> {
  const actions = [...new Set(actionsUnder(prefix))];
  const tried = actions.filter((action) => action in TRIALS);
  for (const action of tried) await TRIALS[action]?.(run.aws, prefix);
  const rest = actions.filter((action) => !tried.includes(action));
  return [ok(why.actionsAllowed(tried)), untried(why.actionsUntried(rest))];
}

async function checkScratchRoot(run: Run, root: Prefix): Promise<CheckResult[]> {
  const [found] = (await run.references.bestEffortScan({ tablesOnly: true })).overlapping(root);
  return found ? [warn(why.scratchRootOverlapsTable({ table: fullName(found), uri: found.uri }))] : [];
}
