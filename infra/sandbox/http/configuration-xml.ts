// A bucket's lifecycle and Object Lock configurations, between their XML and the SDK's shapes.
import { textOf } from "./xml.js";

type Fields = Record<string, unknown>;

/** Elements that repeat. The SDK names the list of each in the plural. */
const LISTS = ["Transition", "NoncurrentVersionTransition"];
const NUMBER = /Days|Years|Versions$|^ObjectSize/;
const ELEMENT = /<(\w+)(?: [^>]*?)?(?:\/>|>(.*?)<\/\1>)/gs;

function readValue(name: string, whole: string, inside: string): unknown {
  if (inside.includes("<") || name === "Filter") return readDocument(inside, name);
  const text = textOf(whole, name) ?? "";
  if (name === "Date") return new Date(text);
  if (name === "ExpiredObjectDeleteMarker") return text === "true";
  return NUMBER.test(name) ? Number(text) : text;
}

export function readDocument(xml: string, parent = ""): Fields {
  const fields: Fields = {};
  for (const [whole, name = "", inside = ""] of xml.matchAll(ELEMENT)) {
    const value = readValue(name, whole, inside);
    const repeats = LISTS.includes(name) || ["LifecycleConfiguration Rule", "And Tag"].includes(`${parent} ${name}`);
    if (repeats) fields[`${name}s`] = [fields[`${name}s`] ?? [], value].flat();
    else fields[name] = value;
  }
  return fields;
}

/** Renames a lifecycle rule's lists to the names of their XML elements, such as `Tags` to `Tag`. */
export function ruleOnWire(rule: Fields): Fields {
  return Object.fromEntries(
    Object.entries(rule).map(([name, value]) => [
      [...LISTS, "Tag"].find((element) => name === `${element}s`) ?? name,
      name === "Filter" || name === "And" ? ruleOnWire(Object(value)) : value,
    ]),
  );
}
