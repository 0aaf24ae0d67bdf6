import { PROMISE } from "./promises.js";
import { belongsTo } from "./record-watch.js";

const sizeOf = (objects) => ({ objects: objects.length, bytes: objects.reduce((sum, { size }) => sum + size, 0) });
const exceeds = (told, truth) => (told.objects ?? 0) > truth.objects || (told.bytes ?? 0) > truth.bytes;
const spell = ({ objects = 0, bytes = 0 }) => `${objects} objects of ${bytes} bytes`;
const isMarker = ({ key }) => key.endsWith("_$folder$") || key.endsWith("/inuse.lck");

/** Each purge in a receipt, by the key that a receipt of that purge alone would have. */
export function purgesInReceipt(key: string, body: string) {
  const receipt = JSON.parse(body);
  if (receipt.version === 1) return [[key, receipt]];
  const folder = key.slice(0, key.lastIndexOf("/") + 1);
  const countdown = ({ droppedAt }) => 9_999_999_999 - Math.floor(droppedAt / 1000);
  return receipt.purges.map((purge) => [`${folder}${countdown(purge)}-${purge.id}.json`, purge]);
}

/** Holds reports and receipts to what the sandbox really deleted. */
export class Counts {
  /** `{ key, size, by }` */
  private readonly deleted = [];
  /** What others deleted from under a purge that was interrupted, and that it cannot tell from its own work. */
  private readonly inDoubt = new Set();
  /** By process: each key of each request. */
  private readonly asked = new Map();
  /** By purge. Of a purge that is finished twice, the first receipt stands. */
  private readonly receipts = new Map();

  constructor(private readonly world) {}

  noteSent({ process, operation, input }): void {
    if (operation !== "DeleteObjects") return;
    if (!this.asked.has(process)) this.asked.set(process, []);
    this.asked.get(process).push(...input.Delete.Objects.map(({ Key }) => Key));
  }

  /** What others deleted while it was asking twice. For all that it can know, its first request did that. */
  private takenFrom(process) {
    const asked = this.asked.get(process) ?? [];
    return this.world.history.objects.filter(
      ({ key, deletedBy, until }) =>
        deletedBy && deletedBy !== process && until > process.began && asked.indexOf(key) < asked.lastIndexOf(key),
    );
  }

  noteDeleted(process, object): void {
    this.deleted.push({ ...object, by: process });
  }

  /** A lost reply may hide a deletion, so a report has to count them all only once faults have stopped. */
  checkReport(process, report): void {
    const { world } = this;
    if (process.payload.dryRun) return;
    const own = this.deleted.filter(({ by }) => by === process);
    const isShort = world.faults.size === 0 && exceeds(sizeOf(own.filter((one) => !isMarker(one))), sumOf([report]));
    if (isShort || exceeds(report, sizeOf([...own, ...this.takenFrom(process)])))
      world.fail(PROMISE.counts, `${process.name} reports ${spell(report)}, but deleted ${spell(sizeOf(own))}`);
  }

  noteReceipt(process, name: string, receipt): void {
    const { world } = this;
    if (this.receipts.has(name)) return;
    this.receipts.set(name, receipt);
    const directory = world.history.directoryAt(receipt.location);
    for (const { begunBy, ...drop } of world.oracle.records.drops) {
      if (drop.directory !== directory || !begunBy || begunBy === process) continue;
      for (const object of world.history.under(directory))
        if (object.deletedBy && object.deletedBy.kind !== "expire" && object.until > begunBy.began)
          this.inDoubt.add(object);
    }
    for (const object of this.takenFrom(process)) this.inDoubt.add(object);
    const purged = [...this.deleted.filter(({ by }) => by.kind === "expire"), ...this.inDoubt];
    const here = sizeOf(purged.filter((object) => belongsTo(directory, object.key)));
    const all = sumOf([...this.receipts.values()]);
    const fail = (what, told, truth) =>
      world.fail(PROMISE.counts, `after ${process.name}, ${what} ${spell(told)}, but purges deleted ${spell(truth)}`);
    if (exceeds(receipt, here)) fail(`the receipt of ${directory} has`, receipt, here);
    else if (exceeds(all, sizeOf(purged))) fail("the receipts add up to", all, sizeOf(purged));
  }

  hasReceipt(directory: string): boolean {
    return [...this.receipts.values()].some(({ location }) => this.world.history.directoryAt(location) === directory);
  }
}

function sumOf(counts) {
  const sum = (field) => counts.reduce((total, count) => total + (count[field] ?? 0), 0);
  return { objects: sum("objects"), bytes: sum("bytes") };
}
