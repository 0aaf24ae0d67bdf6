/** Walks the catalog's databases and tables, and gives each selected table with the rules that apply to it. */
import { why as whyNot } from "../assess/reasons.js";
import type { TableRules } from "../assess/rules.js";
import { attributionOf, rulesOf } from "../assess/rules.js";
import { AwsError, isRetryable } from "../aws/aws-error.js";
import { isTokenRefused } from "../aws/glue-pages.js";
import type { Database } from "../aws/tables.js";
import { databasePages, tablePages } from "../aws/tables.js";
import { inParallel } from "../core/concurrency.js";
import { InputError, OutOfTime, quoted, reasonOf, stackOf, Throttled } from "../core/errors.js";
import type { Fact } from "../core/fact.js";
import { valueIfKnown } from "../core/fact.js";
import type { Reason } from "../core/reason.js";
import { fieldsOf } from "../core/reason.js";
import { nearest } from "../core/typed-text.js";
import type { Policy } from "../policy/policies.js";
import type { PolicyRule } from "../policy/rule.js";
import { ruleFor } from "../policy/rule.js";
import { OWNER } from "../table/properties.js";
import type { Scope } from "../table/scope.js";
import { isInScope, reachesDatabase } from "../table/scope.js";
import type { TableDefinition } from "../table/table.js";
import { describeTable, fullName } from "../table/table.js";
import { demandDatabase, isOwnedBy } from "./catalog.js";
import { why } from "./reasons.js";
import type { Run } from "./run.js";
import type { SurveyPart } from "./survey-part.js";

/** What one walk of the catalog found. */
export interface Survey {
  found: TableRules[];
  /**
   * The databases that were not read, each as `database.*`. Unless `hasFailed`, such a database belongs to another
   * catalog.
   */
  unread: { table: string; reason: Reason; hasFailed: boolean }[];
  /** The first transient failure that left a database unread. */
  interrupted?: unknown;
  part?: SurveyPart;
}

export interface SurveyTerms extends Scope {
  wanted(rules: TableRules): boolean;
  /**
   * Which settings to ignore. `types` ignores `TABLE_TYPES`, `names` also ignores `TABLE_PATTERN`, and `databases` also
   * ignores `DATABASE_PATTERN`.
   */
  beyond?: "databases" | "names" | "types";
  /** Also select the tables to which the policy gives a period, even if the settings exclude them. */
  withRetained?: boolean;
  /** Set by a timer, which may read only a part of the catalog in one invocation. */
  part?: SurveyPart;
}

const DATABASES_AT_ONCE = 8;
/**
 * Keeping a table's definition saves two calls to Glue when the table is worked on, but thousands of wide definitions
 * would fill the memory. Past this total, a table is kept without its definition, and marked `isAbridged`.
 */
const MOST_KEPT_BYTES = 4 * 1024 * 1024;

/** The tables within a scope that `wanted` picks. A database that fails does not stop the rest. */
export async function surveyCatalog(run: Run, terms: SurveyTerms): Promise<Survey> {
  const { part, database, beyond } = terms;
  const surveyor = new Surveyor(run, terms, await run.policies.current());
  if (run.settings.tableTypes.length === 0 && !beyond && surveyor.retainingRules.length === 0) return surveyor.survey;
  await part?.begin();
  try {
    // The tables that an earlier part found are worked on before more of the catalog is read. If that pass has more to
    // read (`isResumed`), `OutOfTime` makes this part save the pass's position again.
    if (part?.pending.length && part.isResumed) throw new OutOfTime();
    if (!part?.pending.length) await (database === undefined ? surveyor.readCatalog() : surveyor.readOnly(database));
  } catch (error) {
    if (!(part && error instanceof OutOfTime)) throw error;
    part.stoppedBy = error;
  }
  surveyor.demandOwner();
  return surveyor.survey;
}

class Surveyor {
  readonly survey: Survey;
  private keptBytes = 0;
  private readonly owners = new Set<string>();
  readonly retainingRules: PolicyRule[];

  private readonly part?: SurveyPart;

  constructor(
    private readonly run: Run,
    private readonly terms: SurveyTerms,
    private readonly policy: Fact<Policy>,
  ) {
    this.part = terms.part;
    const rules = terms.withRetained ? valueIfKnown(policy)?.rules : undefined;
    this.retainingRules = rules?.filter(({ period }) => period) ?? [];
    this.survey = { found: [], unread: [], part: terms.part };
  }

