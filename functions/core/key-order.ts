/** Compares keys in S3's order, by UTF-8 bytes. Unlike JavaScript's order, that puts characters beyond U+FFFF last. */
export function compareKeys(a: string, b: string): number {
  const at = sharedLength(a, b);
  if (at === a.length || at === b.length) return a.length - b.length;
  return rank(a.charCodeAt(at)) - rank(b.charCodeAt(at));
}

/** Puts surrogates, the halves of a character beyond U+FFFF, after every other UTF-16 unit. */
function rank(unit: number): number {
  return unit >= 0xd800 && unit <= 0xdfff ? unit + 0x10000 : unit;
}

export function sharedLength(a: string, b: string): number {
  const most = Math.min(a.length, b.length);
  let at = 0;
  while (at < most && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return at;
}

export function laterKey(a: string, b: string): string {
  return compareKeys(a, b) >= 0 ? a : b;
}

/** A position after the keys that start with `prefix`, to skip them with `StartAfter`. */
export function past(prefix: string): string {
  return `${prefix}\u{10FFFF}`;
}

/** Copies a string. V8 keeps a whole reply in memory for as long as any slice of its text is in use. */
export function detached(text: string): string {
  return Buffer.from(text).toString();
}

export function firstKey(keys: string[]): string {
  return keys.reduce((a, b) => (compareKeys(a, b) <= 0 ? a : b));
}
