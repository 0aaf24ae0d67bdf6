/**
 * Turns Glue's definition of a table into the `Table` that the jobs use: its keys, layout and properties, or the reason
 * to skip it.
 */
import { digest } from "../core/digest.js";
import { InputError } from "../core/errors.js";
import { Prefix } from "../core/prefix.js";
import type { Reason } from "../core/reason.js";
import { Unknowable, withoutSlash } from "./folder-pattern.js";
import { Layout } from "./layout.js";
import { overridden, type Parameters, parameter, soleValue } from "./parameters.js";
import { type PartitionKey, partitionKey } from "./partition-key.js";
import { foreignValues, type Projection, readProjection, whyAthenaStillReads } from "./projection.js";
import { isMeantForUs, type Properties, readProperties } from "./properties.js";
import { why } from "./reasons.js";

export interface TableName {
  database: string;
  name: string;
}

export function fullName({ database, name }: TableName): string {
  return `${database}.${name}`;
}

/** The fields of a payload that name a table, for a remedy to quote. */
export function payloadFor(table: TableName, more: object = {}): Record<string, unknown> {
  const { database, name } = table;
  return { database, table: name.includes(".") ? fullName(table) : name, ...more };
}

/** A storage descriptor. Fields not named here are copied as they are. */
export interface Descriptor {
  Parameters?: Parameters;
  Location?: string;
  AdditionalLocations?: string[];
  SkewedInfo?: { SkewedColumnValueLocationMaps?: Parameters };
  InputFormat?: string;
  SerdeInfo?: { SerializationLibrary?: string; Parameters?: Parameters };
}

/** The parts of Glue's description of a table that matter here. */
export interface TableDefinition {
  Name?: string;
  TableType?: string;
  Parameters?: Parameters;
  PartitionKeys?: { Name?: string; Type?: string }[];
  StorageDescriptor?: Descriptor;
  CreateTime?: Date;
  UpdateTime?: Date;
  CatalogId?: string;
  TargetTable?: { CatalogId?: string; Region?: string; DatabaseName?: string; Name?: string };
  FederatedTable?: object;
}

export interface Table extends TableName {
  /** As Glue gave it. */
  definition: TableDefinition;
  /** The properties that a policy's rule puts in the place of the table's own. They are never written to Glue. */
  overrides: Parameters;
  type: string;
  keys: PartitionKey[];
  descriptor: Descriptor;
  properties: Properties;
  createdAt?: number;
  /** Where its files are; absent if that is not in S3. */
  location?: Prefix;
  /** Absent if `layoutError` is set, if the table has no location, or if no listing could show its partitions. */
  layout?: Layout;
  layoutError?: Reason;
  /** Why tablekeeper must not touch the table's files at all, as with a view or a resource link. */
  foreign?: Reason;
  /**
   * Why tablekeeper must not manage the table's partitions, as with an Iceberg table. It is set whenever `foreign` is.
   */
  unmanaged?: Reason;
  /** Whether Athena works out its partitions from `projection.*`, and ignores those in the catalog. */
  isProjected: boolean;
  /** Set if the table has a period, and Athena would go on reading what has expired. */
  stillReadByAthena?: Reason;
  /** A digest that changes whenever any part of the definition that a job acts on changes. */
  fingerprint: string;
  /** The keys whose values a projection limits to a list, or to integers. */
  limitedKeys: string[];
  /** Why the partition with these values is never purged: its folder may contain another table's or value's data. */
  whyNeverPurged(values: string[]): Reason | undefined;
}

export const TEMPLATE = "storage.location.template";
/** The properties that a job acts on. Others, such as statistics, change all the time and are ignored. */
const ACTED_ON = /^\W*(?:discover|partition\.|external|metastore|storage|projection|table_type)/i;

export function isActedOn(property: string): boolean {
  return ACTED_ON.test(property) || isMeantForUs(property);
}

export function describeTable(database: string, definition: TableDefinition, overrides: Parameters = {}): Table {
  const { StorageDescriptor: descriptor = {} } = definition;
  const parameters = overridden(definition.Parameters, overrides);
  const type = definition.TableType?.trim().toUpperCase() || "EXTERNAL_TABLE";
  const keys = (definition.PartitionKeys ?? []).map((key) => partitionKey(key.Name ?? "", key.Type));
  const ignored: Reason[] = [];
  const projections = keys.map((key) => readProjection(parameters, key, ignored));
  const properties = readProperties(parameters, keys, type, projections);
  properties.warnings.push(...ignored);
  const location = dataLocation(definition);
  const layoutError = projections.find(({ error }) => error)?.error;
  const laidOut: ReturnType<typeof readLayout> = layoutError
    ? { layoutError }
    : readLayout(parameters, keys, location, projections);
  const { gap, nestedValues: nested = [] } = laidOut.layout ?? {};
  properties.warnings.push(...(gap ? [gap] : []), ...nested.slice(0, 1).map(why.nestedValue));
  const foreign = whyForeign(definition, type, placesOf({ ...laidOut, location })) ?? laidOut.foreign;
  const unmanaged = foreign ?? whyUnmanaged(definition, { database, name: definition.Name ?? "" });
  const actedOn = Object.entries(parameters).filter(([name]) => isActedOn(name));
  const fingerprint = digest(
    type,
    unmanaged?.code,
    definition.PartitionKeys,
    descriptor,
    actedOn.sort(),
    definition.CreateTime,
  );
  const name = definition.Name ?? "";
  const whyNeverPurged = neverPurged(foreignValues(keys, projections), nested);
  const isProjected = parameter(parameters, "projection.enabled")?.toLowerCase() === "true";
  const { retention } = properties;
  const stillReadByAthena =
    isProjected && retention ? whyAthenaStillReads(keys, projections, retention.periodMs) : undefined;
  const read = {
    definition,
    overrides,
    type,
    keys,
    descriptor,
    properties,
    location,
    ...laidOut,
    foreign,
    unmanaged,
    isProjected,
    stillReadByAthena,
    limitedKeys: keys
      .filter((_, at) => projections[at]?.values ?? projections[at]?.type === "integer")
      .map((key) => key.name),
  };
  return { database, name, createdAt: definition.CreateTime?.getTime(), ...read, fingerprint, whyNeverPurged };
}

