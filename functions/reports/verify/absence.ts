/**
 * `verify --partition`: checks whether any data with some values is still there, at any age. This is the proof of an
 * erasure, so nothing is excused: not a hold, a purge within its delay, or an old version. The state location is used
 * only to learn where else to look.
 */

import { attributionOf, type Rules } from "../../assess/rules.js";
import { hasCode } from "../../aws/aws-error.js";
import { listUploads } from "../../aws/uploads.js";
import { listOldVersions } from "../../aws/versions.js";
import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import { findingOf } from "../../core/finding.js";
import { Prefix, uriOf } from "../../core/prefix.js";
import { framed, type Reason } from "../../core/reason.js";
import { why as whyNot } from "../../deletion/reasons.js";
import {
  agedOf,
  type DropRecord,
  directoryOf,
  dueAt,
  erasureOf,
  locationOf,
  startOfDelay,
} from "../../drop-records/record.js";
import { DropRecords } from "../../drop-records/store.js";
import { RecordSurvey } from "../../drop-records/survey.js";
import { Registered } from "../../partitions/registered.js";
import { isOwnedBy, lookUp } from "../../runner/catalog.js";
import { readInChunks } from "../../runner/paced-chunks.js";
import type { Run } from "../../runner/run.js";
import { FOLDER_MARKER } from "../../table/layout.js";
import { otherPlacesOf } from "../../table/locations.js";
import { describeFilter, type PartitionFilter } from "../../table/partition-filter.js";
import { Root } from "../../table/root.js";
import { isInScope, type Scope } from "../../table/scope.js";
import { fullName, layoutOf, placesOf, type Table, type TableName } from "../../table/table.js";
import { matcherFor, ValueSearch, whyNotSearchable } from "../../table/value-search.js";
import { BucketRules } from "../bucket-rules.js";
import { tablesOnRecord, timelineFor } from "../history/history.js";
import { addTable } from "../history/table-history.js";
import { selectTables } from "../select-tables.js";
import { Ledger, type TableVerdict } from "./ledger.js";
import { why } from "./reasons.js";
import { Remains, type Sighted } from "./remains.js";
import { isOnlyNamed, type Verification, whyNoData } from "./verify.js";
import { removalOf } from "./version-removal.js";
import { type Owner, walkObjects } from "./walk-objects.js";

const TABLES_AT_ONCE = 2;
const PLACES_AT_ONCE = 16;

export async function verifyAbsence(
  run: Run,
  state: Prefix,
  scope: Scope,
  filter: PartitionFilter,
): Promise<Verification> {
  const onRecord = (await tablesOnRecord(await timelineFor(run, state, {}))).filter((name) => isInScope(scope, name));
  const at = isoTime(run.aws.now());
  const isNamedAndOnRecord = scope.table !== undefined && onRecord.length > 0;
  const { tables, unread } = isNamedAndOnRecord
    ? { tables: [], unread: [] }
    : await selectTables(run, { ...scope, beyond: "databases" }, () => true);
  const names = new Map([...tables.map(({ name }) => name), ...onRecord].map((name) => [fullName(name), name]));
  const buckets = new BucketRules(run.aws);
  const searches = [...names.values()].map((name) => new TableSearch(run, state, name, filter, buckets));
  await inParallel(searches, TABLES_AT_ONCE, (search) => search.ledger.tryUntilStopped(() => search.check(scope)));

  const wasErased = searches.some((search) => search.wasErased);
  // Values that were never erased were most likely mistyped, if others differ from them only by case or blanks.
  for (const { ledger, lookalikes } of wasErased ? [] : searches) if (lookalikes) ledger.add("unchecked", lookalikes);
  const checked = searches.filter(({ isRelevant }) => isRelevant).map(({ ledger }) => ledger.verdict());
  const notRead = unread.map(({ table, reason }): TableVerdict => {
    const ledger = new Ledger(table, run.voice);
    ledger.add("unchecked", reason);
    return ledger.verdict();
  });
  const all = [...checked, ...notRead].sort((a, b) => (a.table < b.table ? -1 : 1));
  const isAnyChecked = !all.every(isOnlyNamed);
  const warning = (reason: Reason | false | undefined, table?: string) =>
    reason ? findingOf(reason, run.voice, table) : [];
  return {
    at,
    passed: isAnyChecked && all.every(({ findings }) => findings.length === 0),
    tables: all,
    warnings: [
      ...(wasErased ? searches : []).flatMap(({ lookalikes, name }) =>
        warning(lookalikes && framed(`${fullName(name)}:`, lookalikes), fullName(name)),
      ),
      ...[
        !isAnyChecked && why.noTableSearched(),
        isAnyChecked && !wasErased && why.neverErased(),
        why.limitsOfProof(),
      ].flatMap((reason) => warning(reason)),
    ],
  };
}

