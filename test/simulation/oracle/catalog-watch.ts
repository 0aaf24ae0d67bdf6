import { mayDropAsErased } from "./erasures.js";
import { PROMISE } from "./promises.js";
import { definitionsFor, hasExpired, partitionsFor } from "./table-rules.js";

/** Judges each partition that a job registers or drops. */
export class CatalogWatch {
  constructor(
    private readonly world,
    private readonly records,
  ) {}

  checkSent({ process, input, knew }) {
    const partitions = input.PartitionInputList ?? input.Entries?.flatMap(({ PartitionInput = [] }) => PartitionInput);
    for (const { Values, StorageDescriptor } of partitions ?? []) {
      const drop = this.records.find(
        input.TableName,
        Values.join(),
        this.world.history.directoryAt(StorageDescriptor.Location),
      );
      if (!drop || drop.state === "revived") continue;
      const what = `${process.name} registers ${drop.directory}, whose record says ${drop.state}`;
      const hasRead = [...knew.records.values()].some((read) => read.drop === drop && read.state === "purging");
      const isUndoing = knew.dropped.has(`${input.TableName} ${Values}`);
      if (hasRead) this.world.fail(PROMISE.purging, what);
      else if (drop.written < process.began && !isUndoing) this.world.fail(PROMISE.staysExpired, what);
    }
  }

  /** Glue has no conditional delete, so a request can land on a successor of the partition that it was meant for. */
  checkDrop(request, { table, values }) {
    const { world } = this;
    const { process, knew } = request;
    const meant = partitionsFor(world, process, table).filter((partition) => partition.values === values);
    const definitions = definitionsFor(world, request, table);
    const fail = (why) => world.fail(PROMISE.dropped, `${process.name} dropped ${values} of ${table}, ${why}`);
    if (definitions.every(({ frozen }) => frozen)) return fail("which a bad property should have stopped");
    if (process.kind === "expire" && mayDropAsErased(world, request, { table, values })) return;
    if (process.kind === "discover") {
      const since = knew.readAt.get(`${table} ${values}`) ?? process.sees;
      if (!meant.some(({ directory }) => world.history.wasEmpty(directory, since))) fail("whose directory held data");
    } else if (!hasExpired(world, request, { table, values })) {
      fail("which had not expired");
    } else if (![...knew.records.values()].some(({ drop }) => drop.table === table && drop.values === values)) {
      fail("with no drop record");
    }
  }
}
