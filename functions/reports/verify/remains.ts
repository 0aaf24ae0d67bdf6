/**
 * For `verify --partition`: decides for each object whether it has the sought values, has other values, or cannot be
 * told.
 */

import type { StoredObject } from "../../aws/listing.js";
import { type Address, Prefix } from "../../core/prefix.js";
import type { Reason } from "../../core/reason.js";
import { interpretationsOf } from "../../core/resolved-location.js";
import type { Layout } from "../../table/layout.js";
import type { ValueSearch } from "../../table/value-search.js";
import { nearestIn } from "./owners.js";
import { why } from "./reasons.js";
import { isData } from "./walk-objects.js";

export type Sighted = Address & Pick<StoredObject, "size" | "modified">;

export interface Remainder {
  standing: "overdue" | "unchecked";
  reason: Reason;
  folder: Prefix;
}

export class Remains {
  /** Each map is by URI. These are the locations that a partition or a drop record with the values has now. */
  readonly current = new Map<string, { folder: Prefix; reason: Reason }>();
  /** The locations that only the history ties to the values, each with the time of its latest entry. */
  readonly former = new Map<string, { folder: Prefix; until: number }>();
  /** The custom locations of partitions and drop records with other values. */
  private readonly others = new Map<string, Prefix>();

  constructor(
    private readonly search: ValueSearch,
    private readonly layout: Layout | undefined,
  ) {}

  /**
   * Notes a location that has the sought values, in every interpretation. An engine may read a location such as `in//a`
   * or `in/a-*.csv` differently from how S3 lists it.
   */
  noteCurrent(location: string, reason: Reason): void {
    for (const folder of interpretationsOf(location)) this.current.set(folder.uri, { folder, reason });
  }

  /**
   * Notes the custom location of a partition with other values. A location above the partitions' folders is ignored,
   * since it says nothing of what lies under it.
   */
  noteOther(folder: Prefix): void {
    const { layout } = this;
    if (layout?.root.reachesInto(folder)) return;
    if (layout?.root.contains(folder) && layout.isAbovePartitions(layout.root.relative(folder))) return;
    this.others.set(folder.uri, folder);
  }

  /** Undefined for an object that has other values, or that contains no rows and lies in no folder of these values. */
  of(object: Sighted): Remainder | undefined {
    const { layout, search } = this;
    const asFolder = Prefix.bucket(object.bucket).child(object.key);
    const current = nearestIn(this.current, asFolder);
    if (current) return { standing: "overdue", ...current };

    const path = layout?.root.contains(object) ? layout.root.relative(object) : undefined;
    const placed = path === undefined ? undefined : layout?.classify(path);
    const home = placed?.kind === "partition" ? layout?.root.child(placed.path) : undefined;
    if (placed?.kind === "partition" && home && search.matches(placed.values))
      return { standing: "overdue", reason: why.valuesStored(), folder: home };

    const named = layout && path !== undefined ? search.inPath(layout, path) : search.namedIn(object.key);
    const [former, other] = [nearestIn(this.former, asFolder), nearestIn(this.others, asFolder)];
    // A former location may be the folder of other values, or lie above such a folder. It may also have been given to
    // another partition since.
    const isTakenOver = former && ((home && former.folder.contains(home)) || (other && object.modified > former.until));
    const folder = Prefix.bucket(object.bucket).child(object.key.replace(/[^/]+$/, ""));
    if (named === "these" || (former && !isTakenOver && isData(object)))
      return { standing: "overdue", reason: why.valuesOutsidePartitions(), folder };
    // Without a layout, as for a table that is gone, only a path's own names can tie it to the table.
    if (!layout || home || other || named === "others" || !isData(object)) return undefined;
    return { standing: "unchecked", reason: why.valuesUnknown(), folder };
  }
}
