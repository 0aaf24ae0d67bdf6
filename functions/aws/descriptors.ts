import type { Descriptor } from "../table/table.js";

/** A storage descriptor with its columns. In a wide table, the columns take nearly all of its size. */
export type WithColumns = Descriptor & { Columns?: unknown[]; SchemaReference?: unknown };

/**
 * A descriptor that Glue will accept. Glue returns both a schema reference and its columns, but refuses to be sent
 * both.
 */
export function writable<Some extends WithColumns>(descriptor: Some): Some {
  return descriptor.SchemaReference ? { ...descriptor, Columns: undefined } : descriptor;
}

/**
 * Measures the size in JSON of a descriptor together with any further arguments. Partitions often share one list of
 * columns, so each list is measured only once.
 */
export class Sizer {
  private readonly columns = new Map<unknown[] | undefined, number>();

  bytesOf({ Columns, ...rest }: WithColumns, ...beside: unknown[]): number {
    const columns = this.columns.get(Columns) ?? jsonBytes(Columns ?? []);
    this.columns.set(Columns, columns);
    return columns + jsonBytes([rest, beside]);
  }
}

/** Makes descriptors with equal columns share one list, so that the columns of a wide table are in memory only once. */
export class SharedColumns {
  private readonly lists = new Map<string, unknown[]>();

  share(descriptor: WithColumns): WithColumns {
    if (!descriptor.Columns) return descriptor;
    const text = JSON.stringify(descriptor.Columns);
    const Columns = this.lists.get(text) ?? descriptor.Columns;
    this.lists.set(text, Columns);
    return { ...descriptor, Columns };
  }
}

function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
