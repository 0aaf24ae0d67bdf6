/**
 * A map from text to rows of numbers and flags. All rows are stored in one array, which takes a third of the memory
 * that an object for each row would take.
 */
export class CompactMap<Row extends { [Field in keyof Row]: number | boolean }> {
  private readonly starts = new Map<string, number>();
  private readonly cells: number[] = [];
  private readonly fields: (keyof Row)[];

  constructor(private readonly blank: Row) {
    this.fields = Object.keys(blank) as (keyof Row)[];
  }

  has(key: string): boolean {
    return this.starts.has(key);
  }

  /** Returns a copy of the key's row, or of the blank row if the key was never set. */
  get(key: string): Row {
    const [row, start] = [{ ...this.blank }, this.starts.get(key)];
    for (let at = 0; start !== undefined && at < this.fields.length; at++) {
      const [field, cell] = [this.fields[at] as keyof Row, this.cells[start + at]];
      row[field] = (typeof row[field] === "boolean" ? cell === 1 : cell) as Row[keyof Row];
    }
    return row;
  }

  set(key: string, row: Row): void {
    const start = this.starts.get(key) ?? this.cells.length;
    if (start === this.cells.length) this.starts.set(key, start);
    for (let at = 0; at < this.fields.length; at++) this.cells[start + at] = Number(row[this.fields[at] as keyof Row]);
  }

  *[Symbol.iterator](): Generator<[string, Row]> {
    for (const key of this.starts.keys()) yield [key, this.get(key)];
  }
}
