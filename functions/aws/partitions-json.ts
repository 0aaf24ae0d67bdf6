import type { Output } from "./send.js";

type Scanned = Pick<Output<"GetPartitions">, "Partitions">;

/**
 * Parses the few fields that a scan needs from a page of `GetPartitions`, and returns the remaining JSON for the SDK.
 * The SDK would spend most of a scan's time on fields that nobody reads. A page with anything unusual is left to the
 * SDK.
 */
export function takePartitions(json: string): { taken: Scanned; rest: string } {
  const untouched = { taken: {}, rest: json };
  let reply: { Partitions?: unknown };
  try {
    reply = Object(JSON.parse(json));
  } catch {
    return untouched;
  }
  const { Partitions: listed, ...rest } = reply;
  if (!Array.isArray(listed)) return untouched;
  const Partitions: Scanned["Partitions"] = [];
  for (const partition of listed) {
    const { Values, CreationTime, StorageDescriptor, Parameters } = Object(partition) as Record<string, unknown>;
    const { Location, AdditionalLocations, SkewedInfo, SerdeInfo } = Object(StorageDescriptor) as Record<
      string,
      unknown
    >;
    const further = [AdditionalLocations, Object(SkewedInfo).SkewedColumnValueLocationMaps];
    if (further.some((places) => places && Object.keys(places).length > 0)) return untouched;
    if (!Array.isArray(Values) || !Values.every(isText) || !isText(Location) || typeof CreationTime !== "number")
      return untouched;
    if (namesPlace(Parameters) || namesPlace(Object(StorageDescriptor).Parameters)) return untouched;
    // Spark gives every partition a serde `path`. It is kept here, so that Spark's tables are parsed quickly too.
    const serde = Object(SerdeInfo).Parameters;
    if (namesPlace(serde) && !Object.values(serde).every(isText)) return untouched;
    Partitions.push({
      Values,
      StorageDescriptor: namesPlace(serde) ? { Location, SerdeInfo: { Parameters: serde } } : { Location },
      CreationTime: new Date(Math.round(CreationTime * 1000)),
    });
  }
  return { taken: { Partitions }, rest: JSON.stringify(rest) };
}

/**
 * Whether the parameters point at data or at a schema file. The check for data that is still in use needs to see such
 * places, so they must not be left out.
 */
function namesPlace(parameters: unknown): boolean {
  return Object.keys(Object(parameters)).some((name) => /^\s*(?:path|avro\.schema\.url)\s*$/i.test(name));
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}
