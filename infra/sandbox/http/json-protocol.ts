import { ServiceError } from "../errors.js";
import type { HttpReply, Protocol } from "./protocol.js";

/** These hold no timestamps, and make up most of a large reply. */
const OPAQUE = new Set(["StorageDescriptor", "Parameters", "Values"]);

function mapLeaves(value: unknown, change: (leaf: unknown, field: string) => unknown, field = ""): unknown {
  if (OPAQUE.has(field)) return value;
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (typeof value !== "object" || value === null || value instanceof Date) return change(value, field);
  const copy: Record<string, unknown> = {};
  for (const [name, inner] of Object.entries(value)) copy[name] = mapLeaves(inner, change, name);
  return copy;
}

const fromWire = (leaf: unknown, field: string) =>
  typeof leaf === "number" && field.endsWith("Time") ? new Date(leaf * 1000) : (leaf ?? undefined);
const toWire = (leaf: unknown) => (leaf instanceof Date ? leaf.getTime() / 1000 : leaf);

function jsonReply(status: number, body: unknown): HttpReply {
  return { status, headers: { "content-type": "application/x-amz-json-1.1" }, body: JSON.stringify(body) };
}

function parseObject(body: Buffer): object {
  try {
    return { ...JSON.parse(body.toString() || "{}") };
  } catch {
    throw new ServiceError("SerializationException", 400, "The body is not JSON");
  }
}

/** AWS's JSON protocol, which Glue and SQS use. A 413 has no error document. */
export const jsonProtocol: Protocol = {
  decode({ headers, body }) {
    const target = String(headers["x-amz-target"]);
    // Another service's call keeps its full name, and so is refused even if Glue has one of the same name.
    const operation = target.replace(/^(AWSGlue|AmazonSQS)\./, "");
    return { operation, input: mapLeaves(parseObject(body), fromWire) as object };
  },
  encode: (_operation, output) => jsonReply(200, mapLeaves(output, toWire)),
  encodeError: ({ status, name, message }) =>
    status === 413 ? { status } : jsonReply(status, { __type: name, message }),
};
