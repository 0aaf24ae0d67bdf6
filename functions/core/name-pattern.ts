import { InputError, quoted } from "./errors.js";
import { atMost, tidy } from "./typed-text.js";

export interface NamePattern {
  text: string;
  /** The alternatives without a leading `!`. A name must match one of them, and no exclusion. */
  included: string[];
  matches(name: string): boolean;
}

/**
 * Characters that come from lists, SQL, regular expressions and shells. A pattern with such a character would silently
 * match nothing.
 */
const FOREIGN = /[,;?%^$()[\]{}\\+"'`“”‘’!\s\p{Cf}]/u;

/**
 * Hive's patterns: `*` for any text, `|` between alternatives, the whole name, any case. A leading `!` excludes. `.*`
 * is refused, because it comes from a regular expression, and here the dot is an ordinary character.
 */
export function readNamePattern(typed: string): NamePattern {
  const alternatives = alternativesIn(typed);
  if (alternatives.length === 0 || alternatives.map(globOf).some((text) => !isPlain(text) || text.includes(".*"))) {
    throw new InputError(
      `${quoted(typed)} is not a name pattern. Use only * and |, and ! to exclude, such as sales_*|logs.`,
    );
  }
  return patternOf(alternatives);
}

export interface TablePattern extends NamePattern {
  /** Whether the pattern matches every table that the database could contain. */
  coversDatabase(database: string): boolean;
  /** Whether the pattern could match any table of the database. */
  reachesDatabase(database: string): boolean;
}

/** A pattern on `database.table`. Each alternative needs its dot, or `hr` would quietly match nothing. */
export function readTablePattern(typed: string): TablePattern {
  const alternatives = alternativesIn(typed);
  const isWhole = (text: string): boolean => text === "*" || /^[^.].*\.[^.]+$/s.test(globOf(text));
  const areNames = alternatives.length > 0 && alternatives.map(globOf).every(isPlain);
  if (!areNames || !alternatives.every(isWhole)) {
    const whole = alternatives.map((text) => (isWhole(text) ? text : `${text.replace(/\.$/, "")}.*`));
    const remedy =
      areNames && whole.every(isWhole) && alternatives.filter(isExclusion).every(isWhole)
        ? `For every table of a database, write ${quoted(whole.join("|"))}.`
        : "Give each alternative its database. Use only * and |, and ! to exclude, such as hr.*|sales.orders_*|!hr.staff.";
    throw new InputError(`${quoted(typed)} is not a pattern on database.table. ${remedy}`);
  }
  return tablePatternOf(alternatives);
}

/** Refuses a newly typed pattern with an alternative that is too long. A stored pattern is read whatever its length. */
export function checkAlternatives(typed: string): string {
  for (const alternative of alternativesIn(typed))
    atMost(512, alternative, "No database.table is that long. Put | between alternatives.");
  return typed;
}

/** A pattern with further exclusions. */
export function except({ text }: TablePattern, globs: string[]): TablePattern {
  return tablePatternOf([...text.split("|"), ...globs.map((glob) => `!${glob}`)]);
}

function tablePatternOf(alternatives: string[]): TablePattern {
  const pattern = patternOf(alternatives);
  const [included, excluded] = [pattern.included, alternatives.filter(isExclusion).map(globOf)];
  const covers = (globs: string[], database: string): boolean =>
    globs.some((glob) => glob.endsWith("*") && fits(`${database}.`, glob));
  const reaches = (globs: string[], database: string): boolean =>
    globs.some((glob) => fits(database, glob.replace(/\.[^.]*$/, "")));
  return {
    ...pattern,
    coversDatabase: (database) => covers(included, database) && !reaches(excluded, database),
    reachesDatabase: (database) => reaches(included, database) && !covers(excluded, database),
  };
}

const isExclusion = (alternative: string): boolean => alternative.startsWith("!");
const globOf = (alternative: string): string => alternative.replace(/^!/, "");
const isPlain = (glob: string): boolean => glob !== "" && !FOREIGN.test(glob);

/** Whether a name matches one alternative of a pattern, with any leading `!` ignored. */
export function fits(name: string, alternative: string): boolean {
  return fitsPieces(name.toLowerCase(), globOf(alternative).split("*"));
}

function alternativesIn(typed: string): string[] {
  return tidy(typed).toLowerCase().split("|").map(tidy).filter(Boolean);
}

function patternOf(alternatives: string[]): NamePattern {
  const text = alternatives.join("|");
  const [included, excluded] = [alternatives.filter((it) => !isExclusion(it)), alternatives.filter(isExclusion)];
  if (included.length === 0)
    throw new InputError(
      `${quoted(text)} only excludes names. To select all other names, write ${quoted(`*|${text}`)}.`,
    );
  return {
    text,
    included,
    matches: (name) => included.some((it) => fits(name, it)) && !excluded.some((it) => fits(name, it)),
  };
}

/**
 * Whether a name consists of these pieces in order, with any text between them. Each piece is matched at its first
 * occurrence, which is always enough. So unlike a regular expression, this never backtracks.
 */
export function fitsPieces(name: string, pieces: string[]): boolean {
  const [first = "", ...middle] = pieces;
  const last = middle.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const piece of middle) {
    const found = name.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return name.length - last.length >= at && name.endsWith(last);
}
