/**
 * Finds the `Owner` of each object for `verify`: the innermost registered partition, drop record or partition's folder
 * that contains the object, or else a stray folder. An object that may stay has no owner.
 */

import { ageCountsFrom } from "../../assess/expiry.js";
import { why as whyNot } from "../../assess/reasons.js";
import { DAY } from "../../core/duration.js";
import { type Address, Prefix } from "../../core/prefix.js";
import type { RegisteredPartition } from "../../partitions/registered.js";
import type { PartitionDirectory } from "../../table/layout.js";
import { otherPlacesOf } from "../../table/locations.js";
import type { Inspection, Standard } from "./inspection.js";
import { why } from "./reasons.js";
import type { OldData, Owner } from "./walk-objects.js";

export class Owners {
  /** Where to look, beside the places of the drop records. */
  readonly places: Prefix[];
  private readonly outside = new Map<string, RegisteredPartition>();
  /** The timestamps, up to now, of the partitions that have data. Only `keep-newest` needs them. */
  private readonly timesWithData = new Set<number>();
  /** The data of each partition that `keep-newest` keeps past the period, by the partition's index. */
  private readonly spared = new Map<number, OldData>();

  constructor(
    private readonly inspection: Inspection,
    private readonly standard: Standard,
  ) {
    const { table, layout, registered, retention } = standard;
    this.places = [...layout.root.places, ...[table.location ?? [], otherPlacesOf(table.descriptor)].flat()];
    for (const partition of registered) {
      const { directory } = partition;
      if (!directory || layout.root.contains(directory)) continue;
      this.outside.set(directory.uri, partition);
      // With a timestamp and no `keep-newest`, the values alone show whether the partition is overdue, so its folder
      // need not be listed.
      if (retention.keepNewest > 0 || !retention.timestamp) this.places.push(directory);
    }
  }

  /** `ofRecord` is the innermost drop record. If a registered partition has the same folder, that partition wins. */
  of(object: Address, ofRecord: Owner | undefined): Owner | undefined {
    const { layout } = this.standard;
    const asFolder = Prefix.bucket(object.bucket).child(object.key);
    const placed = layout.root.contains(object) ? layout.classify(layout.root.relative(object)) : undefined;
    const partition = this.registeredAt(asFolder);
    // The longest key is the innermost folder. In a tie, the earlier candidate wins.
    const depths = [
      partition?.directory,
      ofRecord?.folder,
      placed?.kind === "partition" ? layout.root.child(placed.path) : undefined,
    ].map((folder) => folder?.key.length ?? -1);
    const nearest = depths.indexOf(Math.max(...depths));
    if (partition && nearest === 0) return this.ofRegistered(partition);
    if (ofRecord && nearest === 1) return ofRecord;
    if (placed?.kind === "partition") return this.ofUnregistered(placed);
    return this.ofStray(object, placed?.path);
  }

  /** Call this once every place has been listed. `keep-newest` excuses as many timestamps as it names, and no more. */
  enterSpared(): void {
    const { registered, rule, retention, table } = this.standard;
    const oldest = [...this.timesWithData].sort((a, b) => b - a)[retention.keepNewest - 1] ?? Number.NEGATIVE_INFINITY;
    for (const partition of retention.keepNewest > 0 ? registered : []) {
      if (rule(partition) !== "spared") continue;
      const data = this.spared.get(partition.index);
      if (data && (ageCountsFrom(retention, partition) ?? 0) < oldest)
        this.inspection.enter(why.sparedBeyondNewest(table.properties.readyMarker), partition, data);
      else this.inspection.ledger.add("excused", whyNot.keptNewest(), partition.location);
    }
  }

  /** Whether an object lies in a partition that is young by its values. */
  isYoung(object: Prefix): boolean {
    const { layout, retention, rule } = this.standard;
    const partition = retention.timestamp && this.registeredAt(object);
    return (
      partition !== undefined &&
      !layout.isAbovePartitions(this.standard.registered.pathOf(partition.index) ?? "") &&
      rule(partition) === "fresh"
    );
  }

