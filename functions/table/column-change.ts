/**
 * Decides whether a partition can be given its table's columns without its files being misread. Glue stores a separate
 * list of columns for each partition, so a partition keeps its old columns when its table is altered.
 */

import { type Reason, reasons } from "../core/reason.js";
import { type Parameters, parameter } from "./parameters.js";
import type { Descriptor, TableDefinition } from "./table.js";

export interface Column {
  Name?: string;
  Type?: string;
}

/** What a descriptor says of its files' columns and format. */
export interface Schema extends Descriptor {
  Columns?: Column[];
  SerdeInfo?: { SerializationLibrary?: string; Parameters?: Parameters };
  Parameters?: Parameters;
  BucketColumns?: string[];
  SortColumns?: { Column?: string }[];
  SchemaReference?: object;
}

const REWRITE =
  "Rewrite the partition's files with the table's columns, then drop the partition and discover it again.";

const why = reasons({
  otherFormat: ({ own, table }: { own: string; table: string }) => ({
    cause: `The partition's format is ${own}, and the table's is ${table}.`,
    remedy: "Rewrite the partition in the table's format, or leave it as it is.",
  }),
  registeredSchema: () => ({
    cause: "The partition's columns come from a schema registry.",
    remedy: "Change the schema there.",
  }),
  columnMoved: ({ name, now }: { name: string; now: string }) => ({
    cause: `The partition's files are read by position, so the values of ${name} would be read as ${now}.`,
    remedy: REWRITE,
  }),
  columnRenamed: ({ name, now }: { name: string; now: string }) => ({
    cause: `The partition's files are read by name, so if ${name} was renamed to ${now}, its values would be read as NULL.`,
    remedy: REWRITE,
  }),
  columnRetyped: ({ name, from, to }: { name: string; from: string; to: string }) => ({
    cause: `The partition's files store ${name} as ${from}, which cannot safely be read as ${to}.`,
    remedy: REWRITE,
  }),
  columnCountFixed: () => ({
    cause: "The partition's serde splits each line by the number of columns, which would change.",
    remedy: REWRITE,
  }),
  columnInUse: (name: string) => ({
    cause: `The partition is bucketed or sorted by ${name}, which would change.`,
    remedy: REWRITE,
  }),
});

const nameOf = ({ Name = "" }: Column): string => Name.toLowerCase();
const typeOf = ({ Type = "" }: Column): string =>
  Type.toLowerCase()
    .replace(/\s/g, "")
    .replace(/(?<=^|[<:,])integer(?=$|[>,])/g, "int");

/** Whether a partition's columns differ from its table's, by name or type. False if the table lists no columns. */
export function hasDrifted({ Columns: wanted = [] }: Schema, { Columns: own = [] }: Schema): boolean {
  const differs = (column: Column, at: number): boolean =>
    nameOf(column) !== nameOf(own[at] ?? {}) || typeOf(column) !== typeOf(own[at] ?? {});
  return wanted.length > 0 && (wanted.length !== own.length || wanted.some(differs));
}

/** Why a partition's files could be misread under its table's columns. Undefined only if the change is surely safe. */
export function whyColumnsStay(definition: TableDefinition, partition: Schema): Reason | undefined {
  const table: Schema = definition.StorageDescriptor ?? {};
  for (const partOf of [serdeOf, (schema: Schema) => schema.InputFormat ?? ""]) {
    const [own, tables] = [partOf(partition), partOf(table)];
    if (own !== tables) return why.otherFormat({ own: own || "not set", table: tables || "not set" });
  }
  if (partition.SchemaReference) return why.registeredSchema();
  const [own, wanted] = [partition.Columns ?? [], table.Columns ?? []];
  const settings = { ...definition.Parameters, ...partition.Parameters, ...partition.SerdeInfo?.Parameters };
  const isOn = (name: string): boolean => parameter(settings, name)?.toLowerCase() === "true";
  const serde = serdeOf(partition);
  if (own.length !== wanted.length && (/regex/i.test(serde) || isOn("serialization.last.column.takes.rest"))) {
    return why.columnCountFixed();
  }
  // Athena and Trino read ORC by position unless told otherwise, so it counts among the positional formats.
  const isByName = /parquet|avro|json|ionhive/i.test(serde) && !isOn("parquet.column.index.access");
  const isText = /lazysimple|csv|json|regex/i.test(serde);
  const [ownNames, byName] = [new Set(own.map(nameOf)), new Map(wanted.map((column) => [nameOf(column), column]))];
  const keyed = [...(partition.BucketColumns ?? []), ...(partition.SortColumns ?? []).map(({ Column }) => Column)];

  for (const [at, column] of own.entries()) {
    const [name, there] = [nameOf(column), wanted[at] && nameOf(wanted[at])];
    const now = byName.get(name);
    // Read by position, a column must keep its place. Only columns at the end may be removed.
    if (!isByName && (there ? there !== name : now)) return why.columnMoved({ name, now: there ?? "nothing" });
    if (!now && there && !ownNames.has(there)) return why.columnRenamed({ name, now: there });
    const [from, to] = [typeOf(column), now && typeOf(now)];
    if (from !== to && keyed.some((key) => key?.toLowerCase() === name)) return why.columnInUse(name);
    if (to !== undefined && !widens(from, to, isText)) return why.columnRetyped({ name, from, to });
  }
  return undefined;
}

function serdeOf({ SerdeInfo }: Schema): string {
  return SerdeInfo?.SerializationLibrary ?? "";
}

/** In each list, a type can be read as any later type. */
const LADDERS = [
  ["tinyint", "smallint", "int", "bigint"],
  ["float", "double"],
];

/** Whether every stored value of one type reads as the same value in another. `isText` is for files such as CSV. */
function widens(from: string, to: string, isText: boolean): boolean {
  if (from === to) return true;
  if (LADDERS.some((types) => types.includes(from) && types.indexOf(to) > types.indexOf(from))) return true;
  const [[kind, parts], [newKind, newParts]] = [split(from), split(to)];
  if (to === "string") return kind === "varchar" || (isText && !from.includes("<") && kind !== "binary");
  if (kind !== newKind) return false;
  if (kind === "varchar" || kind === "decimal")
    return Number(newParts[0]) >= Number(parts[0]) && newParts[1] === parts[1];
  if (kind !== "array" && kind !== "map" && kind !== "struct") return false;
  // A struct may gain fields at its end.
  return parts.every((part, at) => {
    const field = kind === "struct" ? part.slice(0, part.indexOf(":") + 1) : "";
    const now = newParts[at];
    return now?.startsWith(field) === true && widens(part.slice(field.length), now.slice(field.length), isText);
  });
}

/** `map<string,array<int>>` as `map`, with `string` and `array<int>`. */
function split(type: string): [kind: string, parts: string[]] {
  const open = type.search(/[<(]/);
  if (open < 0) return [type, []];
  const parts = [""];
  let depth = 0;
  for (const character of type.slice(open + 1, -1)) {
    if ("<(".includes(character)) depth++;
    if (">)".includes(character)) depth--;
    if (character === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return [type.slice(0, open), parts];
}
