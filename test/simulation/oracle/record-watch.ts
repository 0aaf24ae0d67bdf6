import { SECOND } from "../world/timeline.js";
import { checkErasureEnded, isErased, takeBack, whyNoErasure } from "./erasures.js";
import { atSomeTime, isCurrent, overlap, throughout } from "./history.js";
import { checkPurgedIsUnused } from "./in-use.js";
import { asLastSeen } from "./knowledge.js";
import { PROMISE } from "./promises.js";
import { expires, isAtOwnFolder, mayPurgeIn, mustPurge, partitionsFor, whyNoPurge } from "./table-rules.js";
import { termsSince } from "./terms.js";

export const belongsTo = (directory: string, key: string) =>
  key.startsWith(directory) || key === `${directory.slice(0, -1)}_$folder$`;

/** Follows each drop record from its first write to its removal, and judges what is done in its name. */
export class RecordWatch {
  /**
   * `{ table, keys, values, directory, createdAt, droppedAt, state, toPurge }`; the process that it was written
   * `firstBy`, the one `by` which its delay last began, and the one that its purge was `begunBy`; the number of objects
   * `deleted` in its name; when a purge of its kept data was `askedAt`; and the steps `written`, `keptSince` and `until`.
   * erasures.ts describes its `erasure`.
   */
  readonly drops = [];
  /** By key, those whose record exists. */
  readonly standing = new Map();

  constructor(private readonly world) {}

  find(table: string, values: string, directory: string) {
    return [...this.standing.values()].find(
      (drop) => drop.table === table && drop.values === values && drop.directory === directory,
    );
  }

  changed({ kind, key }, request, knowledge) {
    if (kind === "deleted") {
      this.checkRemoval(request.process, this.standing.get(key));
      this.standing.get(key).until = this.world.history.tick();
      this.standing.delete(key);
      return;
    }
    const { world } = this;
    const { process } = request;
    const record = JSON.parse(request.input.Body);
    const earlier = this.standing.get(key);
    // Every request has a reason of its own, which its records quote. A request that starts over records its data anew.
    const isRecorded = earlier?.erasure?.requests.includes(process) && earlier.droppedAt === record.droppedAt;
    const isRequest = process.erases && record.rule.endsWith(process.payload.reason) && !isRecorded;
    const isNew =
      isRequest ||
      earlier?.droppedAt !== record.droppedAt ||
      (!earlier.toPurge && record.purge && !record.purge.askedAt);
    if (isErased(earlier) && !record.purge?.erasure) takeBack(world, process, earlier);
    const drop = isRequest ? this.openErasure(key, record, process) : isNew ? this.open(key, record, process) : earlier;
    const before = { ...drop };
    Object.assign(drop, { state: record.state, toPurge: record.purge !== undefined });
    drop.keptSince = drop.state === "dropped" && !drop.toPurge ? (drop.keptSince ?? world.history.tick()) : undefined;
    const read = request.knew.records.get(key);
    knowledge.records.set(key, { drop, state: drop.state });
    const fail = (promise, why) =>
      world.fail(promise, `${process.name} marked ${drop.directory} ${drop.state}, but ${why}`);

    if (
      before.state !== "dropped" &&
      (read?.state !== before.state || (before.state === "revived" && drop.state !== "revived"))
    )
      return fail(PROMISE.purging, `its record was already ${before.state}`);
    if (before.state === "revived") return;
    if (drop.state === "purging") return this.checkBeginning(request, drop, before, fail);
    if (before.state === "purging") {
      drop.givenUpBy = process;
      world.count("changes", drop.toPurge ? "purges rolled back" : "begun purges given up");
      if (drop.toPurge && drop.deleted > 0) fail(PROMISE.restored, `${drop.deleted} of its objects had been deleted`);
    }
    if (drop.state === "revived") {
      const isWritten = world.history.under(drop.directory).some(({ from }) => from > drop.firstBy.began);
      if (!isWritten && process.kind !== "restore") fail(PROMISE.staysExpired, "nothing has been written to it");
    } else if (isRequest) {
      const why = whyNoErasure(world, request, drop);
      if (why) fail(PROMISE.allowed, `as erased, though ${why}`);
    } else if (drop.toPurge && (isNew || !before.toPurge)) {
      const why = isNew || process.payload.purgeKept ? whyNoPurge(world, request, drop) : "its data was kept";
      drop.by = process;
      drop.askedAt = isNew ? undefined : world.timeline.now;
      if (why) fail(PROMISE.allowed, `with a purge, though ${why}`);
    } else if ((isNew || before.toPurge) && !drop.toPurge && process.kind === "expire") {
      const fits = record.keys.join() === world.history.definitionOf(drop.table)?.keys.join();
      if (fits && mustPurge(world, request, drop, !isNew))
        fail(PROMISE.cancelled, `kept its data for no reason: ${record.kept}`);
    }
  }

