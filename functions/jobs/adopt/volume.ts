import type { StoredObject } from "../../aws/listing.js";
import { compareKeys, detached } from "../../core/key-order.js";
import { monthlyCostOf } from "../../core/prices.js";

/** Some objects: how many, how large, what they cost, and when the newest was written. */
export class Volume {
  objects = 0;
  bytes = 0;
  monthlyCost = 0;
  /** Epoch milliseconds. */
  lastWrite = 0;
  /** The first of their keys. */
  example = "";

  add(object: Omit<StoredObject, "etag">): void {
    if (this.objects++ === 0 || compareKeys(object.key, this.example) < 0) this.example = detached(object.key);
    this.bytes += object.size;
    this.monthlyCost += monthlyCostOf(object);
    this.lastWrite = Math.max(this.lastWrite, object.modified);
  }
}
