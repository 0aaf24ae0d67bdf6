/** Parses the source of functions/, for the page of codes and for the tests that check codes and remedies. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import type { Node, Property } from "estree";
import { parseAst } from "vitest/node";
import { ROOT } from "../bundle.js";

export interface SourceFile {
  /** The path under functions/. */
  path: string;
  tree: Node;
  /** The values of the file's top-level constants, by name. */
  constants: Map<string, Node>;
}

/** A node and all the nodes below it. */
export function* nodesIn(node: unknown): Generator<Node> {
  if (typeof node !== "object" || node === null) return;
  if ("type" in node && typeof node.type === "string") yield node as Node;
  for (const child of Object.values(node)) yield* nodesIn(child);
}

export function nameOf({ key }: Pick<Property, "key">): string {
  return key.type === "Identifier" ? key.name : key.type === "Literal" ? String(key.value) : "";
}

export function parseSource(): SourceFile[] {
  const folder = join(ROOT, "functions");
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  return paths.sort().map((path) => {
    const { code } = transformSync(readFileSync(join(folder, path), "utf8"), { loader: "ts" });
    const tree = parseAst(code) as unknown as Extract<Node, { type: "Program" }>;
    const constants = new Map<string, Node>();
    for (const statement of tree.body) {
      const declaration = statement.type === "ExportNamedDeclaration" ? statement.declaration : statement;
      if (declaration?.type === "FunctionDeclaration") constants.set(declaration.id.name, declaration);
      if (declaration?.type !== "VariableDeclaration") continue;
      for (const { id, init } of declaration.declarations)
        if (id.type === "Identifier" && init) constants.set(id.name, init);
    }
    return { path, tree, constants };
  });
}

/** The entries of each `reasons({ … })` in a file. An entry's key is a code, and its value gives the code's words. */
export function reasonsIn({ tree }: SourceFile): Property[] {
  return [...nodesIn(tree)].flatMap((node) => {
    const isTable =
      node.type === "CallExpression" && node.callee.type === "Identifier" && node.callee.name === "reasons";
    const entries = isTable && node.arguments[0]?.type === "ObjectExpression" ? node.arguments[0].properties : [];
    return entries.filter((entry) => entry.type === "Property");
  });
}
