import { isWrite } from "../world/network.js";
import { CatalogWatch } from "./catalog-watch.js";
import { Counts, purgesInReceipt } from "./counts.js";
import { throughout } from "./history.js";
import { HoldWatch } from "./hold-watch.js";
import { noteSavedReading } from "./in-use.js";
import { Knowledge } from "./knowledge.js";
import { LeaseWatch } from "./lease-watch.js";
import { PolicyWatch } from "./policy-watch.js";
import { PROMISE } from "./promises.js";
import { RecordWatch } from "./record-watch.js";
import { checkCleaning } from "./scratch-rules.js";

/**
 * Judges every step by what really happened. Nothing in this folder imports the product: it sees requests, replies
 * and the sandbox, and knows the stored formats.
 */
export class Oracle {
  readonly leases: LeaseWatch;
  readonly records: RecordWatch;
  readonly holds: HoldWatch;
  readonly counts: Counts;
  private readonly catalog: CatalogWatch;
  private readonly policy: PolicyWatch;
  private readonly knowledge = new Map();
  /** The request that the sandbox is applying. Without one, a change is an actor's own. */
  private request;
  /** Counts the changes that jobs have made to data, partitions, drop records and leases. */
  changes = 0;

  constructor(private readonly world) {
    this.leases = new LeaseWatch(world);
    this.records = new RecordWatch(world);
    this.holds = new HoldWatch(world);
    this.counts = new Counts(world);
    this.catalog = new CatalogWatch(world, this.records);
    this.policy = new PolicyWatch(world);
    world.sandbox.s3.onChange((change) => this.changed(change));
  }

  sent(request): void {
    const { process, operation } = request;
    if (process.state === "returned") this.world.fail(PROMISE.ends, `${process.name} sent ${operation} after its end`);
    if (!isWrite(operation)) return;
    if (process.payload.dryRun) this.world.fail(PROMISE.dryRun, `${process.name} sent ${operation}`);
    request.knew = this.knowledgeOf(process).snapshot();
    this.leases.checkSender(request);
    this.catalog.checkSent(request);
    this.holds.checkSent(request);
    this.policy.checkSent(request);
    this.counts.noteSent(request);
    this.knowledgeOf(process).noteSent(request);
  }

  /** `apply` changes the sandbox before it returns. */
  applying(request, apply) {
    const { world } = this;
    const { operation, input } = request;
    const upload = operation === "AbortMultipartUpload" && world.sandbox.s3.bucket("b").uploads.get(input.UploadId);
    if (upload) this.deleted(request, { key: upload.key, modified: upload.initiated, isUpload: true });
    this.request = request;
    const reply = apply();
    this.request = undefined;
    request.applied = world.history.tick();
    if (request.isStale) request.applied = world.history.stepAt(world.timeline.now - world.outages.lagMs);
    request.drop = this.records.standing.get(input.Key);
    request.dropState = request.drop?.state;
    if (operation === "GetObject" && input.Key.startsWith("tk/references/")) noteSavedReading(world, request);
    if (/^Batch(Create|Update|Delete)/.test(operation)) {
      this.changes++;
      const ended = world.history.notePartitions(input.TableName);
      for (const partition of operation === "BatchDeletePartition" ? ended : []) {
        this.catalog.checkDrop(request, partition);
        if (request.process.kind === "expire") partition.expiredAt = world.timeline.now;
      }
    }
    return reply;
  }

  /** The request that is being applied gets an old answer. */
  noteStale(): true {
    this.request.isStale = true;
    return true;
  }

  received(request, output): void {
    this.knowledgeOf(request.process).noteReply(request, output);
  }

  logged(process, message: string, fields): void {
    if (message === "restored" && !process.payload.dryRun)
      this.records.noteRestored(process, this.knowledgeOf(process), fields);
  }

  private knowledgeOf(process): Knowledge {
    if (!this.knowledge.has(process)) this.knowledge.set(process, new Knowledge());
    return this.knowledge.get(process);
  }

  private changed(change): void {
    const { request } = this;
    const { bucket, key, kind } = change;
    const isMarker = bucket === "b" ? key.endsWith("/inuse.lck") : key.startsWith("tk/leases/");
    const isRecord = key.startsWith("tk/records/");
    if (request && (bucket === "b" || isMarker || isRecord)) this.changes++;
    if (isMarker) this.leases.changed(change, request);
    if (isRecord) this.records.changed(change, request, this.knowledgeOf(request.process));
    if (key.startsWith("tk/holds/")) this.holds.changed(change, request);
    if (key.startsWith("tk/policy/")) this.policy.changed(change, request);
    if (key.startsWith("tk/receipts/") && kind === "created") this.noteReceipt(request, key);
    if (bucket !== "b") return;
    const ended = this.world.history.noteObject(change);
    if (ended && kind === "deleted") ended.deletedBy = request?.process ?? { kind: "writer" };
    if (!request || (kind === "created" && isMarker)) return;
    if (kind === "created") this.world.fail(PROMISE.allowed, `${request.process.name} wrote ${key}`);
    else this.deleted(request, ended, isMarker);
  }

  private noteReceipt({ process, input }, key: string): void {
    const { history } = this.world;
    for (const [name, purge] of purgesInReceipt(key, input.Body)) {
      const directory = history.directoryAt(purge.location);
      if (history.fileAt(directory).some((file) => throughout(file, process.began)))
        this.world.fail(PROMISE.counts, `${process.name} left a receipt for ${directory}, a file that is still there`);
      this.counts.noteReceipt(process, name, purge);
    }
  }

  private deleted(request, object, isMarker = false): void {
    this.changes++;
    this.world.count("totals", "deletions judged");
    if (!object.isUpload) this.counts.noteDeleted(request.process, object);
    if (request.process.kind === "expire" && !object.isUpload) this.records.checkDeletion(request, object);
    else checkCleaning(this.world, request, object, isMarker);
  }
}
