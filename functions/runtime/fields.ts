/** Helpers for zod schemas whose fields are typed by people, such as settings and payloads. */
import * as z from "zod/mini";
import { InputError } from "../core/errors.js";

/** A field that is read by a function which throws `InputError`. */
export function readBy<Raw, Value>(
  raw: z.ZodMiniType<Raw, Raw>,
  reader: (value: Raw) => Value,
): z.ZodMiniType<Value, Raw> {
  return z.pipe(
    raw,
    z.transform((input: Raw, context): Value => {
      try {
        return reader(input);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        context.issues.push({ code: "custom", message: error.message, input });
        return z.NEVER;
      }
    }),
  );
}

/** A field of text, which has a default. */
export function orElse<Value>(fallback: string, reader: (text: string) => Value): z.ZodMiniType<Value> {
  return z.prefault(readBy(z.string(), reader), fallback);
}

/** Throws an `InputError` that names the first bad field. */
export function parseFields<Value>(
  schema: z.ZodMiniType<Value>,
  fields: object,
  label = (name: string): string => name,
): Value {
  const parsed = schema.safeParse(fields);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const problem = issue?.code === "invalid_type" ? `The value must be a ${issue.expected}.` : issue?.message;
  throw new InputError(`${label(String(issue?.path[0]))}: ${problem}`);
}
