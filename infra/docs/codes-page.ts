/** The page that lists each code of a report with its message, read from the `reasons({ … })` tables in the source. */
import { dirname } from "node:path";
import type { Node } from "estree";
import { code, page, plain, table } from "./markdown.js";
import { nameOf, nodesIn, parseSource, reasonsIn, type SourceFile } from "./source.js";

/** The page's headings, by the folder whose codes stand under each. */
const SECTIONS: Record<string, string> = {
  table: "Tables, properties and layouts",
  assess: "Tables and partitions that are left alone",
  policy: "The policy",
  deletion: "Data that is not deleted",
  references: "Scans of the catalog",
  holds: "Holds in force",
  runner: "Runs",
  runtime: "Invocations",
  "jobs/discovery": "discover and repair",
  "jobs/events": "Events",
  "jobs/retention": "expire, erase and restore",
  "jobs/scratch": "scratch clean",
  "jobs/holds": "hold and release",
  "jobs/adopt": "adopt and suggestions",
  "reports/audit": "audit",
  reports: "Lifecycle rules",
  "reports/policy": "policy plan",
  "reports/status": "status",
  "reports/verify": "verify",
  "reports/explain": "explain",
  "reports/doctor": "doctor",
  cli: "doctor --stage",
};

/** Stands for a part of a message that is known only at run time. */
const BLANK = "…";

type Lookup = (name: string) => Node | undefined;

/**
 * The text of an expression, found without running it. Of `a ? b : c` the last form is taken unless it has no words, so
 * that a cause and its remedy describe the same case. Of `a && b` the right side is taken, and of `a || b` or `a ?? b`
 * the left side.
 */
function textOf(node: Node | null | undefined, lookUp: Lookup): string {
  const text = (inner: Node | null | undefined): string => textOf(inner, lookUp);
  switch (node?.type) {
    case "Literal":
      return String(node.value ?? "");
    case "TemplateLiteral":
      return node.quasis.map(({ value, tail }, at) => value.cooked + (tail ? "" : text(node.expressions[at]))).join("");
    case "BinaryExpression":
      return node.operator === "+" ? text(node.left) + text(node.right) : BLANK;
    case "ConditionalExpression":
      return /[a-z]/i.test(text(node.alternate)) ? text(node.alternate) : text(node.consequent);
    case "ArrayExpression":
      return node.elements.map(text).join(" ");
    case "LogicalExpression":
      return node.operator === "&&" ? text(node.right) : text(node.left);
    case "Identifier":
      return text(lookUp(node.name));
    case "CallExpression": {
      // Sentences are often put together by `[…].filter(Boolean).join(" ")`.
      if (node.callee.type === "MemberExpression")
        return "name" in node.callee.property && /^(?:filter|join)$/.test(node.callee.property.name)
          ? text(node.callee.object)
          : BLANK;
      const name = node.callee.type === "Identifier" ? node.callee.name : "";
      if (name === "counted") return `N ${node.arguments[2] ? text(node.arguments[2]) : `${text(node.arguments[1])}s`}`;
      if (name === "detailed" || name === "because") return node.arguments.map(text).join(" ");
      const helper = lookUp(name);
      if (helper?.type !== "ArrowFunctionExpression") return BLANK;
      const literalFor = (parameter: string): Node | undefined => {
        const argument =
          node.arguments[helper.params.findIndex((it) => it.type === "Identifier" && it.name === parameter)];
        return argument?.type === "Literal" ? argument : undefined;
      };
      return textOf(helper.body, (inner) => literalFor(inner) ?? lookUp(inner));
    }
    default:
      return BLANK;
  }
}

/** The message of one entry: its cause and its remedy, whether the entry or a helper in the same file gives them. */
function messageOf(entry: Node, file: SourceFile, lookUp: Lookup): string {
  const helpers = [...nodesIn(entry)].map((node) => node.type === "Identifier" && file.constants.get(node.name));
  const nodes = [entry, ...helpers].flatMap((node) => [...nodesIn(node)]);
  const field = (name: string): Node | undefined =>
    nodes.flatMap((node) => (node.type === "Property" && nameOf(node) === name ? node.value : []))[0];
  const call = nodes.find((node) => node.type === "CallExpression");
  // Where a helper builds the wording, the cause is that helper's result or one of its arguments. The first
  // candidate with two words in a row is taken.
  const causes = [field("cause"), call, ...(call?.arguments ?? [])].map((node) => textOf(node, lookUp));
  const cause = causes.find((text) => /[a-z] [a-z]/.test(text)) ?? BLANK;
  const remedy = field("remedy") && textOf(field("remedy"), lookUp);
  // A remedy with `invoke` ends in a command or a payload, which depends on who reads the message.
  const message = [cause, remedy, field("invoke") && BLANK].filter(Boolean).join(" ");
  return /[a-z]/.test(message)
    ? message.replace(/…(?:\.?\s*…)+/g, BLANK)
    : "The message is that of the underlying cause.";
}

function rowsOf(file: SourceFile, shared: Map<string, Node>): string[][] {
  const lookUp: Lookup = (name) => file.constants.get(name) ?? (/^[A-Z_]+$/.test(name) ? shared.get(name) : undefined);
  return reasonsIn(file).map((entry) => {
    const locals = new Map(
      [...nodesIn(entry)].flatMap((node) =>
        node.type === "VariableDeclarator" && node.id.type === "Identifier" && node.init
          ? [[node.id.name, node.init] as const]
          : [],
      ),
    );
    return [code([nameOf(entry)]), plain(messageOf(entry.value, file, (name) => locals.get(name) ?? lookUp(name)))];
  });
}
export function codesPage(): string {
  const files = parseSource();
  const shared = new Map(files.flatMap(({ constants }) => [...constants]));
  const sections = new Map(Object.values(SECTIONS).map((heading) => [heading, [] as string[][]]));
  for (const file of files.filter((each) => reasonsIn(each).length > 0)) {
    const rows = sections.get(SECTIONS[dirname(file.path)] ?? "");
    if (!rows) throw new Error(`${file.path} has codes, but its folder has no heading in SECTIONS.`);
    rows.push(...rowsOf(file, shared));
  }
  return page("Codes", "the tables of reasons in functions/", [
    "Whatever a report skips, keeps, refuses or finds has a `code` beside its message. Codes stay the same from release to " +
      "release, so programs should match on codes and not on messages. Below, `…` and `N` stand for the details of the case, and a message that has several forms is shown in one of them. " +
      "An error, such as a denial by AWS, has a code that is not listed here, and a message that names its cause.",
    ...[...sections].flatMap(([heading, rows]) => [`## ${heading}`, table(["Code", "Message"], rows)]),
  ]);
}
