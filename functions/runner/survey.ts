import { AwsError, isRetryable } from "../aws/aws-error.js";
import { isTokenRefused } from "../aws/glue-pages.js";
import { type Database, databasePages, getDatabase, tablePages } from "../aws/tables.js";
import { inParallel } from "../core/concurrency.js";
import { InputError, OutOfTime, quoted, reasonOf, stackOf, Throttled } from "../core/errors.js";
import { readNamePattern } from "../core/name-pattern.js";
import { fieldsOf } from "../core/reason.js";
import type { TableEntry } from "../core/report.js";
import { TABLE_TYPES } from "../core/settings.js";
import { describeTable, fullName, type Table, type TableDefinition } from "../table/table.js";
import { classify, type Found } from "./found.js";
import { why } from "./reasons.js";
import type { Run } from "./run.js";
import type { Scope } from "./scope.js";
import { isInScope, reachesDatabase } from "./scope.js";
import type { SurveyPart } from "./survey-part.js";

export interface Survey {
  found: (Found & { table: Table })[];
  /** Databases that were not read, each as `database.*`. */
  unread: TableEntry[];
  /** The first failure that may pass, if one left a database unread. */
  interrupted?: unknown;
  part?: SurveyPart;
}

const DATABASES_AT_ONCE = 8;
/** Kept descriptors save each table's run two calls, but thousands of wide ones would fill the memory. */
const MOST_KEPT_BYTES = 4 * 1024 * 1024;

/**
 * The tables within the scope, the patterns and the types that `wanted` picks. A database that fails does not stop the rest. With
 * a part, as for a job's timer, it reads only that much of the catalog. With a part or "abridged", it may leave
 * descriptors out.
 */
export async function surveyCatalog(
  run: Run,
  scope: Scope,
  wanted: (table: Table) => boolean,
  how?: SurveyPart | "abridged",
): Promise<Survey> {
  const part = how === "abridged" ? undefined : how;
  const surveyor = new Surveyor(run, scope, wanted, part, how !== undefined);
  if (run.settings.tableTypes.length === 0) return surveyor.survey;
  await part?.begin();
  try {
    // Tables that an earlier part found come first.
    if (part?.pending.length && part.isResumed) throw new OutOfTime();
    if (!part?.pending.length)
      await (scope.database === undefined ? surveyor.readCatalog() : surveyor.readOnly(scope.database));
  } catch (error) {
    if (!(part && error instanceof OutOfTime)) throw error;
    part.stoppedBy = error;
  }
  return surveyor.survey;
}

/** For a survey that looks beyond the patterns and types to which the settings confine the jobs. */
export function unconfined(run: Run): Run {
  const any = readNamePattern("*");
  return { ...run, settings: { ...run.settings, databases: any, tables: any, tableTypes: TABLE_TYPES } };
}

class Surveyor {
  readonly survey: Survey;
  private keptBytes = 0;

  constructor(
    private readonly run: Run,
    private readonly scope: Scope,
    private readonly wanted: (table: Table) => boolean,
    private readonly part: SurveyPart | undefined,
    private readonly mayAbridge: boolean,
  ) {
    this.survey = { found: [], unread: [], part };
  }

  async readCatalog(): Promise<void> {
    const { run, part } = this;
    const from = part?.page;
    try {
      for await (const { databases, next } of databasePages(run.aws, from)) {
        await this.readDatabases(databases.filter(({ name }) => run.settings.databases.matches(name)));
        if (!part || !next) continue;
        Object.assign(part, { page: next, databases: new Map(), progressed: true });
        this.stopIfDue();
      }
    } catch (error) {
      if (!(part && from && part.page === from && isTokenRefused(error))) throw error;
      part.page = undefined;
      await this.readCatalog();
    }
  }

  async readOnly(name: string): Promise<void> {
    const { aws, settings } = this.run;
    if (!settings.databases.matches(name)) {
      throw new InputError(`The database ${quoted(name)} is outside TABLEKEEPER_DATABASE_PATTERN. Widen that.`);
    }
    const database = await getDatabase(aws, name);
    if (!database)
      throw new InputError(`There is no database ${quoted(name)}. Check its name, the region and the catalog.`);
    await this.readDatabases([database]);
  }

  private async readDatabases(databases: Database[]): Promise<void> {
    const { run, part, survey } = this;
    const left = databases.filter(
      ({ name }) => part?.databases.get(name) !== null && reachesDatabase(this.scope, name),
    );
    await inParallel(left, DATABASES_AT_ONCE, async (database) => {
      const table = fullName({ database: database.name, name: "*" });
      try {
        this.stopIfDue();
        if (!database.isForeign) await this.readTables(database, part?.databases.get(database.name) ?? undefined);
        else survey.unread.push({ table, outcome: "skipped", ...fieldsOf(why.foreignDatabase(database.name)) });
      } catch (error) {
        if (error instanceof Throttled || (part && error instanceof OutOfTime)) throw error;
        if (error instanceof OutOfTime || (error instanceof AwsError && isRetryable(error.fault)))
          survey.interrupted ??= error;
        const reason = fieldsOf(error instanceof OutOfTime ? why.databaseTooSlow() : reasonOf(error));
        run.log("error", "failed", { table, ...reason, ...stackOf(error) });
        survey.unread.push({ table, outcome: "failed", ...reason });
      }
      this.noteProgress(database, null);
    });
  }

  private async readTables(database: Database, from: string | undefined): Promise<void> {
    try {
      for await (const { tables, next } of tablePages(this.run.aws, database.name, from)) {
        for (const definition of tables) this.consider(database, definition);
        if (!next) return;
        this.noteProgress(database, next);
        this.stopIfDue();
      }
    } catch (error) {
      if (!(from && this.part?.databases.get(database.name) === from && isTokenRefused(error))) throw error;
      await this.readTables(database, undefined);
    }
  }

  private consider(database: Database, definition: TableDefinition): void {
    const { settings } = this.run;
    const name = definition.Name ?? "";
    if (!isInScope(this.scope, { database: database.name, name }) || !settings.tables.matches(name)) return;
    const table = describeTable(database.name, definition);
    // Views and governed tables are of no selectable type, yet one that asks to be managed is told why it is not.
    if (!(settings.tableTypes.includes(table.type) || table.foreign) || !this.wanted(table)) return;
    const found = { ...classify(settings, database, table), table };
    if (this.mayAbridge && this.keptBytes <= MOST_KEPT_BYTES) this.keptBytes += JSON.stringify(table.descriptor).length;
    if (this.keptBytes <= MOST_KEPT_BYTES) this.survey.found.push(found);
    else this.survey.found.push({ ...found, table: { ...table, descriptor: {} }, isAbridged: true });
  }

  private noteProgress({ name }: Database, next: string | null): void {
    if (!this.part) return;
    this.part.databases.set(name, next);
    this.part.progressed = true;
  }

  private stopIfDue(): void {
    if (this.part?.hasHadItsTime) throw new OutOfTime();
  }
}
