import type { Reason } from "./reason.js";

/**
 * A value that has to be read from AWS. It is either known, or unknown with a reason. A `Fact` is never optional, so
 * code that forgets to read a value does not compile.
 */
export type Fact<Value> = { known: Value } | { unknown: Reason };

export function known<Value>(value: Value): Fact<Value> {
  return { known: value };
}

export function valueIfKnown<Value>(fact: Fact<Value>): Value | undefined {
  return "known" in fact ? fact.known : undefined;
}
