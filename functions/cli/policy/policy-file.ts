/** Reads a policy as people write it, in YAML or JSON. Each mistake is refused with its line and its remedy. */

import { readFileSync, statSync } from "node:fs";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { InputError, messageOf, quoted } from "../../core/errors.js";
import { checkAlternatives, readTablePattern } from "../../core/name-pattern.js";
import { atMost, decodeBytes, readBoolean, tidy } from "../../core/typed-text.js";
import type { StoredRule } from "../../policy/rule.js";
import { readReason } from "../../runtime/payload.js";
import {
  adviceOnField,
  contradictionIn,
  RULE_FIELDS,
  readRetain,
  readRuleProperty,
  readTimestamps,
} from "./rule-fields.js";

export const MOST_POLICY_BYTES = 256 * 1024;
export const MOST_ALIASES = 100;
/** For a rule's name and owner, which every report repeats, and for the name of a field or a property. */
const LONGEST_NAME = 255;

const QUOTE_IT = "Put quotes around a value that starts with * or !, or that has a colon or ${…} in it.";

export function readPolicyFile(path: string): { rules: StoredRule[]; source: string } {
  const source = String(decodeBytes(readBytes(path)));
  return { rules: new PolicyReader(path, source).rules(), source };
}

function readBytes(path: string): Uint8Array {
  try {
    const bytes = statSync(path).size <= MOST_POLICY_BYTES ? readFileSync(path) : undefined;
    if (bytes && bytes.length <= MOST_POLICY_BYTES) return bytes;
  } catch (error) {
    throw new InputError(`${quoted(path)} cannot be read (${messageOf(error)}). Name the policy's YAML or JSON file.`);
  }
  throw new InputError(
    `${quoted(path)} is over ${MOST_POLICY_BYTES / 1024} KiB. Use patterns, so that one rule takes many tables.`,
  );
}

/**
 * A value in the file, with the key that it stands under. Both are YAML nodes. Errors give the key's line, because an
 * empty value has no position of its own.
 */
interface Field {
  name: string;
  key: unknown;
  value: unknown;
}

class PolicyReader {
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(
    private readonly path: string,
    source: string,
  ) {
    // In the failsafe schema every value is text, so `no`, `010` and dates stay as they were typed.
    const options = { schema: "failsafe", lineCounter: this.lines, uniqueKeys: false, prettyErrors: false };
    this.document = parseDocument(source, options);
  }

  rules(): StoredRule[] {
    this.checkSyntax();
    const { contents } = this.document;
    // A file that has lost its contents must not pass for a policy with no rules.
    if (isEmpty(contents)) this.refuse(0, "The file is empty. Start it with version: 1, and then its rules.");
    const file = this.fieldsOf({ name: "The file", key: contents, value: contents }, ["version", "rules", "$schema"]);
    const [version, list] = [file.get("version"), file.get("rules")];
    if (!version || !/^1(?:\.0)?$/.test(this.text(version)))
      this.refuse(version?.key, "The file must start with version: 1.");
    const items = this.resolve(list?.value);
    if (!list || isEmpty(items))
      this.refuse(list?.key ?? contents, "The file has no rules. To end the policy, write rules: [].");
    if (!isSeq(items)) this.refuse(list.key, 'rules must be a list. Start each rule with "- name:".');
    const names = new Set<string>();
    return items.items.map((item) => {
      const rule = this.rule({ name: "A rule", key: item, value: item });
      if (names.has(rule.name))
        this.refuse(item, `An earlier rule is named ${quoted(rule.name)} too. Give each rule a name of its own.`);
      names.add(rule.name);
      return rule;
    });
  }

  private checkSyntax(): void {
    const [problem] = [...this.document.errors, ...this.document.warnings];
    if (problem?.code === "MULTIPLE_DOCS")
      this.refuse(problem.pos[0], "A second YAML document starts here. Remove the ---, and put all rules in one list.");
    if (problem)
      this.refuse(
        problem.pos[0],
        `This line is not valid YAML. Indent with spaces, and equally within a rule. ${QUOTE_IT} The parser says: ${problem.message.slice(0, 200)}.`,
      );
    let aliases = 0;
    visit(this.document, {
      Alias: (_, alias) => {
        if (++aliases > MOST_ALIASES)
          this.refuse(alias, `The file has over ${MOST_ALIASES} aliases. Write the values out.`);
        if (!alias.resolve(this.document))
          this.refuse(
            alias,
            `${quoted(`*${alias.source}`)} starts with *, which YAML reads as a reference to another value. ` +
              `${QUOTE_IT}`,
          );
      },
    });
  }

