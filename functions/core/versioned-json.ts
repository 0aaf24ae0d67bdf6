import * as z from "zod/mini";

/**
 * The newest version of each stored format. Each format has its own number, and its reader must open every older
 * version.
 */
const NEWEST = {
  marker: 1,
  "drop record": 3,
  "summary of records": 1,
  receipt: 2,
  cursor: 1,
  "piece of a reading": 1,
  "last run": 1,
  "location index": 1,
  "queue message": 1,
  references: 2,
  hold: 1,
  "held places": 2,
  "catalog binding": 1,
  "journal entry": 1,
  settings: 1,
  policy: 1,
  "policy memory": 1,
};

export type Format = keyof typeof NEWEST;

export type Decoded<Value> =
  | { kind: "value"; value: Value; version: number }
  | { kind: "newer"; why: string }
  | { kind: "unreadable"; why: string };

const versioned = z.object({ version: z.number() });

/** Reads a stored body, which is absent if it was over its size limit. Unknown fields are ignored. */
export function decodeVersioned<Value>(
  format: Format,
  body: string | undefined,
  schema: z.ZodMiniType<Value>,
): Decoded<Value> {
  if (body === undefined) return { kind: "unreadable", why: "it is over the size limit" };
  let json: unknown;
  try {
    json = JSON.parse(body.trim());
  } catch {
    return { kind: "unreadable", why: body.trim() === "" ? "it is empty" : "it is not JSON" };
  }
  const version = versioned.safeParse(json).data?.version ?? 0;
  if (version > NEWEST[format]) return { kind: "newer", why: `it has version ${version}, from a newer release` };
  if (!Number.isInteger(version) || version < 1) return { kind: "unreadable", why: "its version is missing or wrong" };
  const parsed = schema.safeParse(json);
  if (parsed.success) return { kind: "value", value: parsed.data, version };
  return { kind: "unreadable", why: `its ${parsed.error.issues[0]?.path.join(".")} is missing or wrong` };
}

export function encodeVersioned(format: Format, value: object, version = NEWEST[format]): string {
  return JSON.stringify({ version, ...value });
}
