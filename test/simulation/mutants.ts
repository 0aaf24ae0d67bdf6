import { PROMISE } from "./oracle/promises.js";
import { type Patch, simulate } from "./simulator.js";

export interface Mutant {
  /** The guard that it takes out. */
  guard: string;
  /** Breaking some other promise does not count, so that a patch which merely wrecks the build is not taken for caught. */
  breaks: string;
  patches: Patch[];
}

const mutant = (guard: string, breaks: string, ...patches: Patch[]): Mutant => ({ guard, breaks, patches });

const OF_PROTOCOLS = [
  mutant("lease check before each write", PROMISE.oneHolder, [
    "lease/lease.ts",
    "aws.with({ beforeWrite: () => this.check() })",
    "aws",
  ]),
  mutant("lease check by the cleaner", PROMISE.oneHolder, [
    "deletion/session-verdict.ts",
    'if (!request.force) return { kind: "inUse" };',
    "if (!request.force) return dead;",
  ]),
  mutant("ETag condition on a deletion", PROMISE.later, [
    "aws/deletion.ts",
    "{ Key: key, ETag: etag }",
    "{ Key: key }",
  ]),
  mutant("ETag condition on taking a lease", PROMISE.oneHolder, [
    "aws/objects.ts",
    "putObject(aws, address, body, condition)",
    'putObject(aws, address, body, body.includes("ttlSeconds") && etag ? undefined : condition)',
  ]),
  mutant("ETag condition on moving a drop record", PROMISE.purging, [
    "aws/objects.ts",
    "putObject(aws, address, body, condition)",
    'putObject(aws, address, body, body.includes("droppedAt") && etag ? undefined : condition)',
  ]),
  mutant("drop record before a drop", PROMISE.dropped, [
    "runner/writer.ts",
    "await this.lifecycle(aws)[transition](step.record, step.replaces)",
    "unstored(step, this.run.aws.now())",
  ]),
  mutant("drop record as discovery reads it", PROMISE.staysExpired, [
    "assess/pass.ts",
    "const stage = this.records.get(id);",
    "const stage = undefined;",
  ]),
  mutant("drop record as an event reads it", PROMISE.purging, [
    "jobs/events/register-arrivals.ts",
    'if (state === "purging") {',
    'if (state === "purging") return "fresh";\n  if (false) {',
  ]),
  mutant("confirming listing before a drop", PROMISE.dropped, [
    "jobs/discovery/dropping.ts",
    "partition && directory && !(await hasData(aws, directory))",
    "partition && directory",
  ]),

  mutant("confirming listing when a purge resumes", PROMISE.later, [
    "deletion/purge-shares.ts",
    "inventory.has(object))",
    "inventory.find(object[0]))",
  ]),
  mutant(
    "slash on a session's prefix",
    PROMISE.allowed,
    ["aws/deletion.ts", "listObjects(aws, prefix)", "listObjects(aws, { ...prefix, key: prefix.key.slice(0, -1) })"],
    ["aws/deletion.ts", "  refuseOutsiders(place.bucket, directories, objects);", ""],
  ),
  mutant("slash on a partition's prefix", PROMISE.catalog, [
    "aws/listing.ts",
    "listPage(aws, prefix, { limit: 1 })",
    "listPage(aws, { ...prefix, key: prefix.key.slice(0, -1) }, { limit: 1 })",
  ]),
  mutant("roll-back only of a purge that deleted nothing", PROMISE.restored, [
    "deletion/purge.ts",
    "now?.gone.objects === 0 && !attempt.isInDoubt",
    "now",
  ]),
  mutant("roll-back only after clear refusals", PROMISE.givenUp, ["deletion/purge.ts", " && !attempt.isInDoubt", ""]),
  mutant("wait for a deletion in flight", PROMISE.givenUp, [
    "drop-records/lifecycle.ts",
    "now - modified < IN_FLIGHT_FOR",
    "false",
  ]),
  mutant("restore of a begun purge that deleted nothing", PROMISE.restorable, [
    "jobs/retention/plan-restore.ts",
    "if (isEmpty)",
    'if (isEmpty || record.state === "purging")',
  ]),
  mutant("restore's look at what is gone", PROMISE.restored, [
    "jobs/retention/plan-restore.ts",
    "!loss || force",
    "true",
  ]),
  mutant("count of only what S3 confirms", PROMISE.counts, [
    "aws/deletion.ts",
    "if (!fault || ",
    "if (!fault || fault.code === REWRITTEN || ",
  ]),
  mutant("wait for Glue's lag before a record goes", PROMISE.staysExpired, [
    "jobs/retention/reconcile.ts",
    "expiresAgain || now - droppedAt < GLUE_LAG",
    "false",
  ]),
];

