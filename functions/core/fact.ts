import type { Reason } from "./reason.js";

/** Something that has to be read. It is either known, or it says why it is not, so it cannot be forgotten. */
export type Fact<Value> = { known: Value } | { unknown: Reason };

export function known<Value>(value: Value): Fact<Value> {
  return { known: value };
}

export function valueIfKnown<Value>(fact: Fact<Value>): Value | undefined {
  return "known" in fact ? fact.known : undefined;
}