/**
 * Makes `whyNeverPurged`. This is a function of its own, because a closure inside `describeTable` would keep the whole
 * definition in memory.
 */
function neverPurged(
  whyOutside: Table["whyNeverPurged"],
  nested: NonNullable<Layout["nestedValues"]>,
): Table["whyNeverPurged"] {
  return (values) => {
    const holder = nested.find(({ at, value }) => withoutSlash(values[at] ?? "") === value);
    return whyOutside(values) ?? (holder && why.nestedValue(holder));
  };
}

/** A property as the catalog has it, whatever a policy's rule gives the table. */
export function ownProperty({ definition }: Table, name: string): string | undefined {
  return parameter(definition.Parameters ?? {}, name);
}

/** The table as it would be with other properties. */
export function withProperties({ database, definition, overrides }: Table, values: Parameters): Table {
  const changed = { ...definition, Parameters: overridden(definition.Parameters, values) };
  return describeTable(database, changed, overridden(overrides, values));
}

/** The folders in which the table's partitions are looked for. */
export function placesOf({ layout, location }: Pick<Table, "layout" | "location">): Prefix[] {
  return layout?.root.places ?? (location ? [location] : []);
}

function dataLocation({ StorageDescriptor: descriptor }: TableDefinition): Prefix | undefined {
  // Spark gives the catalog a dummy location for tables that it does not consider Hive-compatible.
  const isDummy = /-__PLACEHOLDER__\/?$/.test(descriptor?.Location ?? "");
  return Prefix.parse(isDummy ? parameter(descriptor?.SerdeInfo?.Parameters ?? {}, "path") : descriptor?.Location);
}

function readLayout(
  parameters: Parameters,
  keys: PartitionKey[],
  location: Prefix | undefined,
  projections: Projection[],
): Pick<Table, "layout" | "layoutError" | "foreign"> {
  try {
    const template = keys.length > 0 ? soleValue(parameters, TEMPLATE) : undefined;
    if (!template) return { layout: location && Layout.hive(location, keys, projections) };
    return { layout: Layout.fromTemplate(template, keys, projections, location) };
  } catch (error) {
    if (error instanceof Unknowable) return { foreign: error.reason };
    if (!(error instanceof InputError)) throw error;
    return { layoutError: why.badProperty({ name: TEMPLATE, error }) };
  }
}

function whyForeign(definition: TableDefinition, type: string, places: Prefix[]): Reason | undefined {
  if (definition.TargetTable) return why.resourceLink();
  if (definition.FederatedTable) return why.federatedTable();
  if (type.includes("VIEW")) return why.view();
  if (type === "GOVERNED") return why.governedTable();
  if (places.length === 0) return why.notInS3();
  if (places.some((place) => place.isInDirectoryBucket)) return why.directoryBucket();
  return undefined;
}

function whyUnmanaged(
  { Parameters: parameters = {}, StorageDescriptor, PartitionKeys }: TableDefinition,
  table: TableName,
): Reason | undefined {
  const inputFormat = StorageDescriptor?.InputFormat ?? "";
  const handler = parameter(parameters, "storage_handler");
  const signs = [parameter(parameters, "table_type"), parameter(parameters, "spark.sql.sources.provider"), handler];
  // A crawler classifies a symlink table over Delta files as delta too, and that one is ordinary.
  if (!inputFormat.includes("Symlink")) signs.push(inputFormat, parameter(parameters, "classification"));
  const format = /iceberg|delta|hudi|hoodie|paimon/i.exec(signs.join(" "))?.[0].toLowerCase().replace("hoodie", "hudi");
  // Unlike the others, Hudi lists its partitions in the catalog too, and Athena reads them from there.
  if (format === "hudi" && PartitionKeys?.length) return why.hudiTable(payloadFor(table, { mode: "ADD" }));
  if (format) {
    const name = format.charAt(0).toUpperCase() + format.slice(1);
    return why.tableFormat(name);
  }
  if (handler) return why.storageHandler(handler);
  if (!PartitionKeys?.length) return why.unpartitioned();
  return undefined;
}

/** The table's layout. Throws if the table has none, because its template, a format or its location is wrong. */
export function layoutOf(table: Table): Layout {
  if (!table.layout) throw new InputError(table.layoutError ?? why.noLocation());
  return table.layout;
}

/** Views and resource links have no data of their own. */
export function isWithoutData({ foreign }: Pick<Table, "foreign">): boolean {
  return foreign?.code === "view" || foreign?.code === "resourceLink";
}
