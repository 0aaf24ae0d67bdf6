/** Reads drop records. Only lifecycle.ts writes them. */

import type { Aws } from "../aws/aws.js";
import { listFolders, listObjects, type StoredObject } from "../aws/listing.js";
import { inParallel } from "../core/concurrency.js";
import { detached } from "../core/key-order.js";
import type { Address, Prefix } from "../core/prefix.js";
import { stateAddress, tableOfFolder } from "../state/addresses.js";
import { damaged, readStored } from "../state/stored.js";
import type { TableName } from "../table/table.js";
import type { Stage } from "./labels.js";
import { labelOfLength } from "./labels.js";
import { type DropRecord, dropRecordSchema, recordId, versionOf } from "./record.js";
import { idOfName, type ListedRecord, RecordListing } from "./record-listing.js";

/** A drop record as it was read or written. A transition succeeds only while the stored record still has this ETag. */
export interface VersionedRecord {
  id: string;
  etag: string;
  modified: number;
  record: DropRecord;
}

const REMEDY =
  "Put back that object's previous version, or delete the object. Without it, the data stays and discovery adds " +
  "the partition again.";

/** One table's drop records. With no state location, as in a first dry run, there are none. */
export class DropRecords {
  readonly folder: Prefix | undefined;

  constructor(
    readonly state: Prefix | undefined,
    readonly table: TableName,
  ) {
    this.folder = state && stateAddress.records(state, table);
  }

  /** Lists every record in this invocation. Jobs use `TableWork.listRecords`, which can span invocations. */
  list(aws: Aws): Promise<RecordListing> {
    return new RecordListing(this.folder).run(aws);
  }

  /** The records whose ids come after `afterId` and that were last written at or after `since`, in the order of ids. */
  async *inOrder(aws: Aws, afterId?: string, since = 0): AsyncGenerator<ListedRecord> {
    if (!this.folder) return;
    for await (const page of listObjects(aws, this.folder, afterId && this.addressOf(afterId).key)) {
      yield* this.entriesOf(page).filter(({ modified }) => modified >= since);
    }
  }

  /** Each record's stage by its id, from a listing alone. */
  async stages(aws: Aws): Promise<Map<string, Stage>> {
    const stages = new Map<string, Stage>();
    for (const { id, stage } of await this.list(aws)) stages.set(id, stage);
    return stages;
  }

  async read(aws: Aws, id: string): Promise<VersionedRecord | undefined> {
    const stored = this.folder && (await readStored(aws, "drop record", this.addressOf(id), dropRecordSchema));
    if (!stored) return undefined;
    if (stored.kind !== "value") throw damaged("drop record", this.addressOf(id), stored, REMEDY);
    const record = stored.value;
    if (stored.version > versionOf(record)) {
      const found = { kind: "newer", why: `it has version ${stored.version}, but not this release's form of it` };
      throw damaged("drop record", this.addressOf(id), found, REMEDY);
    }
    if (recordId(record.identity, record.partition.descriptor.Location) !== id) {
      const found = { kind: "unreadable", why: "its partition is not the one that its name stands for" };
      throw damaged("drop record", this.addressOf(id), found, REMEDY);
    }
    return { id, etag: stored.etag, modified: stored.modified, record };
  }

  /** Reads all the records before it returns any, so that a damaged record stops the work before it starts. */
  async readAll(aws: Aws, ids: string[]): Promise<VersionedRecord[]> {
    return (await inParallel(ids, 32, (id) => this.read(aws, id))).filter((stored) => stored !== undefined);
  }

  addressOf(id: string): Address {
    if (!this.folder) throw new Error("Drop records need a state location.");
    return this.folder.object(`${id}.json`);
  }

  private entriesOf(objects: StoredObject[]): ListedRecord[] {
    return objects.flatMap((object) => entryOf(object.key.slice(this.folder?.key.length), object) ?? []);
  }
}

function entryOf(name: string, { size, modified }: StoredObject): ListedRecord | undefined {
  const id = idOfName(name);
  return id === undefined ? undefined : { id: detached(id), ...labelOfLength(size), size, modified };
}

/** The tables that have any drop record, whether or not the catalog still has them. */
export async function tablesWithRecords(aws: Aws, state: Prefix | undefined): Promise<TableName[]> {
  if (!state) return [];
  const all = stateAddress.allRecords(state);
  const folders = await listFolders(aws, all);
  return folders.map((folder) => tableOfFolder(all.relative(folder).slice(0, -1))).filter((name) => name !== undefined);
}

/** Every table's records after a key, a page at a time, each with its own key to go on from. */
export async function* listAllRecords(
  aws: Aws,
  state: Prefix,
  after = "",
): AsyncGenerator<{ listed: (ListedRecord & { table: TableName; key: string })[]; end: string }> {
  const all = stateAddress.allRecords(state);
  for await (const page of listObjects(aws, all, after)) {
    const listed = page.flatMap((object) => {
      const [folder = "", name = ""] = object.key.slice(all.key.length).split("/");
      const [table, entry] = [tableOfFolder(folder), entryOf(name, object)];
      return table && entry ? [{ ...entry, table, key: object.key }] : [];
    });
    yield { listed, end: page.at(-1)?.key ?? after };
  }
}
