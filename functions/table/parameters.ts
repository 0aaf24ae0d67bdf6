/** Looks up a table's properties, which Glue calls parameters, whatever the case of their names. */
import { InputError } from "../core/errors.js";
import { tidy } from "../core/typed-text.js";

export type Parameters = Record<string, string | undefined>;

/** The distinct values of a property, without surrounding blanks or quotes, under any case of its name. */
export function valuesOf(parameters: Parameters, name: string): string[] {
  return [...new Set(exactValuesOf(parameters, name).map(tidy))];
}

/** Like `valuesOf`, but with the blanks and quotes around each value kept. */
export function exactValuesOf(parameters: Parameters, name: string): string[] {
  const entries = Object.entries(parameters).filter(([typed]) => tidy(typed).toLowerCase() === name.toLowerCase());
  return entries.map(([, value]) => value ?? "");
}

export function parameter(parameters: Parameters, name: string): string | undefined {
  return valuesOf(parameters, name)[0];
}

/** The parameters with `values` set. A name in another case is replaced too, since two spellings would be ambiguous. */
export function overridden(parameters: Parameters | undefined, values: Parameters): Parameters {
  const replaced = new Set(Object.keys(values).map((name) => name.toLowerCase()));
  if (replaced.size === 0) return parameters ?? {};
  const kept = Object.entries(parameters ?? {}).filter(([name]) => !replaced.has(tidy(name).toLowerCase()));
  return { ...Object.fromEntries(kept), ...values };
}

/** The value of a property. Throws if two spellings of its name have different values. */
export function soleValue(parameters: Parameters, name: string): string | undefined {
  const [text, other] = valuesOf(parameters, name);
  if (other !== undefined)
    throw new InputError("The property is set twice, under names that differ in case. Remove one of them.");
  return text;
}

/**
 * Names the property that says how many folders each value of a key spans. It is for a key whose Athena projection is
 * `injected`, which means that each query names the key's values, or has no type.
 */
export function foldersProperty(key: string): string {
  return `tablekeeper.folders.${key}`;
}

export type PropertyValues = Record<string, string>;
