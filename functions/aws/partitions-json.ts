import type { Output } from "./send.js";

type Scanned = Pick<Output<"GetPartitions">, "Partitions">;

/**
 * Takes from a page of `GetPartitions` the few fields that a scan reads, and leaves the rest of the reply for the SDK,
 * which would spend most of the scan's time on fields that nobody reads. Anything unusual is left for it whole.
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
    // Spark gives every partition a path, so that must not send a whole table the slow way.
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

/** Whether some parameters name data or a schema file, which the references must know of. */
function namesPlace(parameters: unknown): boolean {
  return Object.keys(Object(parameters)).some((name) => /^\s*(?:path|avro\.schema\.url)\s*$/i.test(name));
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}