/** `Object.values` leaves out what is under a symbol. */
const veto = (name: string): Patch => ["deletion/vetoes.ts", `\n  ${name}: `, "\n  [Symbol()]: "];
const inVetoes = (from: string, to: string): Patch => ["deletion/vetoes.ts", from, to];
const inReading = (from: string, to: string): Patch => ["references/walk.ts", from, to];
const NO_HOLD_GUARD: Patch = ["deletion/hold-guard.ts", "of guarded) {", "of []) {"];

const ANY_READING: Patch = ["references/reference-set.ts", "return this.times.began >= at", "return true"];

/** Where a second guard would stop the deletion all the same, that goes too. */
const OF_VETOES = [
  mutant("veto hold", PROMISE.held, veto("hold"), NO_HOLD_GUARD),
  mutant("veto delay", PROMISE.allowed, veto("delay"), ANY_READING),
  mutant("veto unreadableWish", PROMISE.cancelled, veto("unreadableWish")),
  mutant("veto ownerAsks", PROMISE.allowed, veto("ownerAsks")),
  mutant("veto insideTable", PROMISE.allowed, veto("insideTable"), [
    "jobs/retention/directories.ts",
    " && isStrictlyInside(table, directory)",
    "",
  ]),
  mutant("veto stillExpired", PROMISE.allowed, veto("stillExpired")),
  mutant("veto writtenTo", PROMISE.allowed, veto("writtenTo")),
  mutant("veto singleFile", PROMISE.counts, veto("singleFile")),
  mutant("veto oldFiles", PROMISE.allowed, veto("oldFiles")),
  mutant("veto ownValues", PROMISE.allowed, veto("ownValues")),
  mutant("veto folderOfAnother", PROMISE.allowed, veto("folderOfAnother"), veto("oldFiles")),
  mutant("veto liveNeighbour", PROMISE.allowed, veto("liveNeighbour")),
  mutant("veto notTooHigh", PROMISE.allowed, veto("notTooHigh")),
  mutant("veto neededForRestore", PROMISE.keptWhole, veto("neededForRestore")),
  mutant("veto scratchRootInside", PROMISE.allowed, veto("scratchRootInside"), veto("insideLiveSession")),
  mutant("veto allowedHere", PROMISE.allowed, veto("allowedHere")),
  mutant("veto tableFormat", PROMISE.format, veto("tableFormat")),
  mutant(
    "veto referenced, for a purge",
    PROMISE.referenced,
    inVetoes("if (!references.", 'if (kind === "purge" || !references.'),
  ),
  mutant(
    "veto referenced, for a session",
    PROMISE.referenced,
    inVetoes("if (!references.", 'if (kind === "session" || !references.'),
  ),
  mutant(
    "veto referenced, for a staging directory",
    PROMISE.referenced,
    inVetoes("if (!references.", 'if (kind === "staging" || !references.'),
  ),
  mutant("veto referenced, for a revoked grant", PROMISE.referenced, inVetoes("return unsure && ", "return false && ")),
  mutant("veto ambiguousPeriod", PROMISE.allowed, veto("ambiguousPeriod")),
  mutant("veto neighbourWaits", PROMISE.allowed, veto("neighbourWaits")),
  mutant(
    "veto dropNotShown",
    PROMISE.allowed,
    veto("dropNotShown"),
    ["jobs/retention/expire.ts", "applied.done.has(step) ? [stored] : []", "[stored]"],
    ["runner/writer.ts", "inParallel(refused, ", "inParallel([], "],
  ),
  mutant("veto wholeReferences, for a reading with a gap", PROMISE.referenced, [
    "references/reference-set.ts",
    "return gap && ",
    "return false && ",
  ]),
];

