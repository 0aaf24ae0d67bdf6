/** Where a template starts. It needs no valid template, so that a broken one is protected too. */

import { InputError, quoted } from "../core/errors.js";
import { fitsPieces } from "../core/name-pattern.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { type FolderPattern, templateFolders, Unknowable } from "./folder-pattern.js";
import type { PartitionKey } from "./partition-key.js";
import type { Projection } from "./projection.js";
import { why } from "./reasons.js";
import { Root } from "./root.js";
import { readTemplate } from "./template.js";

/** Each bucket costs a request in every run. */
const MOST_BUCKETS = 1000;

const BUCKET = /^(\w+:\/\/)([^/]*)(.*)$/s;
const PLACEHOLDER = /\$\{([^}]*)\}/g;

/** Undefined for a name that the table knows nothing of, such as a variable that its script left unfilled. */
export type ProjectionOf = (key: string) => Projection | undefined;

export interface TemplateRoots {
  roots: string[];
  /** What else a query could make it read. */
  reach: string[];
  /** A key in the bucket's name whose values are not listed, so that `roots` has only the buckets that were offered. */
  openKey?: string;
}

export function hasBucketPlaceholder(template: string): boolean {
  return BUCKET.exec(template)?.[2]?.includes("${") === true;
}

/** The folders before the first placeholder, in each bucket that a template names and each of `offered` that it could. */
export function templateRoots(template: string, projectionOf: ProjectionOf, offered: string[]): TemplateRoots {
  const found: TemplateRoots = { roots: [], reach: [] };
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

const NAMES_BUCKET = /^\w+:\/\/(?![._-])[\w.-]+(?<![._-])(?:\/|$)/;

/** Splits `storage.location.template` into where it starts and what the folders from there on are called. */
export function layOutTemplate(
  template: string,
  keys: PartitionKey[],
  projections: Projection[],
  location: Prefix | undefined,
): { root: Root; folders: FolderPattern[]; gap?: Reason } {
  const pieces = readTemplate(template, keys);
  const missing = keys.find((_, at) => !pieces.includes(at));
  if (missing) throw new InputError(`The template lacks \${${missing.name}}. Every partition key must be in it.`);
  const start = String(pieces[0]);
  const projectionOf = (name: string): Projection => projections[keys.findIndex((key) => key.name === name)] ?? {};
  const { roots, openKey } = templateRoots(template, projectionOf, location ? [location.bucket] : []);
  const spansBuckets = /^s3[an]?:/i.test(start) && hasBucketPlaceholder(template);
  // With no projection, Athena has no such table either, and the bucket's name has more likely been left out.
  if (spansBuckets && openKey && !projectionOf(openKey).type)
    throw new InputError(why.bucketsUnknown({ key: openKey }));
  const misnamed = spansBuckets ? roots.find((text) => !NAMES_BUCKET.test(text)) : undefined;
  const named = roots.flatMap((text) => (spansBuckets && !NAMES_BUCKET.test(text) ? [] : (Prefix.parse(text) ?? [])));
  const places = openKey ? named.flatMap((place) => sharedPart(place, location)) : named;
  const [first] = places;
  if (!first && spansBuckets && openKey) throw new Unknowable(why.bucketsUnknown({ key: openKey }));
  if (!first && misnamed) throw new InputError(why.noBucketName(misnamed));
  if (!first) throw new InputError(`${quoted(template)} must start with s3://bucket/.`);

  const folders = templateFolders([start.slice(start.lastIndexOf("/") + 1), ...pieces.slice(1)], keys, projections);
  while (folders.at(-1)?.parts.length === 0) folders.pop();
  if (folders.some((folder) => folder.parts.length === 0) || start.includes(`${first.bucket}/${first.key}/`)) {
    throw new InputError(`${quoted(template)} has two slashes in a row. Remove one.`);
  }
  if (!spansBuckets) return { root: Root.at(first), folders };
  const root = Root.across(places, /^\w+:\/\/[^/]*(?:[^$]*\/)?/.exec(template)?.[0] ?? template);
  if (openKey) return { root, folders, gap: why.bucketsUnknown({ key: openKey, known: first.uri }) };
  return { root, folders, gap: misnamed ? why.noBucketName(misnamed) : undefined };
}

/** That a bucket's name fits does not make its data the table's. Only the table's own location says so. */
function sharedPart(place: Prefix, location: Prefix | undefined): Prefix[] {
  if (!location?.overlaps(place)) return [];
  return [location.contains(place) ? place : location];
}