  async readCatalog(): Promise<void> {
    const { run, part } = this;
    const from = part?.page;
    try {
      for await (const { databases, next } of databasePages(run.aws, from)) {
        await this.readDatabases(databases.filter(({ name }) => this.takesDatabase(name)));
        if (!part || !next) continue;
        Object.assign(part, { page: next, databases: new Map(), progressed: true });
        this.stopIfDue();
      }
    } catch (error) {
      // If Glue refuses the page token that an earlier invocation saved, the listing starts over.
      if (!(part && from && part.page === from && isTokenRefused(error))) throw error;
      part.page = undefined;
      await this.readCatalog();
    }
  }

  async readOnly(name: string): Promise<void> {
    if (!this.takesDatabase(name)) {
      throw new InputError(
        `The database ${quoted(name)} is outside TABLEKEEPER_DATABASE_PATTERN. Widen that pattern to include it.`,
      );
    }
    await this.readDatabases([await demandDatabase(this.run, name)]);
  }

  private async readDatabases(databases: Database[]): Promise<void> {
    const { run, part, survey } = this;
    const left = databases.filter(
      ({ name }) => part?.databases.get(name) !== null && reachesDatabase(this.terms, name),
    );
    await inParallel(left, DATABASES_AT_ONCE, async (database) => {
      const table = fullName({ database: database.name, name: "*" });
      try {
        this.stopIfDue();
        if (!database.isForeign) await this.readTables(database, part?.databases.get(database.name) ?? undefined);
        else survey.unread.push({ table, reason: whyNot.foreignDatabase(database.name), hasFailed: false });
      } catch (error) {
        if (error instanceof Throttled || (part && error instanceof OutOfTime)) throw error;
        if (error instanceof OutOfTime || (error instanceof AwsError && isRetryable(error.fault)))
          survey.interrupted ??= error;
        const reason = error instanceof OutOfTime ? why.databaseTooSlow() : reasonOf(error);
        run.log("error", "failed", { table, ...fieldsOf(reason), ...stackOf(error) });
        survey.unread.push({ table, reason, hasFailed: true });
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

  private takesDatabase(name: string): boolean {
    const isRetained = this.retainingRules.some(({ pattern }) => pattern.reachesDatabase(name));
    return this.terms.beyond === "databases" || isRetained || this.run.settings.databases.matches(name);
  }

  /**
   * Throws if no table has the owner. A mistyped owner would select nothing, and that must not look like an all-clear.
   */
  demandOwner(): void {
    const { owner } = this.terms;
    if (owner === undefined || this.survey.unread.length > 0 || this.owners.has(owner)) return;
    const meant = nearest(owner, [...this.owners]);
    const remedy = meant ? `Did you mean ${quoted(meant)}?` : `Name owners in the policy, or in ${OWNER}.`;
    throw new InputError(`No table here has the owner ${quoted(owner)}. ${remedy}`);
  }

  private consider(database: Database, definition: TableDefinition): void {
    const [{ settings }, { beyond, wanted }] = [this.run, this.terms];
    const name = { database: database.name, name: definition.Name ?? "" };
    if (!isInScope(this.terms, name)) return;
    const rule = this.retainingRules.length > 0 ? ruleFor(valueIfKnown(this.policy)?.rules ?? [], name) : undefined;
    const reach = rule?.period ? "databases" : beyond;
    if (reach !== "databases" && !settings.databases.matches(name.database)) return;
    if ((reach ?? "types") === "types" && !settings.tables.matches(name.name)) return;
    const table = describeTable(database.name, definition);
    // A table whose files must not be touched (`foreign`), such as a view, passes whatever its type. The report can
    // then say why such a table is skipped if it opts in.
    if (!(reach || settings.tableTypes.includes(table.type) || table.foreign)) return;
    const rules = rulesOf(settings, { name, database, table }, this.policy);
    const owner = attributionOf(rules).owner?.toLowerCase();
    if (owner) this.owners.add(owner);
    if (!wanted(rules) || !isOwnedBy(rules, this.terms.owner)) return;
    if (this.keptBytes <= MOST_KEPT_BYTES) this.keptBytes += JSON.stringify(definition).length;
    const abridged = { table: { ...rules.table, descriptor: {}, definition: {} }, isAbridged: true };
    this.survey.found.push(this.keptBytes <= MOST_KEPT_BYTES ? rules : { ...rules, ...abridged });
  }

  /** `next` is the token of the database's next page of tables, or null once the database is done. */
  private noteProgress({ name }: Database, next: string | null): void {
    if (!this.part) return;
    this.part.databases.set(name, next);
    this.part.progressed = true;
  }

  private stopIfDue(): void {
    if (this.part?.hasHadItsTime) throw new OutOfTime();
  }
}