const OF_FACTS = [
  mutant("look for a single file before a drop", PROMISE.dropped, [
    "listing/location-kind.ts",
    '!== "neither"',
    '=== "folder"',
  ]),
  mutant("carrying of a hold to a renamed table's copy", PROMISE.held, [
    "holds/holds.ts",
    "moves.length === 0",
    "true",
  ]),
  mutant("pin of a held folder's meaning", PROMISE.held, ["holds/matching.ts", "pins?.definitions ?? []", "[]"]),
  mutant("functions' reading, for a caller with a narrower view", PROMISE.referenced, [
    "references/references.ts",
    "await this.loadFunctions()",
    "[]",
  ]),
  mutant("look for data in the newest partitions", PROMISE.allowed, [
    "assess/keep-newest.ts",
    "isCounted(found[position])",
    "true",
  ]),
  mutant("look at the holds before each request", PROMISE.held, NO_HOLD_GUARD),
  mutant(
    "hold on an expiry",
    PROMISE.held,
    NO_HOLD_GUARD,
    ["jobs/retention/retain-table.ts", "await withoutHeld(work, table, registered, old)", "old"],
    ["jobs/retention/plan-expiry.ts", "subjects.map(holds)[0]?.reason", "undefined"],
  ),
  mutant("new delay after a hold", PROMISE.newDelay, ["deletion/cases.ts", "held.endedAt ?? ", ""]),
  mutant(
    "new reading of the references",
    PROMISE.referenced,
    [
      "references/references.ts",
      "if (now - ended > SCAN_USABLE_FOR) return",
      'if (ended) return "use";\n    if (false) return',
    ],
    ["references/reference-set.ts", "> SCAN_USABLE_FOR)", "> Infinity)"],
    ANY_READING,
  ),
  mutant(
    "reading of other tables' partitions",
    PROMISE.referenced,
    inReading('this.add(task, "partition", outside, { readsHidden });', ""),
  ),
  mutant("second call after a not-found", PROMISE.referenced, inReading(" && (await this.isGone(task))", "")),
  mutant("reading of a location as engines resolve it", PROMISE.referenced, [
    "core/resolved-location.ts",
    ", resolved(text, hasWildcards)]",
    "]",
  ]),
];

const inWalk = (from: string, to: string): Patch => ["reports/verify/walk-objects.ts", from, to];

const OF_VERIFY = [
  mutant(
    "count of objects that verify ages by their own time",
    PROMISE.verified,
    inWalk("found?.cutoff ?? Number.POSITIVE_INFINITY", "found?.cutoff ? 0 : Number.POSITIVE_INFINITY"),
  ),
  mutant("report of the last folder that verify lists", PROMISE.verified, inWalk("await closeAllBut();", "")),
];

const inRule = (from: string, to: string): Patch => ["policy/under-rule.ts", from, to];
const inPolicies = (from: string, to: string): Patch => ["policy/policies.ts", from, to];

const OF_POLICY = [
  mutant("look at the policy before each drop", PROMISE.policy, [
    "runner/writer.ts",
    "obeyingHolds(aws, this.writing.holds, steps).with({",
    "obeyingHolds(aws, this.run.holds, steps).with({",
  ]),
  mutant("look at the policy before each deletion", PROMISE.policy, [
    "runner/writer.ts",
    "holds: this.writing.holds,",
    "",
  ]),
  mutant(
    "limit on the age of a reading of the policy",
    PROMISE.policy,
    inPolicies("ageOf(this.aws, this.view.began) <= ms", "true"),
  ),
  mutant("keeping of data by a rule without purge", PROMISE.allowed, inRule("rule.purge === true && ", "")),
  mutant(
    "keeping of data by a table under a rule with purge",
    PROMISE.allowed,
    inRule(" && asksForPurge !== false", ""),
  ),
  mutant("table's own period beside a rule's", PROMISE.policy, inRule("also: ownRetention(own),", "")),
  mutant(
    "wait for old files under a rule's timestamp",
    PROMISE.allowed,
    inRule("template !== undefined && !rule.trustTimestamp", "false"),
  ),
  mutant(
    "stop for a table that a rule cannot date",
    PROMISE.policy,
    inRule("whyTypoStops(own, rule) ?? undatable", "whyTypoStops(own, rule)"),
  ),
  mutant("stop for a table that has lost its protection", PROMISE.policy, [
    "policy/protection.ts",
    "better && isUnderRule",
    "false",
  ]),
  mutant(
    "stop for a policy that cannot be read",
    PROMISE.unreadable,
    inPolicies("{ unknown: why.policyUnknown(error) }", "NO_POLICY"),
  ),
  mutant("stop for a policy that is missing", PROMISE.unreadable, inPolicies("!stored && !isWhole", "!stored")),
  mutant("judgement of verify by the rule", PROMISE.verified, [
    "reports/verify/verify.ts",
    "...own, also: undefined,",
    "...(own.also ?? own),",
  ]),
];