  private rule(item: Field): StoredRule {
    const fields = this.fieldsOf(item, RULE_FIELDS);
    const optional = <Value>(name: string, read: (field: Field) => Value): Value | undefined => {
      const field = fields.get(name);
      return field && this.atLineOf(field, () => read(field));
    };
    const text = (name: string): string | undefined =>
      optional(name, (field) => atMost(LONGEST_NAME, this.text(field), "Shorten it."));
    const flag = (name: string): boolean | undefined => optional(name, (field) => readBoolean(this.text(field)));
    const lacks = (name: string): never =>
      this.refuse(item.key, `The rule has no ${name}. Every rule needs name and tables.`);
    const rule = {
      name: text("name") ?? lacks("name"),
      tables:
        optional("tables", (field) => readTablePattern(checkAlternatives(this.texts(field).join("|"))).text) ??
        lacks("tables"),
      retain: optional("retain", (field) => readRetain(this.text(field))),
      purge: flag("purge"),
      timestamp: optional("timestamp", (field) => readTimestamps(this.texts(field))),
      trustTimestamp: flag("trust-timestamp"),
      properties: optional("properties", (field) => this.properties(field)),
      owner: text("owner"),
      reason: optional("reason", (field) => readReason(this.text(field))),
    };
    const [field, contradiction] = contradictionIn(rule) ?? [];
    if (field) this.refuse(fields.get(field)?.key, `${field}: ${contradiction}`);
    return rule;
  }

  private properties(field: Field): Record<string, string> {
    const read = [...this.fieldsOf(field).values()].map((property) =>
      this.atLineOf(property, () => readRuleProperty(property.name, this.text(property))),
    );
    return Object.fromEntries(read);
  }

  /** The fields of a YAML map, by name. Without `allowed`, every name is accepted, and is put in lower case. */
  private fieldsOf({ name: what, key: where, value }: Field, allowed?: string[]): Map<string, Field> {
    const map = this.resolve(value);
    if (!isMap(map))
      this.refuse(where, `${what} must have fields, each written as "${allowed?.[0] ?? "name"}: value".`);
    const fields = new Map<string, Field>();
    for (const pair of map.items) {
      const typed = this.text({ name: "A field's name", key: pair.key, value: pair.key });
      if (typed.length > LONGEST_NAME)
        this.refuse(pair.key, `${quoted(typed)} is longer than ${LONGEST_NAME} characters. Check what was pasted.`);
      const name = allowed ? typed : typed.toLowerCase();
      if (allowed && !allowed.includes(name))
        this.refuse(
          pair.key,
          `${quoted(name)} is not a field here. ${adviceOnField(name, allowed)} The fields are ${allowed.join(", ")}.`,
        );
      if (fields.has(name))
        this.refuse(
          pair.key,
          `${quoted(name)} is given twice. Remove one or, if a new rule starts here, put "- " before it.`,
        );
      fields.set(name, { name, key: pair.key, value: pair.value });
    }
    return fields;
  }

  private text({ name, key, value }: Field): string {
    const node = this.resolve(value);
    if (isEmpty(node)) this.refuse(key, `${name} has no value. Give one, or remove the line.`);
    if (!isScalar(node)) this.refuse(key, `${name} takes one value, and no list or fields. ${QUOTE_IT}`);
    return tidy(String(node.value));
  }

  private texts(field: Field): string[] {
    const node = this.resolve(field.value);
    if (!isSeq(node)) return [this.text(field)];
    return (node.items.length > 0 ? node.items : [null]).map((value) => this.text({ ...field, value }));
  }

  private resolve(node: unknown): unknown {
    return isAlias(node) ? node.resolve(this.document) : node;
  }

  /** Runs `read`, and adds the field's name and line to an `InputError`. */
  private atLineOf<Value>({ name, key }: Field, read: () => Value): Value {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof InputError) || error instanceof LocatedError) throw error;
      this.refuse(key, `${name}: ${error.message}`);
    }
  }

  /** `where` is a node, or a position in the text. */
  private refuse(where: unknown, problem: string): never {
    const position = typeof where === "number" ? where : isNode(where) ? (where.range?.[0] ?? 0) : 0;
    throw new LocatedError(`${this.path}, line ${Math.max(1, this.lines.linePos(position).line)}: ${problem}`);
  }
}

/** An error that already names its line. */
class LocatedError extends InputError {}

function isEmpty(node: unknown): boolean {
  if (!isScalar(node)) return !node;
  return String(node.value).trim() === "" || (node.type === "PLAIN" && /^(?:~|null)$/i.test(String(node.value)));
}
