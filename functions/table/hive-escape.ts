/** Hive's escaping of partition values in folder names: the value `10:00` is written as `10%3A00`. */

/** The value that Hive gives a partition key that is null or empty. */
export const DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__";

/** Each `%XX` becomes one character, not one byte of UTF-8, and any other `%` stands for itself. */
export function unescapeValue(name: string): string {
  if (!name.includes("%")) return name;
  return name.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** Escapes the control characters of ASCII and the listed punctuation. Characters outside ASCII stay as they are. */
export function escapeValue(value: string): string {
  return value.replace(/[^ -~\P{ASCII}]|["#%'*/:=?\\{[\]^]/gu, (character) => {
    return `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
  });
}