const inRetention = (file: string, from: string, to: string): Patch => [`jobs/retention/${file}.ts`, from, to];
const erasableBut = (code: string): Patch =>
  inVetoes("&& unasked(notErasable)", `&& notErasable.code !== "${code}" && unasked(notErasable)`);

const OF_ERASURE = [
  mutant("veto erasable, for ERASABLE_TABLES", PROMISE.allowed, erasableBut("notErasable")),
  mutant("veto erasable, for a table that is retained forever", PROMISE.allowed, erasableBut("retainedForever")),
  mutant("veto dropNotShown, for an erasure", PROMISE.allowed, inVetoes("? isHere :", "? false :")),
  mutant("veto folderOfAnother, for an erasure", PROMISE.allowed, [
    "assess/purge-case.ts",
    "hasValuesOf(table, erasure, partition)",
    "() => true",
  ]),
  mutant("exact match of an erasure's values", PROMISE.allowed, [
    "table/value-search.ts",
    "    if (edits < ",
    "    if (edits === 0) return true;\n    if (edits < ",
  ]),
  mutant("keeping of later writes out of an erasure's record", PROMISE.later, [
    "deletion/purge.ts",
    "staysAsRecorded ?",
    "isResumed ?",
  ]),
  mutant(
    "erasure of folders that are not registered",
    PROMISE.erased,
    inRetention("erase", "of await this.findFolders()", "of []"),
  ),
  mutant(
    "report of a partition that changed during a request",
    PROMISE.erased,
    inRetention("expire", "if (!isAsRead) this.cause.onOvertaken?.(location);", ""),
  ),
  mutant(
    "erasure's record beside a partition that is registered again",
    PROMISE.staysErased,
    inRetention("reconcile", "isThere && erasureOf(found.record)", "false"),
  ),
  mutant(
    "second drop of an erased partition",
    PROMISE.erased,
    inRetention("plan-erasure", "!purge?.erasure || notErasable", "true"),
  ),
  mutant(
    "wait of a vetoed erasure",
    PROMISE.staysErased,
    inRetention("plan-purges", 'purgeCase.cause === "request"', "false"),
  ),
  mutant(
    "wait of an erasure when its table's purges are cancelled",
    PROMISE.staysErased,
    inRetention("abandoned-records", " && !erasureOf(stored.record)", ""),
  ),
  mutant(
    "wait of an erasure whose table is gone",
    PROMISE.staysErased,
    inRetention("abandoned-records", "erasureOf(stored.record) ? []", "false ? []"),
  ),
  mutant("erasure as an event reads it", PROMISE.staysErased, [
    "jobs/events/register-arrivals.ts",
    " || erasureOf(stored.record)",
    "",
  ]),
  mutant("erasure as a named discovery reads it", PROMISE.staysErased, [
    "jobs/discovery/adding.ts",
    " && !erasureOf(stored.record)",
    "",
  ]),
  mutant(
    "erasure as an expiry reads it",
    PROMISE.staysErased,
    inRetention("plan-expiry", " || erasureOf(earlier.record)", ""),
  ),
  mutant(
    "erasure as a restore reads it",
    PROMISE.staysErased,
    inRetention("plan-restore", "facts.namedKeys.includes(key)", "true"),
  ),
  mutant("listing of objects for the proof of an erasure", PROMISE.absent, [
    "reports/verify/absence.ts",
    "this.checkObjects(place, remains)",
    "Promise.resolve()",
  ]),
];

export const MUTANTS = [...OF_PROTOCOLS, ...OF_VETOES, ...OF_FACTS, ...OF_VERIFY, ...OF_POLICY, ...OF_ERASURE];

export const MOST_SEEDS = 5000;

/** The first seed that shows a guard to be missing, if any does. */
export async function catchMutant({ breaks, patches }: Mutant) {
  const { failures } = await simulate({ seeds: MOST_SEEDS, patches, until: breaks });
  return failures.find(({ promise }) => promise === breaks);
}
