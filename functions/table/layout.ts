import { digest } from "../core/digest.js";
import type { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { tidy } from "../core/typed-text.js";
import { writeInFormat } from "./date-format.js";
import { type FolderPattern, hiveFolders, keyNameIn, matchFolder, type Slot, writePath } from "./folder-pattern.js";
import { formerIdentityOf } from "./former-spelling.js";
import { DEFAULT_PARTITION } from "./hive-escape.js";
import { identityOf, isTime, type PartitionKey } from "./partition-key.js";
import type { Projection } from "./projection.js";
import { extentOf } from "./ragged-enums.js";
import { afterInjected, why } from "./reasons.js";
import { Root } from "./root.js";
import { SlotValues } from "./slot-values.js";
import { layOutTemplate } from "./template-layout.js";
import { readTime } from "./typed-values.js";

/** A partition's directory. `path` is relative to the layout's root and ends in a slash. */
export interface PartitionDirectory {
  kind: "partition";
  path: string;
  /** The values, as the catalog should store them. */
  values: string[];
  /** The values as the folders spell them, which is how other tools register them: `01` where `values` has `1`. */
  spelled: string[];
  /** One text for all the spellings of the values. See `identityOf`. */
  identity: string;
  /** The identity that an earlier version gave the partition, if that was different. */
  formerIdentity?: string;
}

/**
 * Where an object's key belongs in a table. Except for `inner`, every key under `path` gets the same answer.
 * - `stray`: the path cannot belong to any partition.
 * - `hidden`: queries ignore the path, as they do `_temporary/`.
 * - `unwanted`: a `partition` filter rules the path out.
 * - `inner`: the path is a directory above the partitions' directories.
 */
export type Placement =
  | PartitionDirectory
  | { kind: "stray"; path: string; reason: Reason }
  | { kind: "hidden" | "unwanted" | "inner"; path: string };

/** For each key, the value asked for (as `compareAs` gives it), or undefined for any. */
export type Wanted = readonly (string | undefined)[];

/**
 * Whether a value is the one asked for. Blanks and quotes around `asked` may have been left by a shell, so both forms
 * match.
 */
export function isAsked(key: PartitionKey | undefined, value: string, asked: string): boolean {
  const compared = key?.compareAs(value);
  return compared === asked || compared === tidy(asked);
}

/** The ending of an empty object that stands for a folder, as in `dt=1_$folder$`. */
export const FOLDER_MARKER = "_$folder$";

export function isHiddenName(name: string): boolean {
  return name.startsWith("_") || name.startsWith(".");
}

/**
 * Which folder of a table is which partition, by Hive's `key=value` rule or by the table's template. Other code asks
 * the layout, and never works from the table's raw location.
 */
export class Layout {
  private constructor(
    readonly root: Root,
    readonly keys: PartitionKey[],
    readonly projections: Projection[],
    private readonly folders: FolderPattern[],
    readonly isTemplate: boolean,
    /** Why the table may have partitions outside the root. */
    readonly gap?: Reason,
  ) {}

  static hive(root: Prefix, keys: PartitionKey[], projections: Projection[] = []): Layout {
    return new Layout(Root.at(root), keys, projections, hiveFolders(keys, projections), false);
  }

  /**
   * `location` is the table's own. If the template's bucket has a placeholder whose values are not listed, only that
   * location is searched.
   */
  static fromTemplate(
    template: string,
    keys: PartitionKey[],
    projections: Projection[] = [],
    location?: Prefix,
  ): Layout {
    const { root, folders, gap } = layOutTemplate(template, keys, projections, location);
    return new Layout(root, keys, projections, folders, true, gap);
  }

  /** A digest of the root, the keys and the folder patterns. If it changes, discovery starts its listing again. */
  get signature(): string {
    return digest(this.root.id, this.keys, this.folders);
  }

  /** How many folders lie between the root and a partition's files, at the least. */
  get depth(): number {
    return this.folders.length;
  }

  /** The values of the last key's enum whose folders contain the folders of other values, as `a` does beside `a/b`. */
  get nestedValues(): { at: number; key: string; value: string }[] {
    const last = this.folders.at(-1)?.parts.at(-1);
    if (typeof last !== "object" || !last.ragged) return [];
    const key = this.keys[last.key]?.name ?? "";
    return [...last.ragged.stems].flatMap((value) =>
      last.ragged?.values.has(value) ? { at: last.key, key, value } : [],
    );
  }

  /** The name of the last key, if its projection is `injected` and so its values may span further folders. */
  get openEnd(): string | undefined {
    const last = this.folders.at(-1)?.parts.at(-1);
    return typeof last === "object" ? this.keyThatMayGoOn(last) : undefined;
  }

  /** How many of the top folders a filter fixes completely. Those levels are cheaper to list one by one. */
  depthFixedBy(wanted: Wanted): number {
    const open = (part: string | Slot): boolean => typeof part === "object" && wanted[part.key] === undefined;
    const at = this.folders.findIndex((folder) => folder.parts.some(open));
    return at < 0 ? this.depth : at;
  }

  /** The partition whose folder is this directory, or contains it. */
  partitionAt(directory: Prefix | undefined): PartitionDirectory | undefined {
    const placed =
      directory && this.root.contains(directory) ? this.classify(this.root.relative(directory)) : undefined;
    return placed?.kind === "partition" ? placed : undefined;
  }

  /** Classifies a key, or the start of one, given relative to the root. */
  classify(key: string, wanted: Wanted = []): Placement {
    const found = new SlotValues(this.keys, this.projections);
    const { values, spelled } = found;
    let at = 0;
    for (let depth = 0; depth < this.folders.length; depth++) {
      const folder = this.folders[depth] as FolderPattern;
      let end = key.indexOf("/", at) + 1;
      // The answer must be true of every key under `path`, so `path` includes any folder that was read to find a
      // value's end.
      let seen = end;
      if (folder.ragged && end > 0) ({ end, seen } = extentOf(folder, key, at, spelled, depth === this.depth - 1));
      if (end === 0) return classifyAbovePartitions(key, key.slice(key.lastIndexOf("/") + 1), folder);
      const [name, path] = [key.slice(at, end - 1), key.slice(0, seen)];
      const filled = matchFolder(folder, name);
      if (isHiddenName(name) && !(filled && takesHidden(folder, name))) return { kind: "hidden", path };
      if (folder.ragged && /\/[_.]/.test(name) && !filled?.some(isListed)) return { kind: "hidden", path };
      if (!filled) return { kind: "stray", path, reason: this.whyStray(depth, this.whyMisnamed(folder, name)) };
      for (const [slot, text] of filled) {
        const reason = found.fill(slot, text);
        if (reason) return { kind: "stray", path, reason: this.whyStray(depth, reason) };
        const [value, asked] = [values[slot.key], wanted[slot.key]];
        if (value === undefined || asked === undefined) continue;
        if (!isAsked(this.keys[slot.key], value, asked)) return { kind: "unwanted", path };
      }
      at = end;
    }
    const [identity, formerIdentity] = [identityOf(this.keys, values), formerIdentityOf(this.keys, spelled, values)];
    return { kind: "partition", path: key.slice(0, at), values, spelled, identity, formerIdentity };
  }

  /** Whether discovery would register exactly this directory as this partition. If not, its location is custom. */
  isHome(path: string, identity: string): boolean {
    const placed = this.classify(path);
    return (
      placed.kind === "partition" && placed.path === path && [placed.identity, placed.formerIdentity].includes(identity)
    );
  }

  /** The same as `isHome`, for a partition's location and values. */
  isOwnFolder(directory: Prefix | undefined, values: string[]): boolean {
    if (!directory || !this.root.contains(directory)) return false;
    return this.isHome(this.root.relative(directory), identityOf(this.keys, values));
  }

  /** The few directories in which writers usually put these values. They may lie in others too. */
  usualPathsOf(values: string[]): string[] {
    const spellings = this.keys.map((key, at) => {
      const [value, format] = [values[at] ?? "", this.projections[at]?.format];
      const fields = format && isTime(key) ? readTime(value)?.fields : undefined;
      return format && fields ? [writeInFormat(format, fields)] : [value, ...key.usualSpellings(value)];
    });
    // Each way spells every key alike: as given, or in its first or second usual spelling. Mixtures are not tried.
    const ways = [0, 1, 2].map((way) => spellings.map((texts) => texts[way] ?? texts[0] ?? ""));
    const paths = new Set(ways.map((texts) => writePath(this.folders, texts)));
    return [...paths].filter((path) => this.isHome(path, identityOf(this.keys, values)));
  }

  /** Whether a directory, given relative to the root, lies between the root and the partitions' directories. */
  isAbovePartitions(path: string): boolean {
    return path !== "" && this.classify(path).kind === "inner";
  }

  private whyMisnamed({ keyName, text }: FolderPattern, name: string): Reason {
    if (this.isTemplate || keyName === undefined) return why.strayFolder(text);
    const found = keyNameIn(name);
    if (found === undefined) return why.strayBareFolder(keyName);
    const isKey = this.keys.some((key) => key.name === found);
    return (isKey ? why.strayKeyOrder : why.strayKeyName)({ found, key: keyName });
  }

  /** A folder after an injected value may be part of that value, so the reason then gets a further remedy. */
  private whyStray(depth: number, reason: Reason): Reason {
    const before = this.folders[depth - 1]?.parts.at(-1);
    const key = typeof before === "object" ? this.keyThatMayGoOn(before) : undefined;
    return key === undefined ? reason : afterInjected(key, reason);
  }

  private keyThatMayGoOn({ key, tokens, ends }: Slot): string | undefined {
    const { type, folders } = this.projections[key] ?? {};
    return type === "injected" && ends && !tokens && !folders ? this.keys[key]?.name : undefined;
  }
}

/** A name that starts with `_` or a dot belongs to a partition only if the layout itself spells that start out. */
function takesHidden({ keyName, parts: [first] }: FolderPattern, name: string): boolean {
  if (keyName !== undefined && keyNameIn(name) === keyName) return true;
  return typeof first !== "object" || name === DEFAULT_PARTITION || isListed([first, name]);
}

function isListed([slot, text]: [Slot, string]): boolean {
  return slot.choices?.includes(text) === true;
}

function classifyAbovePartitions(path: string, name: string, folder: FolderPattern): Placement {
  if (name === "") return { kind: "inner", path };
  if (isHiddenName(name) || name.endsWith(FOLDER_MARKER)) return { kind: "hidden", path };
  return { kind: "stray", path, reason: why.strayFile(folder.text) };
}
