/** Counts and sizes: adding them up, and writing them for people. */
import type { Size } from "./report.js";

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first few names, and how many more there are. */
export function firstFew(names: string[], most = 5): string {
  return `${names.slice(0, most).join(", ")}${names.length > most ? `, and ${names.length - most} more` : ""}`;
}

export function describeBytes(bytes: number): string {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTP"[power - 1]}iB`;
}

export function describeSize({ objects = 0, bytes = 0 }: Partial<Size>): string {
  return `${counted(objects, "object")}, ${describeBytes(bytes)}`;
}

export function addObject(total: Size, bytes: number): void {
  total.objects++;
  total.bytes += bytes;
}

export const NOTHING: Readonly<Size> = { objects: 0, bytes: 0 };

export function plus(a: Size = NOTHING, b: Size = NOTHING): Size {
  return { objects: a.objects + b.objects, bytes: a.bytes + b.bytes };
}

/** The difference of two sizes. Neither count goes below zero. */
export function minus(a: Size, b: Size = NOTHING): Size {
  return { objects: Math.max(0, a.objects - b.objects), bytes: Math.max(0, a.bytes - b.bytes) };
}
