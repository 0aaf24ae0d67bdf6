import { containsAnything, listObjects, listPages, type StoredObject } from "../../aws/listing.js";
import { inParallel } from "../../core/concurrency.js";
import { isoTime } from "../../core/duration.js";
import { reasonUnlessStopped } from "../../core/errors.js";
import { type Finding, findingOf } from "../../core/finding.js";
import { compareKeys, detached } from "../../core/key-order.js";
import { PathIndex } from "../../core/path-index.js";
import { type Prefix, uriOf } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { interpretationsOf } from "../../core/resolved-location.js";
import { Volume } from "../../jobs/adopt/volume.js";
import { readReferences } from "../../references/reference-set.js";
import type { Run } from "../../runner/run.js";
import { isLive } from "../../session/nested.js";
import { MARKER_NAME } from "../../session/session.js";
import { FOLDER_MARKER } from "../../table/layout.js";
import { found } from "./reasons.js";

export interface Orphan {
  /** A prefix, which ends in a slash, or one file that lies beside a prefix in use. */
  location: string;
  objects: number;
  bytes: number;
  monthlyCost: number;
  lastModified: string;
}

/** The totals are of all orphans, listed or not. */
export interface OrphanSearch {
  location: string;
  /** False if part of the catalog or of the location could not be read. The findings then say which. */
  complete: boolean;
  count: number;
  objects: number;
  bytes: number;
  /** Null unless the search is complete. */
  monthlyCost: number | null;
  findings: Finding[];
}

const MOST_LISTED = 10_000;
const MOST_FINDINGS = 20;

/**
 * Finds the orphans under `root`, largest first: the highest prefixes that overlap no location in the catalog and no
 * hold.
 */
export async function findOrphans(run: Run, root: Prefix): Promise<{ orphans: Orphan[]; search: OrphanSearch }> {
  const references = await readReferences(run.aws, run.settings, [root]);
  const { holds, doubt } = await run.holds.inForce();
  const held = holds.flatMap(({ scope, locations = [] }) => [scope.location, ...locations].flatMap(interpretationsOf));
  const places = [...references.overlapping(root), ...held].map(({ uri }) => uri);
  const { state, referencesIgnore } = run.settings;
  const walk = new OrphanWalk(run, root);
  if (referencesIgnore) walk.problems.push(found.referencesIgnored(referencesIgnore.text));
  walk.problems.push(...references.gaps.map(found.referencesUnread), ...(doubt ? [doubt] : []));
  await walk.visit(root, new PathIndex([...places, ...(state ? [state.uri] : [])], (uri) => uri));
  const findings = walk.problems.slice(0, MOST_FINDINGS).map((problem) => findingOf(problem, run.voice));
  const complete = findings.length === 0;
  if (complete && walk.totals.count === 0 && !(await containsAnything(run.aws, root)))
    findings.push(findingOf(found.nothingToSearch(root.uri)));
  const monthlyCost = complete ? walk.totals.monthlyCost : null;
  return { orphans: walk.largest(), search: { ...walk.totals, monthlyCost, complete, findings } };
}

const isAny = (items: Iterator<unknown>): boolean => !items.next().done;

/**
 * Walks down from the root. A folder inside a location in use is skipped, a folder that contains such a location is
 * entered, and any other folder is measured as one orphan.
 */
class OrphanWalk {
  readonly problems: Reason[] = [];
  readonly totals: Omit<OrphanSearch, "complete" | "findings"> & { monthlyCost: number };
  private orphans: Orphan[] = [];

  constructor(
    private readonly run: Run,
    root: Prefix,
  ) {
    this.totals = { location: root.uri, count: 0, objects: 0, bytes: 0, monthlyCost: 0 };
  }

  largest(): Orphan[] {
    return this.orphans.sort((a, b) => b.bytes - a.bytes || compareKeys(a.location, b.location)).slice(0, MOST_LISTED);
  }

  async visit(prefix: Prefix, inUse: PathIndex<string>): Promise<void> {
    this.run.deadline.stopIfNear();
    if (isAny(inUse.containing(prefix.uri))) return;
    try {
      await (isAny(inUse.within(prefix.uri)) ? this.descend(prefix, inUse) : this.measure(prefix));
    } catch (error) {
      this.problems.push(found.listingFailed(reasonUnlessStopped(error)));
    }
  }

  private async descend(prefix: Prefix, inUse: PathIndex<string>): Promise<void> {
    for await (const page of listPages(this.run.aws, prefix, { delimiter: "/" })) {
      for (const object of page.objects) this.visitFile(prefix, object, inUse);
      await inParallel(page.prefixes, 16, (key) => this.visit(prefix.child(key.slice(prefix.key.length)), inUse));
    }
  }

  /** Counts a loose file as an orphan, unless it only marks a folder or a location in use names this very file. */
  private visitFile({ bucket, key: folder }: Prefix, object: StoredObject, inUse: PathIndex<string>): void {
    const uri = uriOf({ bucket, key: object.key });
    if (object.key === folder || uri.endsWith(FOLDER_MARKER) || isAny(inUse.containing(`${uri}/`))) return;
    const size = new Volume();
    size.add(object);
    this.add(uri, size);
  }

  /** Measures a prefix that nothing refers to. It is an orphan, unless a live scratch session lies somewhere inside. */
  private async measure(prefix: Prefix): Promise<void> {
    const { aws } = this.run;
    const size = new Volume();
    const sessions: string[] = [];
    for await (const page of listObjects(aws, prefix)) {
      for (const object of page) size.add(object);
      const markers = page
        .filter(({ key }) => key.endsWith(`/${MARKER_NAME}`))
        .map(({ key }) => ({ bucket: prefix.bucket, key }));
      await inParallel(markers, 16, async (marker) => {
        if (await isLive(aws, marker)) sessions.push(uriOf(marker).slice(0, -MARKER_NAME.length));
      });
    }
    if (sessions.length > 0) await this.visit(prefix, new PathIndex(sessions, (uri) => uri));
    else if (size.objects > 0) this.add(prefix.uri, size);
  }

  private add(location: string, { objects, bytes, monthlyCost, lastWrite }: Volume): void {
    this.totals.count++;
    this.totals.objects += objects;
    this.totals.bytes += bytes;
    this.totals.monthlyCost += monthlyCost;
    this.orphans.push({ location: detached(location), objects, bytes, monthlyCost, lastModified: isoTime(lastWrite) });
    if (this.orphans.length >= 2 * MOST_LISTED) this.orphans = this.largest();
  }
}
