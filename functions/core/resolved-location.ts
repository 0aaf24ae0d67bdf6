import { Prefix, parseAddress } from "./prefix.js";

/**
 * Every directory that some engine would read for a location in the catalog. Hadoop resolves `//`, `.` and `..` and
 * expands wildcards and lists, Trino and Athena take the text as it stands, and tools that go through a URL decode
 * `%XX`. Whatever guards data must allow for them all.
 */
export function interpretationsOf(location: string | undefined): Prefix[] {
  if (location === undefined) return [];
  const plain = [location, ...location.split(/,(?=\s*s3)/i).map(asS3Uri)];
  const texts = new Set([...plain, ...plain.slice(1).map(percentDecoded)]);
  const found = new Map<string, Prefix>();
  for (const text of texts) {
    // Hive escapes a `*` that is part of a value, so a `*` that comes from decoding is not a wildcard.
    const hasWildcards = plain.includes(text);
    for (const prefix of [Prefix.parse(text), resolved(text, hasWildcards)]) if (prefix) found.set(prefix.uri, prefix);
  }
  return [...found.values()];
}

/** False if every engine reads the location exactly as it is written, which is true of nearly every location. */
export function hasOtherInterpretations(location: string): boolean {
  return /[%*?[{\s,@]|amazonaws|^(?!s3[an]?:\/\/)|:\/\/[^/]*[A-Z]|[^:]\/\/|\/\.\.?(?:\/|$)/.test(location);
}

/**
 * Rewrites other spellings as `s3://bucket/key`. Hadoop also accepts credentials before the bucket
 * (`s3a://id:secret@bucket/`) and a single slash (`s3:/bucket/`). People paste the console's URL or ARN.
 */
function asS3Uri(text: string): string {
  return text
    .trim()
    .replace(
      /^arn:[\w-]+:s3:::|^s3[an]?:\/(?!\/)|^s3[an]?:\/\/[^/@]*@|^https?:\/\/s3[.-][^/]*amazonaws\.com\//i,
      "s3://",
    )
    .replace(/^(?:https?|s3[an]?):\/\/([^/]+?)\.s3(?:[.-][^/]*)?\.amazonaws\.com(?=\/|$)/i, "s3://$1");
}

function resolved(text: string, hasWildcards: boolean): Prefix | undefined {
  const address = parseAddress(text);
  if (!address) return undefined;
  const folders: string[] = [];
  for (const name of address.key.split("/")) {
    // A wildcard can stand for anything in the folder above it.
    if (hasWildcards && /[*?[{]/.test(name)) break;
    if (name === "..") folders.pop();
    else if (name !== "" && name !== ".") folders.push(name);
  }
  return Prefix.parse(`s3://${address.bucket.toLowerCase()}/${folders.join("/")}`);
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
