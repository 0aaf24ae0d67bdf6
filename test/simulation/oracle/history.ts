/** Whether something lasted into the steps from `since` on. */
export const atSomeTime = (span, since: number) => span.until >= since;
/** Whether it has been there, unchanged, from `since` until now. */
export const throughout = (span, since: number) => span.from <= since && isCurrent(span);
export const isCurrent = (span) => span.until === Number.POSITIVE_INFINITY;
export const overlap = (a: string, b: string) => a.startsWith(b) || b.startsWith(a);
/** No two tables have one name, and the name says where the table is. */
export const databaseOf = (table: string) => (table.startsWith("hr_") ? "hr" : "db");

/** What was really in the data bucket and the catalog, and when. Each entry spans the steps `from` up to `until`. */
export class History {
  /** The time of each step. */
  private readonly times = [0];
  /** `{ key, etag, modified, size }`, and perhaps who it was `deletedBy`. */
  readonly objects = [];
  /** `{ table, values, directory, createdAt }`, with the values joined by commas, and perhaps `expiredAt`. */
  readonly partitions = [];
  /** `{ table, root }` and what its properties were meant to say. */
  readonly definitions = [];
  /** `{ rules }` as they were meant, the step that the plan saw (`plannedFrom`), and perhaps `isUnreadable`. */
  readonly policies = [{ rules: [], ...this.fromNow(0) }];
  /** `{ table, root }`, where a table format keeps its metadata. */
  readonly formats = [];
  /** The directory that the writer of each oddly spelled location meant, so that nothing here has to parse one. */
  readonly meanings = new Map<string, string>();

  constructor(private readonly world) {}

  tick(): number {
    return this.times.push(this.world.timeline.now) - 1;
  }

  /** The last step before a time. */
  stepAt(time: number): number {
    return this.times.findLastIndex((other) => other < time);
  }

  directoryAt(location: string): string {
    return this.meanings.get(location) ?? `${location.replace(/^s3:\/\/b\/|\/$/g, "")}/`;
  }

  noteFormat(table: string, root: string): void {
    this.formats.push({ table, root, ...this.fromNow(this.tick()) });
  }

  get policy() {
    return this.policies.at(-1);
  }

  notePolicy(policy: object): void {
    const step = this.tick();
    this.policy.until = step;
    this.policies.push({ ...policy, ...this.fromNow(step) });
  }

  /** Returns the version that the change ended. */
  noteObject({ kind, key, etag, lastModified, size }) {
    const step = this.tick();
    const ended = this.objects.findLast((object) => object.key === key && isCurrent(object));
    if (ended) ended.until = step;
    if (kind === "created") this.objects.push({ key, etag, modified: lastModified, size, ...this.fromNow(step) });
    return ended;
  }

  /** With no definition, the table has been dropped. */
  noteTable(table: string, definition?: object): void {
    const step = this.tick();
    const ended = this.definitionOf(table);
    if (ended) ended.until = step;
    if (definition) this.definitions.push({ ...definition, table, ...this.fromNow(step) });
    this.notePartitions(table);
  }

  /** Looks at the catalog itself, so that it does not matter what a request meant to do. Returns those that went. */
  notePartitions(table: string) {
    const step = this.tick();
    const stored =
      this.world.sandbox.glue.database(undefined, databaseOf(table)).tables.get(table)?.partitions.segment() ?? [];
    const unseen = new Set([...stored].map(([, partition]) => partition));
    const ended = this.registered(table).filter(({ stored }) => !unseen.delete(stored));
    for (const partition of ended) partition.until = step;
    for (const stored of unseen) {
      const [values, directory] = [stored.values.join(), this.directoryAt(stored.location)];
      this.partitions.push({ table, values, directory, createdAt: stored.created, stored, ...this.fromNow(step) });
    }
    return ended;
  }

  definitionOf(table: string) {
    return this.definitions.findLast((definition) => definition.table === table && isCurrent(definition));
  }

  registered(table: string) {
    return this.partitions.filter((partition) => partition.table === table && isCurrent(partition));
  }

  /** Every version that a directory has ever held. */
  under(directory: string) {
    return this.objects.filter(({ key }) => key.startsWith(directory));
  }

  /** Every version of the object whose key is the location itself. */
  fileAt(directory: string) {
    return this.objects.filter(({ key }) => `${key}/` === directory);
  }

  /** Whether there was one moment, from `since` on, at which a directory held nothing. */
  wasEmpty(directory: string, since: number): boolean {
    const versions = [...this.under(directory), ...this.fileAt(directory)].filter((version) =>
      atSomeTime(version, since),
    );
    const moments = [since, ...versions.filter((version) => !isCurrent(version)).map(({ until }) => until)];
    return moments.some((moment) => !versions.some(({ from, until }) => from <= moment && moment < until));
  }

  private fromNow(from: number) {
    return { from, until: Number.POSITIVE_INFINITY };
  }
}