  private registeredAt(folder: Prefix): RegisteredPartition | undefined {
    const { layout, registered } = this.standard;
    const inside = layout.root.contains(folder) ? [...registered.containing(folder)].at(-1) : undefined;
    return inside ?? nearestIn(this.outside, folder);
  }

  /** An expired partition gets no owner here, because the check of the catalog has already reported it. */
  private ofRegistered(partition: RegisteredPartition): Owner | undefined {
    const { layout, retention, rule, cutoff } = this.standard;
    const [folder, verdict] = [partition.directory as Prefix, rule(partition)];
    const time = ageCountsFrom(retention, partition) ?? Number.POSITIVE_INFINITY;
    if (retention.keepNewest > 0 && time <= this.inspection.around.now) this.timesWithData.add(time);
    if (verdict === "spared") return { folder, enter: (data) => void this.spared.set(partition.index, data) };
    if (verdict !== "fresh") return undefined;
    // A partition at the table's root says nothing of the age of all that lies there.
    if (retention.timestamp && !layout.root.reachesInto(folder)) return undefined;
    const reason = retention.timestamp ? why.strayData() : why.oldFilesInNewPartitions();
    // Files are written before their partition is registered, so they pass the period a little before it does.
    const writtenFrom = retention.timestamp ? cutoff : time - Math.min(DAY, retention.periodMs);
    return {
      folder,
      cutoff: Math.min(cutoff, writtenFrom),
      enter: (data) => this.inspection.enter(reason, { ...data, values: partition.values }, data),
    };
  }

  private ofUnregistered(placed: PartitionDirectory): Owner | undefined {
    const { values, path } = placed;
    const { inspection, standard } = this;
    const { table, layout, view, rule, retention, cutoff } = standard;
    const isDated = retention.timestamp !== undefined;
    const verdict = isDated ? rule({ values }) : "expired";
    if (verdict === "fresh") return undefined;
    const folder = layout.root.child(path);
    const enter = async (data: OldData): Promise<void> => {
      if (verdict === "undated")
        return inspection.ledger.add("unchecked", why.undatedPartitions(), data.location, data);
      // Where age counts from creation, registering a folder would start its period afresh.
      const isDiscoverable =
        isDated && table.properties.mode !== "DROP" && (await view.assessFolder(placed)).state === "unregistered";
      const obstacle = isDiscoverable ? inspection.obstacleTo({ values }) : undefined;
      inspection.enter(why.unregisteredFolders({ table, obstacle, isDiscoverable }), { ...data, values }, data);
    };
    return { folder, cutoff: isDated ? undefined : cutoff, enter };
  }

  /** `path` is where the object stops fitting the layout, if it lies in the layout's root. */
  private ofStray(object: Address, path: string | undefined): Owner {
    const { table, layout, cutoff } = this.standard;
    const isBeside = path === undefined && table.location?.contains(object) === true;
    const enter = (data: OldData): void =>
      this.inspection.enter(isBeside ? why.dataBesideTemplate() : why.strayData(), data, data);
    if (path?.endsWith("/")) return { folder: layout.root.child(path), cutoff, enter };
    const folder = Prefix.bucket(object.bucket).child(object.key.replace(/[^/]+$/, ""));
    return { folder, cutoff, enter, isShared: path !== undefined || folder.overlaps(layout.root.places[0] ?? folder) };
  }
}

/** The entry of the innermost folder that is or contains `folder`, in a map by URI. */
export function nearestIn<Value>(byUri: Map<string, Value>, { uri }: Prefix): Value | undefined {
  for (let end = uri.length; byUri.size > 0 && end > "s3://".length; end = uri.lastIndexOf("/", end - 2) + 1) {
    const value = byUri.get(uri.slice(0, end));
    if (value) return value;
  }
  return undefined;
}
