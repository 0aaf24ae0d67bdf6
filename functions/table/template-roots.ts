/**
 * Finds the folders in which a `storage.location.template` starts. This works on an invalid template too, so that the
 * data of a broken table is still protected from deletion.
 */

import { fitsPieces } from "../core/name-pattern.js";
import type { Projection } from "./projection.js";

/** Each bucket costs a request in every run. */
const MOST_BUCKETS = 1000;

const BUCKET = /^(\w+:\/\/)([^/]*)(.*)$/s;
const PLACEHOLDER = /\$\{([^}]*)\}/g;

/** Gives a key's projection; undefined for an unknown name, such as a variable that a script left unfilled. */
export type ProjectionOf = (key: string) => Projection | undefined;

export interface TemplateRoots {
  roots: string[];
  /** Whole buckets that a query could also read, because a value in the bucket's name may go on with folders. */
  reach: string[];
  /** A key in the bucket's name whose values are not listed, so that `roots` has only the buckets that were offered. */
  openKey?: string;
}

export function hasBucketPlaceholder(template: string): boolean {
  return BUCKET.exec(template)?.[2]?.includes("${") === true;
}

/**
 * The folders before the first placeholder of the path, in each bucket that the template names. If the bucket's name
 * has a placeholder whose values are not listed, the `offered` buckets whose names fit are used instead.
 */
export function templateRoots(template: string, projectionOf: ProjectionOf, offered: string[]): TemplateRoots {
  const found: TemplateRoots = { roots: [], reach: [] };
  // Fills in the bucket's placeholders one at a time. `room` is how many buckets this text may still turn into.
  const fill = (text: string, room: number): void => {
    const [, scheme = "", bucket = "", path = ""] = BUCKET.exec(text) ?? [];
    const keys = [...bucket.matchAll(PLACEHOLDER)].map(([placeholder, name = ""]) => {
      const key = name.trim().toLowerCase();
      return { placeholder, key, projection: projectionOf(key) };
    });
    if (keys.length === 0) return void found.roots.push(fixedFolders(text));
    if (keys.some(({ projection }) => !projection)) return;
    for (const { placeholder, projection } of keys) {
      const values = projection && listOf(projection, room);
      if (!values) continue;
      for (const value of values) fill(text.split(placeholder).join(value), room / values.length);
      return;
    }
    found.openKey = keys[0]?.key;
    const fixed = bucket.toLowerCase().split(/\$\{[^}]*\}/);
    // A value that ends the name can go on with folders of its own.
    const { type, values } = keys.at(-1)?.projection ?? {};
    const mayHaveFolders = fixed.at(-1) === "" && (type === "injected" || values?.join().includes("/"));
    for (const name of new Set(offered)) {
      if (!fitsPieces(name, fixed)) continue;
      found.roots.push(fixedFolders(scheme + name + path));
      if (mayHaveFolders) found.reach.push(scheme + name);
    }
  };
  fill(template, MOST_BUCKETS);
  return found;
}

function fixedFolders(template: string): string {
  const [fixed = ""] = template.split("${", 1);
  return fixed === template ? template : fixed.slice(0, fixed.lastIndexOf("/") + 1);
}

/** Every value that a key is projected to, unless there are more than `most`. */
function listOf({ values, range, interval }: Projection, most: number): string[] | undefined {
  // Without its `$`, no value can pass for a placeholder.
  if (values?.length) return values.length > most ? undefined : values.map((value) => value.trim().replaceAll("$", ""));
  if (!range) return undefined;
  const step = interval?.count ?? 1;
  const length = Math.floor((range.most - range.least) / step) + 1;
  if (length < 1 || length > most) return undefined;
  return Array.from({ length }, (_, at) => String(range.least + at * step).padStart(range.digits, "0"));
}
