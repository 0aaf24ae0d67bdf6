import type * as Aws from "@aws-sdk/client-glue";
import { notImplemented } from "../errors.js";
import { invalidInput } from "./limits.js";
import { fits, typedValue } from "./value-types.js";

type Filter = (values: string[]) => boolean;

const TOKEN = /'(?:[^']|'')*'|`[^`]*`|<=|>=|<>|!=|[\w.+-]+|\S/g;

const COMPARISONS = new Map<string, (order: number) => boolean>([
  ["=", (order) => order === 0],
  ["<>", (order) => order !== 0],
  ["!=", (order) => order !== 0],
  ["<", (order) => order < 0],
  ["<=", (order) => order <= 0],
  [">", (order) => order > 0],
  [">=", (order) => order >= 0],
]);

/**
 * Reads a `GetPartitions` expression, as query engines such as Trino send: comparisons, `IN`, `BETWEEN`, `AND`, `OR`,
 * `NOT` and brackets.
 */
export function parseExpression(expression: string, keys: Aws.Column[]): Filter {
  const tokens: string[] = expression.match(TOKEN) ?? [];
  const unexpected = (token = "the end") => notImplemented(`${token} at that place in the expression ${expression}`);

  function accept(word: string): boolean {
    return tokens[0]?.toUpperCase() === word && tokens.shift() !== undefined;
  }

  function expect(word: string): void {
    if (!accept(word)) throw unexpected(tokens[0]);
  }

  function separated(separator: string, item: () => Filter): Filter[] {
    const items = [item()];
    while (accept(separator)) items.push(item());
    return items;
  }

  const any =
    (filters: Filter[]): Filter =>
    (values) =>
      filters.some((filter) => filter(values));
  const all =
    (filters: Filter[]): Filter =>
    (values) =>
      filters.every((filter) => filter(values));
  const disjunction = (): Filter => any(separated("OR", () => all(separated("AND", term))));

  function bracketed(inside: () => Filter): Filter {
    expect("(");
    const filter = inside();
    expect(")");
    return filter;
  }

  function comparison(column: Aws.Column, operator: string | undefined): Filter {
    const holds = COMPARISONS.get(operator ?? "");
    const token = tokens.shift();
    if (!holds || token === undefined) throw unexpected(holds ? token : operator);
    const literal = token.startsWith("'") ? token.slice(1, -1).replaceAll("''", "'") : token;
    if (!fits(column, literal)) throw invalidInput(`${token} is not a valid ${column.Type}`);
    const index = keys.indexOf(column);
    const right = typedValue(column, literal);
    return (values) => {
      const left = typedValue(column, values[index] ?? "");
      // Hive's default partition has no order among numbers or dates, and equals only itself. NaN fails every
      // comparison but `<>`.
      if (left === undefined || right === undefined) return holds(values[index] === literal ? 0 : Number.NaN);
      return holds(Number(left > right) - Number(left < right));
    };
  }

  function term(): Filter {
    if (accept("NOT")) {
      const inner = term();
      return (values) => !inner(values);
    }
    if (tokens[0] === "(") return bracketed(disjunction);
    const name = tokens.shift()?.replaceAll("`", "").toLowerCase();
    const column = keys.find(({ Name }) => Name?.toLowerCase() === name);
    if (!column) throw invalidInput(`Unknown column ${name}`);
    if (accept("IN")) return bracketed(() => any(separated(",", () => comparison(column, "="))));
    if (!accept("BETWEEN")) return comparison(column, tokens.shift());
    const lower = comparison(column, ">=");
    expect("AND");
    return all([lower, comparison(column, "<=")]);
  }

  const filter = disjunction();
  if (tokens.length > 0) throw unexpected(tokens[0]);
  return filter;
}
