/** Every place that a definition points at, as any engine would read it, for the deletion guards. */
import { Prefix } from "../core/prefix.js";
import { interpretationsOf } from "../core/resolved-location.js";
import { type Parameters, parameter, valuesOf } from "./parameters.js";
import { partitionKey } from "./partition-key.js";
import { readProjection } from "./projection.js";
import { type Descriptor, type TableDefinition, TEMPLATE } from "./table.js";
import { type ProjectionOf, templateRoots } from "./template-roots.js";

/** Where table formats, and Spark, say that a table's files are. */
const PATH_PROPERTY = /^(?:(?:previous_)?metadata_location|write\..*\.path|path|location)$/i;

/**
 * The places under which a table's partitions and files lie. If a template has a placeholder for the bucket, the
 * buckets of `around` are tried too.
 */
export function locationsOf(
  { StorageDescriptor: descriptor = {}, Parameters: parameters = {}, PartitionKeys = [] }: TableDefinition,
  around: Prefix[] = [],
): Prefix[] {
  const paths = Object.entries(parameters).flatMap(([name, value]) => (PATH_PROPERTY.test(name.trim()) ? [value] : []));
  const projectionOf: ProjectionOf = (name) =>
    PartitionKeys.some(({ Name }) => Name?.toLowerCase() === name) || parameter(parameters, `projection.${name}.values`)
      ? readProjection(parameters, partitionKey(name, undefined), [])
      : undefined;
  const roots = valuesOf(parameters, TEMPLATE).flatMap((template) => {
    const buckets = [...around, ...interpretationsOf(descriptor.Location)].map(({ bucket }) => bucket);
    const { roots, reach } = templateRoots(template, projectionOf, buckets);
    return [...roots, ...reach];
  });
  return allInterpretations([
    descriptor.Location,
    ...valuesOf(descriptor.SerdeInfo?.Parameters ?? {}, "path"),
    ...paths,
    ...roots,
  ]);
}

/**
 * The places that a table or a partition reads beside its location. With `of: "table"`, the serde's `path` is left out,
 * because `locationsOf` has that path.
 */
export function extraLocationsOf(descriptor: Descriptor, parameters: Parameters = {}, of?: "table"): Prefix[] {
  const schemas = [parameters, descriptor.Parameters ?? {}, descriptor.SerdeInfo?.Parameters ?? {}].flatMap((all) =>
    valuesOf(all, "avro.schema.url"),
  );
  return allInterpretations([...otherDataOf(of ? { ...descriptor, SerdeInfo: undefined } : descriptor), ...schemas]);
}

/**
 * A descriptor's additional and skewed locations, and its serde's `path`, which Spark reads from. A `path` above the
 * location is left out: that is the table's path, which each partition repeats.
 */
export function otherDataOf({
  Location,
  AdditionalLocations = [],
  SkewedInfo,
  SerdeInfo,
}: Descriptor): (string | undefined)[] {
  const isAbove = (path: string): boolean => {
    const [folder, own] = [Prefix.parse(path), Prefix.parse(Location)];
    return own !== undefined && folder?.contains(own) === true;
  };
  const paths = valuesOf(SerdeInfo?.Parameters ?? {}, "path").filter((path) => !isAbove(path));
  return [...AdditionalLocations, ...Object.values(SkewedInfo?.SkewedColumnValueLocationMaps ?? {}), ...paths];
}

/** `otherDataOf`, as prefixes. */
export function otherPlacesOf(descriptor: Descriptor): Prefix[] {
  return otherDataOf(descriptor).flatMap((location) => Prefix.parse(location) ?? []);
}

function allInterpretations(texts: (string | undefined)[]): Prefix[] {
  return [...new Map(texts.flatMap(interpretationsOf).map((prefix) => [prefix.uri, prefix])).values()];
}

/**
 * Whether a template or a wildcard leads into a hidden folder, as `s3://b/t/${dt}/_data` does. `locationsOf` does not
 * show that, because its places end before the first placeholder or wildcard.
 */
export function readsHiddenFolders({ StorageDescriptor, Parameters = {} }: TableDefinition): boolean {
  const templates = valuesOf(Parameters, TEMPLATE);
  const texts = [StorageDescriptor?.Location, ...otherDataOf(StorageDescriptor ?? {}), ...templates];
  const enums = Object.entries(Parameters).filter(([name]) => /^projection\..*\.values$/i.test(name));
  return (
    texts.some((text = "") => /\/[_.]/.test(/\/[^/]*[$*?[{].*/s.exec(text)?.[0] ?? "")) ||
    (templates.length > 0 && enums.some(([, values = ""]) => /(?:^|[,/])[_.]/.test(values)))
  );
}
