/** What the source of functions/ defines, found by its syntax, so that no file's name or place matters. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { parseAst } from "vitest/node";
import { ROOT } from "../../infra/bundle.js";

function* nodesIn(node) {
  if (typeof node?.type === "string") yield node;
  for (const child of Object.values(node ?? {})) if (typeof child === "object") yield* nodesIn(child);
}

const nameOf = ({ key }) => key?.name ?? key?.value;

/** The strings that an expression spells. Whatever a template fills in stands as `X`. */
function stringsIn(node) {
  return [...nodesIn(node)].flatMap(({ type, value, quasis }) => {
    if (type === "TemplateLiteral") return quasis.map((quasi) => quasi.value.cooked).join("X");
    return type === "Literal" && typeof value === "string" ? value : [];
  });
}

/** The `kind` of an error, or the `code` of a reason that is written out in place. */
function codesSetBy(node) {
  if (node.superClass) {
    const values = [...nodesIn(node.body)].flatMap((part) => {
      if (part.type === "PropertyDefinition" && nameOf(part) === "kind") return part.value ?? [];
      const isAssigned = part.left?.object?.type === "ThisExpression" && part.left.property.name === "kind";
      return part.type === "AssignmentExpression" && isAssigned ? part.right : [];
    });
    return values.flatMap(stringsIn);
  }
  if (node.type !== "ObjectExpression" || !node.properties.some((it) => nameOf(it) === "wording")) return [];
  return node.properties.filter((it) => nameOf(it) === "code").flatMap(({ value }) => value.value ?? []);
}

/** Each code with its file and the texts of its wording, and every string of the files that name a command. */
export function readSource(folder = join(ROOT, "functions")) {
  const [codes, strings] = [[], []];
  for (const file of readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".ts"))) {
    const text = readFileSync(join(folder, file), "utf8");
    if (!/\breasons\(|\bclass \w+ extends |\bwording: |["`].*tablekeeper \w/.test(text)) continue;
    const tree = parseAst(transformSync(text, { loader: "ts" }).code);
    const declared = tree.body.flatMap((node) => node.declarations ?? (node.id ? node : []));
    const helpers = new Map(declared.map((node) => [node.id.name, node]));
    const textsOf = (node) => [node, ...[...nodesIn(node)].map(({ name }) => helpers.get(name))].flatMap(stringsIn);
    for (const node of nodesIn(tree)) {
      codes.push(...codesSetBy(node).map((code) => ({ code, file, texts: [] })));
      if (node.type !== "CallExpression" || node.callee.name !== "reasons") continue;
      for (const entry of node.arguments[0].properties)
        codes.push({ code: nameOf(entry), file, texts: textsOf(entry.value) });
    }
    strings.push(...stringsIn(tree));
  }
  return { codes, strings };
}