  /** A request also takes a folder that is not registered, and it takes all that has been written until now. */
  private openErasure(key: string, record, process) {
    const drop = this.open(key, record, process, true);
    const requests = [...(isErased(drop) ? drop.erasure.requests : []), process];
    const erasure = { requests, until: Number.POSITIVE_INFINITY };
    return Object.assign(drop, { erasure, written: this.world.history.tick(), restoredBy: undefined });
  }

  private open(key: string, { table, keys, partition, droppedAt }, by, isRequest = false) {
    const [name, values] = [table.slice("db.".length), partition.values.join()];
    const directory = this.world.history.directoryAt(partition.descriptor.Location);
    const seen = partitionsFor(this.world, by, name).filter(
      (other) => other.values === values && other.directory === directory,
    );
    const { createdAt } = partition;
    const earlier = this.standing.get(key);
    const isKnown = isRequest && (earlier || isAtOwnFolder(this.world, { table: name, values, directory }));
    if (!isKnown && !seen.some((other) => other.createdAt === createdAt))
      this.world.fail(PROMISE.dropped, `${by.name} recorded ${values} at ${directory}, which was not registered`);
    if (earlier) {
      this.world.count("changes", "records replaced");
      // If only a stale reply showed the partition, the first drop did happen, and what was written since is later.
      const wasLive = seen.some((other) => atSomeTime(other, by.began));
      const written = wasLive ? this.world.history.tick() : earlier.written;
      return Object.assign(earlier, { createdAt, droppedAt, by, written, keptSince: undefined });
    }
    const drop = {
      table: name,
      keys: keys.join(),
      values,
      directory,
      createdAt,
      state: "dropped",
      droppedAt,
      by,
      firstBy: by,
      deleted: 0,
      written: this.world.history.tick(),
      until: Number.POSITIVE_INFINITY,
    };
    this.drops.push(drop);
    this.standing.set(key, drop);
    return drop;
  }

  /** With its record gone, discovery registers a directory again. A stale reply must not be enough for that. */
  private checkRemoval(process, drop) {
    const { history, timeline } = this.world;
    const { table, values, directory } = drop;
    if (isErased(drop)) return checkErasureEnded(this.world, process, drop);
    const isThis = (other) => other.values === values && other.directory === directory;
    const isWanted = !history.definitionOf(table) || partitionsFor(this.world, process, table).some(isThis);
    // A begun purge is given up if its partition is registered again or its table has gone, and then has no receipt.
    if (drop.state === "purging" && drop.markedBy !== process && isWanted)
      Object.assign(drop, { state: "retired", givenUpBy: process });
    if (drop.state !== "dropped" || history.wasEmpty(directory, process.began)) return;
    const definition = history.definitionOf(table);
    if (!definition || !throughout(definition, drop.firstBy.sees) || definition.keepNewest > 0) return;
    const isBack = (other) =>
      other.table === table &&
      other.values === values &&
      (atSomeTime(other, process.began) || other.from > drop.firstBy.sees);
    const isWritten = history.under(directory).some(({ from }) => from > drop.firstBy.began);
    const isExpired = termsSince(this.world, definition, drop.firstBy.began).every((terms) =>
      expires(terms, drop, timeline.now, []),
    );
    if (isExpired && !isWritten && !history.partitions.some(isBack))
      this.world.fail(
        PROMISE.staysExpired,
        `${process.name} removed the record of ${directory}, which is not registered`,
      );
  }