class TableSearch {
  readonly ledger: Ledger;
  /** False for a table that is gone and never had the values, so far as its history shows. */
  isRelevant = true;
  wasErased = false;
  /** A warning about values that differ from the sought values only by case or blanks. */
  lookalikes?: Reason;
  /** For a table that is gone: where its history shows it to have been. */
  private readonly formerRoots = new Map<string, Prefix>();

  constructor(
    private readonly run: Run,
    private readonly state: Prefix,
    readonly name: TableName,
    private readonly filter: PartitionFilter,
    private readonly buckets: BucketRules,
  ) {
    this.ledger = new Ledger(fullName(name), run.voice);
  }

  async check(scope: Scope): Promise<void> {
    const { run, ledger, filter } = this;
    run.deadline.stopIfNear();
    const rules = await lookUp(run, this.name);
    ledger.attribution = attributionOf(rules);
    ledger.rule = `checked for ${describeFilter(filter)}`;
    const whyEmpty = rules.table && (await whyNoData(run, rules.table));
    const obstacle = rules.isHidden ? rules.skipped : rules.table && whyNotSearchable(rules.table, filter);
    const table = obstacle ? undefined : rules.table;
    const search = table ? new ValueSearch(table.keys, filter) : ValueSearch.byText(filter);
    const remains = new Remains(search, table?.layout);

    // The catalog, the records and the history are read in this order, so that a partition which moves on meanwhile is
    // still found.
    if (table) await this.readCatalog(table, search, remains);
    await ledger.tryTo(() => this.readRecords(rules, remains));
    await this.readHistory(rules, remains);
    const known = [...remains.current.values(), ...remains.former.values()].map(({ folder }) => folder);
    known.push(...this.formerRoots.values());
    this.isRelevant = rules.table !== undefined || rules.isHidden === true || known.length > 0 || ledger.hasLines;
    if (!isOwnedBy(rules, scope.owner)) this.isRelevant = false;
    if (whyEmpty && known.length === 0) ledger.add("excused", why.holdsNoData(whyEmpty));
    else if (obstacle && !whyEmpty) ledger.add("unchecked", obstacle);
    else if (!rules.table) ledger.add("excused", why.onlyKnownPlaces());

    const own = table ? [...placesOf(table), table.location ?? [], otherPlacesOf(table.descriptor)].flat() : [];
    const { places } = Root.across([...own, ...known], "");
    await inParallel(places, PLACES_AT_ONCE, async (place) => {
      await ledger.tryTo(() => this.checkObjects(place, remains));
      await ledger.tryTo(() => this.checkVersions(place, remains));
      await ledger.tryTo(() => this.checkUploads(place, remains));
    });
    this.lookalikes = search.lookalikes;
  }

  private async readCatalog(table: Table, search: ValueSearch, remains: Remains): Promise<void> {
    const layout = layoutOf(table);
    if (layout.gap) this.ledger.add("unchecked", layout.gap);
    const registered = await Registered.read(this.run.aws, this.name, layout, undefined);
    for (const { index, values, location, directory: folder } of registered) {
      const isMatch = search.matches(values);
      if (isMatch) this.ledger.add("overdue", why.valuesRegistered(), location);
      if (isMatch) remains.noteCurrent(location, why.valuesStored());
      else if (folder && !registered.isAtHome(index)) remains.noteOther(folder);
    }
  }

  /**
   * Reads only the records that may overlap another partition, which include erasures and custom locations. A partition
   * that expired at its usual folder is found by that folder's name.
   */
  private async readRecords(rules: Rules, remains: Remains): Promise<void> {
    const { run, name } = this;
    const records = new DropRecords(this.state, name);
    const isMatch = matcherFor(rules.table, this.filter);
    const { overlapping } = new RecordSurvey(await records.list(run.aws));
    for await (const chunk of readInChunks(run, records, overlapping.values())) {
      for (const { record } of chunk) {
        const folder = directoryOf(record);
        const isSought = isMatch({ ...agedOf(record), keys: record.keys });
        if (!isSought && folder) remains.noteOther(folder);
        if (!isSought) continue;
        if (!folder && locationOf(record))
          this.ledger.add("unchecked", whyNot.notInsideTable("notInS3"), locationOf(record));
        const reason = erasureOf(record) ? why.valuesAwaitPurge(await this.dueAtOf(rules, record)) : why.valuesStored();
        remains.noteCurrent(locationOf(record), reason);
        for (const { uri } of otherPlacesOf(record.partition.descriptor))
          remains.noteCurrent(uri, why.valuesOutsidePartitions());
      }
    }
  }

