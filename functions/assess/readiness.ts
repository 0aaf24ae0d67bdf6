/**
 * Decides when a folder is ready to be read, by the table's ready marker or quiet time. tablekeeper registers no folder
 * before then, so that queries do not read a partition that is half written.
 */

import type { Aws } from "../aws/aws.js";
import { findObject, listObjects, type StoredObject } from "../aws/listing.js";
import type { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import type { Settings } from "../core/settings.js";
import { findFileAt } from "../listing/location-kind.js";
import { isDataFile } from "../table/data-file.js";
import { isStagingName } from "../table/staging-names.js";
import { placesOf, type Table } from "../table/table.js";
import { endOfSpan } from "../table/value-time.js";
import { why } from "./reasons.js";

/** What a writer leaves when it has finished, even for a day with no rows. */
const SUCCESS = "_SUCCESS";

/** What a folder's objects say of its writers. Times are epoch milliseconds, and 0 stands for never. */
export interface Writes {
  lastWrite: number;
  lastStagingWrite: number;
  /** Whether the folder has a data file that is not empty, or the marker of a writer that had no rows. */
  hasOutput: boolean;
  hasMarker: boolean;
}

export const noWrites = (): Writes => ({ lastWrite: 0, lastStagingWrite: 0, hasOutput: false, hasMarker: false });

export function hasReadinessRule({
  properties: { readyMarker, rootMarker, quietMs, additionBlockedBy },
}: Table): boolean {
  return [readyMarker, rootMarker, quietMs, additionBlockedBy].some((it) => it !== undefined);
}

/** Judges the folders of one table, for one plan. */
export class Readiness {
  private readonly rootMarkers = new Map<string, Promise<number | undefined>>();

  constructor(
    private readonly aws: Aws,
    private readonly settings: Settings,
    private readonly table: Table,
  ) {}

  /** Adds one object to `writes`. `name` is the object's key relative to the partition's folder. */
  note(writes: Writes, name: string, { key, modified, size }: StoredObject): void {
    const isStaged = (folder: string): boolean => isStagingName(folder, this.settings.stagingNames);
    writes.lastWrite = Math.max(writes.lastWrite, modified);
    if (name.split("/").slice(0, -1).some(isStaged))
      writes.lastStagingWrite = Math.max(writes.lastStagingWrite, modified);
    writes.hasMarker ||= name === this.table.properties.readyMarker;
    writes.hasOutput ||= name === SUCCESS || writes.hasMarker || (size > 0 && name !== "" && isDataFile(key, name));
  }

  /** Why a folder may not be added yet. A caller that has listed the folder passes `writes`, to save requests. */
  async whyNotReady(directory: Prefix, values: string[], writes?: Writes): Promise<Reason | undefined> {
    const { aws, table } = this;
    const { readyMarker, rootMarker, quietMs, timestamp, additionBlockedBy } = table.properties;
    if (additionBlockedBy) return additionBlockedBy;
    if (readyMarker && !(writes?.hasMarker ?? (await findObject(aws, directory.object(readyMarker)))))
      return why.notReady(readyMarker);
    if (!rootMarker && !quietMs) return undefined;

    const spanEnd = (quietMs && timestamp && endOfSpan(timestamp, values, directory.location)) || 0;
    if (quietMs && aws.now() < spanEnd + quietMs) return why.spanNotOver({ spanEnd, quietMs });
    // The marker is read before the folder. So a file that is written in between is seen, and counts as newer than the
    // marker.
    const markedAt = rootMarker ? await this.rootMarkerOver(directory, rootMarker) : undefined;
    if (rootMarker && markedAt === undefined) return why.awaitsRootMarker(rootMarker);
    const whyBusy = ({ lastWrite, lastStagingWrite }: Writes): Reason | undefined => {
      if (rootMarker && lastWrite > (markedAt ?? 0)) return why.awaitsRootMarker(rootMarker);
      if (!quietMs) return undefined;
      if (aws.now() < lastWrite + quietMs) return why.notQuietYet({ lastWrite, quietMs });
      // A task can run for hours without a write, so a staging folder is in use until the cleaner would remove it.
      const idleAt = lastStagingWrite + this.settings.stagingMaxIdleMs;
      return lastStagingWrite > 0 && aws.now() < idleAt ? why.stagingInUse(idleAt) : undefined;
    };
    const seen = writes ?? (await this.list(directory, (soFar) => whyBusy(soFar) !== undefined));
    return whyBusy(seen) ?? (seen.hasOutput ? undefined : why.noOutput());
  }

  /**
   * Why a pipeline may not read a registered partition yet. Reading always needs some output, even without a readiness
   * rule.
   */
  async whyNotReadable(directory: Prefix, values: string[]): Promise<Reason | undefined> {
    const { rootMarker, quietMs } = this.table.properties;
    const notReady = await this.whyNotReady(directory, values);
    // With a root marker or a quiet time, `whyNotReady` has already checked for output.
    if (notReady || rootMarker || quietMs) return notReady;
    return (await this.list(directory, ({ hasOutput }) => hasOutput)).hasOutput ? undefined : why.noOutput();
  }

  private async list(directory: Prefix, isEnough: (writes: Writes) => boolean): Promise<Writes> {
    const writes = noWrites();
    for await (const page of listObjects(this.aws, directory)) {
      for (const object of page) this.note(writes, object.key.slice(directory.key.length), object);
      if (isEnough(writes)) break;
    }
    // A partition's location may be a single file.
    const file = writes.lastWrite === 0 && (await findFileAt(this.aws, directory));
    return file ? { ...writes, lastWrite: file.modified, hasOutput: file.size > 0 } : writes;
  }

  /** When the marker was written in the root that contains the directory. Undefined if that root has no marker. */
  private rootMarkerOver(directory: Prefix, name: string): Promise<number | undefined> {
    const places = placesOf(this.table);
    const root = places.find((place) => place.contains(directory)) ?? (places[0] as Prefix);
    const time = this.rootMarkers.get(root.uri) ?? findObject(this.aws, root.object(name)).then((it) => it?.modified);
    this.rootMarkers.set(root.uri, time);
    return time;
  }
}
