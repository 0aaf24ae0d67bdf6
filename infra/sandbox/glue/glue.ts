import type * as Aws from "@aws-sdk/client-glue";
import { ServiceError } from "../errors.js";
import { Catalogs, type TableAddress } from "./catalogs.js";
import { invalidInput } from "./limits.js";

/** Applies one request to the catalogs that it is given, at the time that it is given. */
type Perform = (catalogs: Catalogs, now: number) => object;

type Input = TableAddress & { Name?: string; TableInput?: Aws.TableInput };

const isRead = (operation: string) => /^(Batch)?Get/.test(operation);

const noGrant = (name = "") =>
  new ServiceError(
    "AccessDeniedException",
    400,
    `Insufficient Lake Formation permission(s): Required Describe on ${name}`,
  );

function descriptorsOf(input: object): (Aws.StorageDescriptor | undefined)[] {
  const {
    TableInput,
    PartitionInput,
    PartitionInputList = [],
    Entries = [],
  } = input as Partial<
    Aws.CreateTableRequest &
      Aws.CreatePartitionRequest &
      Aws.BatchCreatePartitionRequest &
      Aws.BatchUpdatePartitionRequest
  >;
  const definitions = [TableInput, PartitionInput, ...PartitionInputList, ...Entries.map((one) => one.PartitionInput)];
  return definitions.map((definition) => definition?.StorageDescriptor);
}

/** The database and the table that a request is about, as they are stored. */
function subjectOf(operation: string, { DatabaseName, TableName, Name, TableInput }: Input) {
  const table = DatabaseName && operation !== "CreateTable" ? (TableName ?? Name ?? TableInput?.Name) : undefined;
  return { database: (DatabaseName ?? Name)?.toLowerCase(), table: table?.toLowerCase() };
}

/**
 * The catalogs under the conditions of a real account: Lake Formation, limits on rate and size, and reads that lag.
 * The conditions bind requests only. `sandbox.call` goes past them, so that a test can always see the truth.
 */
export class Glue extends Catalogs {
  /** Makes Glue deny a database or table that is missing, as Lake Formation does. */
  lakeFormation = false;
  /** Each `database` or `database.table` here is left out of lists without a word, and denied when it is named. */
  readonly revoked = new Set<string>();
  /** On the sandbox's clock, with a burst of one second's calls. */
  callsPerSecond = Number.POSITIVE_INFINITY;
  /** How many calls were refused for their rate. */
  throttled = 0;
  /** The size of a request's JSON, and whether a larger one gets `InvalidInputException` (400) or a bare 413. */
  requestLimit?: { bytes: number; status?: 400 | 413 };

  private spent = { calls: 0, at: 0 };
  private replica?: {
    catalogs: Catalogs;
    ms: number;
    when: (operation: string, input: object) => boolean;
    pending: { at: number; perform: Perform }[];
  };

  constructor(private readonly now: () => number) {
    super();
  }

  /**
   * Makes reads show each write only `ms` later. `when` picks the reads that lag. Returns a function that ends the lag.
   */
  lag(ms: number, when: (operation: string, input: object) => boolean = () => true): () => void {
    this.replica = { catalogs: this.copy(), ms, when, pending: [] };
    return () => {
      this.replica = undefined;
    };
  }

  /** Applies an operation to the true catalogs. `bind` is given the input, or a copy that is kept for the replica. */
  apply(operation: string, input: object, bind: (input: object) => Perform): object {
    const at = this.now();
    const output = bind(input)(this, at);
    if (!isRead(operation)) this.replica?.pending.push({ at, perform: bind(structuredClone(input)) });
    return output;
  }

  /** Answers a request. */
  answer(operation: string, input: object, bind: (input: object) => Perform): object {
    this.checkRate();
    this.checkSize(input);
    this.checkGrants(operation, input);
    if (descriptorsOf(input).some((descriptor) => descriptor?.SchemaReference && descriptor.Columns?.length)) {
      throw invalidInput("Only one of SchemaReference and Columns can be given in a StorageDescriptor");
    }
    try {
      const stale = isRead(operation) && this.staleCatalogs(operation, input);
      return this.granted(stale ? bind(input)(stale, this.now()) : this.apply(operation, input, bind));
    } catch (error) {
      const [, name] =
        (error instanceof ServiceError && /^(?:Database|Table) (.*) not found$/.exec(error.message)) || [];
      throw this.lakeFormation && name ? noGrant(name) : error;
    }
  }

  private checkRate(): void {
    if (this.callsPerSecond === Number.POSITIVE_INFINITY) return;
    const at = this.now();
    const calls = Math.max(0, this.spent.calls - (Math.max(0, at - this.spent.at) / 1000) * this.callsPerSecond);
    const allowed = calls + 1 <= Math.max(1, this.callsPerSecond) + 1e-9;
    this.spent = { calls: allowed ? calls + 1 : calls, at };
    if (allowed) return;
    this.throttled++;
    throw new ServiceError("ThrottlingException", 400, "Rate exceeded");
  }

  private checkSize(input: object): void {
    if (!this.requestLimit || Buffer.byteLength(JSON.stringify(input)) <= this.requestLimit.bytes) return;
    // A 413 has no error document, and the SDK calls such an error "Unknown".
    if (this.requestLimit.status === 413) throw new ServiceError("Unknown", 413, "Request Entity Too Large");
    throw invalidInput("Payload size of request exceeded limit");
  }

  private checkGrants(operation: string, input: Input): void {
    if (this.revoked.size === 0) return;
    const { database = "", table } = subjectOf(operation, input);
    if (this.revoked.has(database)) throw noGrant(database);
    if (this.revoked.has(`${database}.${table}`)) throw noGrant(table);
  }

  private granted(output: Partial<Aws.GetTablesResponse & Aws.GetDatabasesResponse>): object {
    const { TableList, DatabaseList } = output;
    if (TableList) output.TableList = TableList.filter((one) => !this.revoked.has(`${one.DatabaseName}.${one.Name}`));
    if (DatabaseList) output.DatabaseList = DatabaseList.filter(({ Name = "" }) => !this.revoked.has(Name));
    return output;
  }

  private staleCatalogs(operation: string, input: object): Catalogs | undefined {
    if (!this.replica) return undefined;
    const { catalogs, ms, when, pending } = this.replica;
    const shownUntil = this.now() - ms;
    for (let write = pending[0]; write && write.at <= shownUntil; write = pending[0]) {
      pending.shift();
      write.perform(catalogs, write.at);
    }
    return when(operation, input) ? catalogs : undefined;
  }
}