  private async dueAtOf({ table }: Rules, record: DropRecord): Promise<number> {
    const { run, name } = this;
    const holds = await run.holds.current(name, startOfDelay(record));
    const { endedAt } = holds({ table, values: record.partition.values, location: locationOf(record) });
    return dueAt(record, run.settings.purgeDelayMs, undefined, endedAt);
  }

  private async readHistory(rules: Rules, remains: Remains): Promise<void> {
    const timeline = await timelineFor(this.run, this.state, {});
    const isMatch = matcherFor(rules.table, this.filter);
    // The filter sees every entry of the table, so it also collects the roots of a table that is gone.
    timeline.filters.set(fullName(this.name), (partition) => {
      const root = rules.table ? undefined : rootAbove(partition.location);
      if (root) this.formerRoots.set(root.uri, root);
      return isMatch(partition);
    });
    await addTable(timeline, this.name);
    for (const gap of timeline.gaps) this.ledger.add("unchecked", why.historyUnread(gap));
    for (const { action, at, location } of timeline.entries()) {
      this.wasErased ||= action === "erased";
      const folder = Prefix.parse(location);
      if (folder) remains.former.set(folder.uri, { folder, until: Date.parse(at) });
    }
  }

  private checkObjects(place: Prefix, remains: Remains): Promise<void> {
    const ownerOf = (object: Sighted): Owner | undefined => {
      const found = remains.of(object);
      return (
        found && {
          folder: found.folder,
          isShared: found.folder.contains(place),
          enter: (data) => this.ledger.add(found.standing, found.reason, data.location, data),
        }
      );
    };
    return walkObjects(this.run.aws, place, ownerOf, isNoMarker);
  }

  private async checkVersions(place: Prefix, remains: Remains): Promise<void> {
    const { aws } = this.run;
    const rules = await this.buckets.versionRulesOf(place);
    if (!rules) return;
    // A partition may have been a single file, whose key has no slash.
    const isPartition = remains.current.has(place.uri) || remains.former.has(place.uri);
    const start = isPartition ? { bucket: place.bucket, key: place.key.slice(0, -1) } : place;
    for await (const page of listOldVersions(aws, start)) {
      for (const version of page.filter(isNoMarker)) {
        const object = { bucket: place.bucket, ...version };
        const found = place.contains(Prefix.bucket(place.bucket).child(version.key)) && remains.of(object);
        if (!found) continue;
        const removal = removalOf(version, rules.lifecycle);
        const at = "at" in removal ? Math.max(removal.at, version.modified + (rules.lockMs ?? 0)) : undefined;
        const reason = found.standing === "overdue" ? why.valuesInOldVersions(at) : found.reason;
        this.ledger.add(found.standing, reason, uriOf(object), { objects: 1, bytes: version.size });
      }
    }
  }

  private async checkUploads(place: Prefix, remains: Remains): Promise<void> {
    const uploads = await listUploads(this.run.aws, place).catch((error) =>
      hasCode(error, "NoSuchBucket") ? [] : Promise.reject(error),
    );
    for (const { key, began } of uploads) {
      // An upload's size is unknown. A size of 1 keeps the upload from being ignored as an empty object.
      const object = { bucket: place.bucket, key, size: 1, modified: began };
      const found = remains.of(object);
      if (found)
        this.ledger.add(
          found.standing,
          found.standing === "overdue" ? why.valuesInUploads() : found.reason,
          uriOf(object),
        );
    }
  }
}

/** A table that is gone was at the folder above its partitions' first `key=value`. */
function rootAbove(location: string | undefined): Prefix | undefined {
  return Prefix.parse(/^(s3\w?:\/\/[^/]+\/(?:[^/=]*\/)*)[^/=]+=/.exec(location ?? "")?.[1]);
}

/** False for an empty object that only marks a folder. The folders above an erased partition may keep such markers. */
function isNoMarker({ key, size }: { key: string; size: number }): boolean {
  return size > 0 || !(key.endsWith("/") || key.endsWith(FOLDER_MARKER));
}
