import type { Assessment, Circumstances, PartitionCase } from "../assess/assess.js";
import { assess } from "../assess/assess.js";
import { readCircumstances, withEndsOfHolds } from "../assess/circumstances.js";
import { Contradictions } from "../assess/contradictions.js";
import { Readiness } from "../assess/readiness.js";
import type { TableRules } from "../assess/rules.js";
import { once } from "../core/concurrency.js";
import { known } from "../core/fact.js";
import type { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import type { FormatSign } from "../deletion/table-formats.js";
import { readFormatSigns } from "../deletion/table-formats.js";
import type { VersionedRecord } from "../drop-records/store.js";
import { DropRecords } from "../drop-records/store.js";
import { RecordSurvey } from "../drop-records/survey.js";
import { placed, withContents } from "../jobs/retention/directories.js";
import { Neighbours } from "../jobs/retention/neighbours.js";
import { Registered } from "../partitions/registered.js";
import { readReferences } from "../references/reference-set.js";
import type { Run } from "../runner/run.js";
import type { Layout, PartitionDirectory } from "../table/layout.js";
import type { Table } from "../table/table.js";
import { layoutOf } from "../table/table.js";

/**
 * One table as the jobs would find it now, for `explain` and `verify`. It reads the facts that `assess` needs, and
 * reads the costly facts only when they can change the answer.
 */
export class TableView {
  readonly table: Table;
  readonly layout: Layout;
  readonly records: DropRecords;

  private constructor(
    private readonly run: Run,
    readonly rules: TableRules,
    readonly registered: Registered,
    readonly around: Circumstances,
  ) {
    this.table = rules.table;
    this.layout = layoutOf(rules.table);
    this.records = new DropRecords(run.settings.state, rules.name);
  }

  static async open(run: Run, rules: TableRules, warn?: (reason: Reason) => void): Promise<TableView> {
    // The number of partitions is not known in advance.
    const registered = await Registered.read(run.aws, rules.name, layoutOf(rules.table), undefined);
    return new TableView(run, rules, registered, await readCircumstances(run, rules, registered, warn));
  }

  readonly survey = once(async () => new RecordSurvey(await this.records.list(this.run.aws)));

  assess(partition: PartitionCase): Assessment {
    return assess(this.rules, partition, this.around);
  }

  async assessFolder({ identity, path, values }: PartitionDirectory): Promise<Assessment> {
    const [same] = this.registered.indexesOf(identity);
    const registeredAt = same === undefined ? undefined : this.registered.at(same).location;
    const notReady = await this.readiness().whyNotReady(this.layout.root.child(path), values);
    return this.assess({ is: "folder", notReady, registeredAt });
  }

  /**
   * Assesses an expired partition. `stored` need not list its objects: the whole record and the directory's contents
   * are read only if nothing else blocks the purge. With `looksInside` false, they are never read.
   */
  async assessRecord(stored: VersionedRecord, { looksInside = true } = {}): Promise<Assessment> {
    const { run, rules, table, registered } = this;
    const [item, others] = [placed(stored), await this.neighbours()];
    await others.prepare([item]);
    const withEnds = await withEndsOfHolds(run, rules, stored.record, this.around);
    const around = { ...withEnds, references: known(await this.references()) };
    const catalog = known((identity: string) => registered.indexesOf(identity).map((index) => registered.at(index)));
    const partition = { is: "recorded" as const, stored, catalog, neighbours: others.of(item.id, item.directory) };
    const first = assess(rules, partition, around);
    const whole = looksInside && first.blockers.length === 0 && (await this.records.read(run.aws, stored.id));
    if (!whole || !item.directory) return first;
    const formats = known(await this.formats(item.directory));
    const contradictions = this.contradictions();
    // Only a run that deletes or records the `_$folder$` marker has to look for it.
    const wantsFolderMarker = (): boolean => false;
    const { value } = await withContents(
      run,
      { table, neighbours: others, contradictions },
      [item],
      wantsFolderMarker,
    ).next();
    const contents = value?.[0]?.contents;
    return assess(
      rules,
      { ...partition, stored: whole, contents: contents && known(contents) },
      { ...around, formats, contradictions },
    );
  }

  private readonly neighbours = once(async () => {
    const stored = { records: this.records, survey: await this.survey() };
    return new Neighbours(this.run, this.layout, this.registered, this.around.rule, stored);
  });

  private readonly readiness = once(() => new Readiness(this.run.aws, this.run.settings, this.table));

  private readonly references = once(() => readReferences(this.run.aws, this.run.settings, this.layout.root.places));

  private readonly contradictions = once(() => {
    const contradictions = new Contradictions(this.table);
    for (const it of this.registered) if (this.around.rule?.(it) === "undated") contradictions.noteUndated(it.values);
    return contradictions;
  });

  /**
   * A table format's metadata can lie in any folder above the directory, so directories with the same parent share one
   * check.
   */
  private formats(directory: Prefix): Promise<FormatSign[]> {
    const parent = directory.uri.replace(/[^/]*\/$/, "");
    const signs = this.signs.get(parent) ?? readFormatSigns(this.run.aws, this.run.settings, this.table, [directory]);
    this.signs.set(parent, signs);
    return signs;
  }

  private readonly signs = new Map<string, Promise<FormatSign[]>>();
}