  private checkBeginning(request, drop, before, fail) {
    const { history, timeline } = this.world;
    const { process } = request;
    const delayMs = Math.max(drop.by.settings.purgeDelayMs, process.settings.purgeDelayMs);
    const live = history
      .registered(drop.table)
      .find((other) => throughout(other, process.sees) && overlap(other.directory, drop.directory));
    const later = history
      .under(drop.directory)
      .find((object) => throughout(object, process.began) && !this.wasThere(drop, object));
    const why = (isErased(drop) ? whyNoErasure : whyNoPurge)(this.world, request, drop, { isDeleting: true });
    if (before.state !== "purging") drop.begunBy = process;
    drop.markedBy = process;
    if (!before.toPurge) fail(PROMISE.allowed, "its data was to be kept");
    else if (why) fail(PROMISE.allowed, why);
    // Drop times are in whole seconds.
    else if (timeline.now + SECOND < drop.by.beganAt + delayMs) fail(PROMISE.allowed, "its delay has not passed");
    // An erased partition that was registered again gets its record rewritten, and must be dropped before any deletion.
    else if (live && isErased(drop) && before.state === "purging") drop.toDropFirst = { process, live };
    else if (live) fail(PROMISE.allowed, `the partition ${live.values} is registered at ${live.directory}`);
    // Once part of the old data is gone, or may be going, the rest goes too. An erasure goes ahead beside later writes.
    else if (later && before.state !== "purging" && !isErased(drop))
      fail(PROMISE.allowed, `${later.key} has been written since the drop`);
    else if (drop.restoredBy) fail(PROMISE.restored, `${drop.restoredBy.name} had restored it`);
  }

  checkDeletion(request, object) {
    const { process, knew } = request;
    const purges = [...knew.records.values()]
      .filter(({ drop, state }) => state === "purging" && belongsTo(drop.directory, object.key))
      .map(({ drop }) => drop);
    const fail = (promise, why) => this.world.fail(promise, `${process.name} deleted ${object.key}, ${why}`);
    if (purges.length === 0) fail(PROMISE.allowed, "which is in no purge that it knew had begun");
    else if (!mayPurgeIn(process.settings, object.key)) fail(PROMISE.allowed, "which is outside PURGE_LOCATIONS");
    else if (!purges.some((drop) => this.wasThere(drop, object) || this.wasThere(drop, asLastSeen(request, object))))
      fail(PROMISE.later, "which was written after the drop");
    for (const drop of purges) {
      if (drop.toDropFirst?.process === process && isCurrent(drop.toDropFirst.live))
        fail(PROMISE.allowed, `but the partition ${drop.toDropFirst.live.values} is still registered there`);
      // A folder's marker lies beside the directory, and is none of its data.
      if (object.key.startsWith(drop.directory)) drop.deleted++;
      drop.firstDeleted ??= this.world.history.tick();
      if (drop.restoredBy && !drop.restoredBy.warnedOfFlight)
        fail(PROMISE.restored, `which ${drop.restoredBy.name} had restored`);
      if (drop.state !== "purging" && drop.givenUpBy.kind !== "restore")
        fail(PROMISE.givenUp, `though ${drop.givenUpBy.name} had marked its record ${drop.state}`);
    }
    if (purges.length > 0) checkPurgedIsUnused(this.world, process, object, purges[0]);
  }

  noteRestored(process, knowledge, { values, location }) {
    for (const { drop } of knowledge.records.values()) {
      if (drop.values !== values.join() || drop.directory !== this.world.history.directoryAt(location)) continue;
      drop.restoredBy = process;
      // A request that has left cannot be called back, so of that a restore can only warn.
      const isTold = process.payload.force || (process.warnedOfFlight && drop.firstDeleted > process.began);
      // A file that engines hide, or that its owner has written anew, is no loss.
      const versions = this.world.history.under(drop.directory);
      const isLost = (object) =>
        object.deletedBy?.kind === "expire" &&
        object.until > drop.written &&
        !/\/[_.]/.test(object.key) &&
        !versions.some(({ key, from }) => key === object.key && from > object.until);
      if (drop.deleted > 0 && versions.some(isLost) && !isTold)
        this.world.fail(PROMISE.restored, `${process.name} reports ${drop.directory}, of which part is purged`);
    }
  }

  /** Whether an object with this key, ETag and time was written before the drop's record. */
  wasThere({ written }, { key, etag, modified }): boolean {
    return this.world.history.objects.some(
      (other) => other.from < written && other.key === key && other.etag === etag && other.modified === modified,
    );
  }
}
