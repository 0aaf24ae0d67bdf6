/** The codes that the source of functions/ defines, found by its syntax, so that no file's name or place matters. */
import { nameOf, nodesIn, parseSource, reasonsIn } from "../../infra/docs/source.js";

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
  if (node.type !== "ObjectExpression" || !node.properties.some((it) => it.key && nameOf(it) === "wording")) return [];
  return node.properties.filter((it) => it.key && nameOf(it) === "code").flatMap(({ value }) => value.value ?? []);
}

/** Each code with the texts of its wording, and every string of the source. */
export function readSource() {
  const [codes, strings] = [[], []];
  for (const file of parseSource()) {
    const { tree, constants } = file;
    const textsOf = (node) => [node, ...[...nodesIn(node)].map(({ name }) => constants.get(name))].flatMap(stringsIn);
    codes.push(...[...nodesIn(tree)].flatMap(codesSetBy).map((code) => ({ code, texts: [] })));
    codes.push(...reasonsIn(file).map((entry) => ({ code: nameOf(entry), texts: textsOf(entry.value) })));
    strings.push(...stringsIn(tree));
  }
  return { codes, strings };
}
