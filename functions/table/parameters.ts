import { InputError } from "../core/errors.js";
import { tidy } from "../core/typed-text.js";

export type Parameters = Record<string, string | undefined>;

/** Every value given for a property, under any case of its name. */
export function valuesOf(parameters: Parameters, name: string): string[] {
  return [...new Set(exactValuesOf(parameters, name).map(tidy))];
}

/** The same, with any blanks and quotes around each value. */
export function exactValuesOf(parameters: Parameters, name: string): string[] {
  const entries = Object.entries(parameters).filter(([typed]) => tidy(typed).toLowerCase() === name.toLowerCase());
  return entries.map(([, value]) => value ?? "");
}

export function parameter(parameters: Parameters, name: string): string | undefined {
  return valuesOf(parameters, name)[0];
}

/** A property that is spelled in another case is replaced too, since two spellings would make it unreadable. */
export function overridden(parameters: Parameters | undefined, values: Parameters): Parameters {
  const replaced = new Set(Object.keys(values).map((name) => name.toLowerCase()));
  if (replaced.size === 0) return parameters ?? {};
  const kept = Object.entries(parameters ?? {}).filter(([name]) => !replaced.has(tidy(name).toLowerCase()));
  return { ...Object.fromEntries(kept), ...values };
}

/** A property that must not be guessed at. */
export function soleValue(parameters: Parameters, name: string): string | undefined {
  const [text, other] = valuesOf(parameters, name);
  if (other !== undefined) throw new InputError("It is set twice, under names that differ in case. Remove one.");
  return text;
}

/** Athena is told an injected value by each query, so it has no property for this. */
export function foldersProperty(key: string): string {
  return `tablekeeper.folders.${key}`;
}

export type PropertyValues = Record<string, string>;
