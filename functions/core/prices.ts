/** What storage costs, in US dollars at the list prices of us-east-1. Every figure from here is an estimate. */

import { DAY } from "./duration.js";

interface Stored {
  size: number;
  storageClass?: string;
}

interface Price {
  /** The price of storing one GB for a month. */
  dollars: number;
  /** An object that is deleted sooner is billed for this many days all the same. */
  leastDays?: number;
  /** A smaller object is billed as if it had this size. */
  leastBytes?: number;
  /** S3 adds an index to each archived object, and no query reads such an object. */
  isArchive?: true;
}

const [KB, GB, MONTH] = [1024, 2 ** 30, 30 * DAY];
const STANDARD: Price = { dollars: 0.023 };
/** Any other class counts as Standard. So does Intelligent-Tiering, because a listing does not show the tier. */
const PRICES = new Map<string | undefined, Price>([
  ["STANDARD_IA", { dollars: 0.0125, leastDays: 30, leastBytes: 128 * KB }],
  ["ONEZONE_IA", { dollars: 0.01, leastDays: 30, leastBytes: 128 * KB }],
  ["GLACIER_IR", { dollars: 0.004, leastDays: 90, leastBytes: 128 * KB }],
  ["GLACIER", { dollars: 0.0036, leastDays: 90, isArchive: true }],
  ["DEEP_ARCHIVE", { dollars: 0.00099, leastDays: 180, isArchive: true }],
]);

export const DOLLARS_PER_GET = 0.0004 / 1000;
export const DOLLARS_PER_LIST = 0.005 / 1000;

export function isArchiveClass(storageClass: string | undefined): boolean {
  return PRICES.get(storageClass)?.isArchive === true;
}

export function monthlyCostOf({ size, storageClass }: Stored): number {
  const { dollars, leastBytes = 0, isArchive } = PRICES.get(storageClass) ?? STANDARD;
  // S3 bills an archived object's index as 32 KB at the archive's price and 8 KB at Standard's price.
  const index = isArchive ? 32 * KB * dollars + 8 * KB * STANDARD.dollars : 0;
  return (Math.max(size, leastBytes) * dollars + index) / GB;
}

/**
 * What deleting an object now saves in the next month: its cost, less what an early deletion is billed for that month.
 * A listing does not show when an object entered its class, so its days count from when it was written.
 */
export function monthlySavingOf(object: Stored & { modified: number }, now: number): number {
  const billedUntil = object.modified + (PRICES.get(object.storageClass)?.leastDays ?? 0) * DAY;
  return monthlyCostOf(object) * (1 - Math.min(1, Math.max(0, billedUntil - now) / MONTH));
}

export function describeDollars(dollars: number): string {
  if (dollars > 0 && dollars < 0.005) return "under $0.01";
  const digits = dollars < 100 ? 2 : 0;
  return `$${dollars.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}
