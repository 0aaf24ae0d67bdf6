import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MOST_ALIASES, MOST_POLICY_BYTES, readPolicyFile } from "../../functions/cli/policy/policy-file.js";
import { RULE_FIELDS } from "../../functions/cli/policy/rule-fields.js";
import { times } from "../support/lake.js";
import { fileWith } from "./lake.js";

const START = "version: 1\nrules:\n  - name: raw\n    tables: raw.*\n";
const rulesIn = (text) => readPolicyFile(fileWith(text)).rules;
const withLines = (...lines) => START + lines.map((line) => `    ${line}\n`).join("");

test.each([
  [withLines("retian: 90d"), 5, "Did you mean retain?"],
  [withLines("retain: 90d", "retain: 30d"), 6, '"retain" is given twice'],
  [withLines("retain: 90"), 5, "with its unit"],
  [withLines("retain: 6m"), 5, "Write 6mo, or 6min"],
  [withLines("retain: 6M"), 5, "Write 6mo, or 6min"],
  [withLines("retain: 0d"), 5, "above zero"],
  [withLines("retain: 1.5y"), 5, "whole number"],
  [withLines("retain: 2027-01-01"), 5, '"2027-01-01" is not a period'],
  [withLines("retain: 99999y"), 5, "Write forever"],
  [withLines("retain:"), 5, "retain has no value"],
  [withLines("retain: null"), 5, "retain has no value"],
  [withLines("retain: [90d]"), 5, "takes one value"],
  [withLines("retain: 90d", "purge: no"), 6, "Use one of: true, false"],
  [withLines("purge: true"), 5, "only beside retain"],
  [withLines("retain: forever", "purge: true"), 6, "Nothing expires"],
  [withLines("trust-timestamp: true"), 5, "no timestamp to trust"],
  [withLines("timestamp: dt"), 5, "is not a timestamp"],
  [withLines("timestamp: $dt"), 5, "is not a timestamp"],
  [withLines('timestamp: "${dt"'), 5, "not closed"],
  [withLines('timestamp: "${dt}, ${day}"'), 5, "as a list"],
  [withLines("timestamp: [${dt}]"), 5, "Put quotes around"],
  [withLines('timestamp: [creation, "${dt}"]'), 5, "Put creation last"],
  [withLines("properties:", "  partition.retention.period: 7d"), 6, "its field retain"],
  [withLines("properties:", "  tablekeeper.discover.mdoe: ADD"), 6, "Did you mean tablekeeper.discover.mode?"],
  [withLines("properties:", "  tablekeeper.discover.mode: ALL"), 6, "Use one of"],
  [withLines("properties:", "  tablekeeper.retention.format: yyyy-mm-dd"), 6, "format"],
  [withLines("properties:", "  tablekeeper.discover.mode: ADD", "  Tablekeeper.discover.mode: SYNC"), 7, "given twice"],
  [withLines("timestamp: creation", "properties: {tablekeeper.retention.keep-newest: 3}"), 6, "other than creation"],
  [`${START}  - name: raw\n    tables: b.*\n`, 5, "a name of its own"],
  [`${START}  - name: b\n`, 5, "has no tables"],
  [`${START}  - name: b\n    tables: pii\n`, 6, '"pii.*"'],
  [`${START}  - name: b\n    tables: a.*, b.*\n`, 6, "Use only * and |"],
  [`${START}  - name: b\n    tables: *.logs\n`, 6, "Put quotes around"],
  [`${START}  - name: b\n    tables: !raw.b\n`, 6, "Put quotes around"],
  [`${START}\tretain: 90d\n`, 5, "Indent with spaces"],
  [`${START}---\n${START}`, 5, "second YAML document"],
  ["", 1, "version: 1"],
  ["version: 2\nrules: []\n", 1, "version: 1"],
  ["version: 1\n", 1, "write rules: []"],
  ["version: 1\nrules:\n", 2, "write rules: []"],
  [`${START}purge: true\n`, 5, "Indent it"],
  [`${START}    exclude: raw.a\n`, 5, "add it to tables with !"],
  [`${START}    format: yyyyMMdd\n`, 5, "Put tablekeeper.retention.format under properties"],
  [`${START}    properties: { keep-newest: 3 }\n`, 5, "Did you mean tablekeeper.retention.keep-newest?"],
  ["version: 1\nrules:\n  name: raw\n", 2, "must be a list"],
  ['{"version": 1,\n "rules": [],\n "rules": []}', 3, "given twice"],
])("%j is refused at line %i", (text, line, remedy) => {
  expect(() => rulesIn(text)).toThrow(`policy.yaml, line ${line}: `);
  expect(() => rulesIn(text)).toThrow(remedy);
});

test("no value changes its type", () => {
  const text = "version: 1\nrules:\n  - {name: 010, tables: a.b, owner: no, reason: 2024-01-17}\n";
  expect(rulesIn(text)).toMatchObject([{ name: "010", owner: "no", reason: "2024-01-17" }]);
});

const PLAIN = withLines("retain: 7y", "purge: true", 'timestamp: "${dt}"');
const AS_JSON = {
  version: 1,
  rules: [{ name: "raw", tables: "raw.*", retain: "7y", purge: true, timestamp: ["${dt}"] }],
};

test.each([
  ["CRLF line ends and a byte-order mark", `\ufeff${PLAIN.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${PLAIN}`, "utf16le")],
  ["other spellings", `---\n${withLines("retain: 84 Months", "purge: True", "timestamp: ${dt} # the day")}`],
  ["a list of tables", PLAIN.replace("raw.*", "[RAW.*]")],
  ["JSON", JSON.stringify(AS_JSON)],
  ["JSON with tabs", JSON.stringify({ $schema: "policy.schema.json", ...AS_JSON }, undefined, "\t")],
])("a file with %s reads the same", (_, text) => {
  expect(rulesIn(text)).toEqual(rulesIn(PLAIN));
  expect(rulesIn(text)).toMatchObject(AS_JSON.rules);
});

test("rules can share a value through an alias", () => {
  const text = `${withLines('timestamp: &days ["${dt}", "${day}"]')}  - {name: b, tables: b.*, timestamp: *days}\n`;
  expect(rulesIn(text)[1].timestamp).toEqual(["${dt}", "${day}"]);
});

test.each([
  ["size", `${START}#${"x".repeat(MOST_POLICY_BYTES)}`, "over 256 KiB"],
  ["aliases", withLines("owner: &a x", `reason: [${times(MOST_ALIASES + 1, () => "*a")}]`), "over 100 aliases"],
  ["depth", withLines(`reason: ${"[".repeat(50_000)}${"]".repeat(50_000)}`), "line 5"],
])("a file past the limit of %s is refused", (_, text, cause) => {
  expect(() => rulesIn(text)).toThrow(cause);
});

test("the schema for editors has the fields that the command reads, and takes the same periods", () => {
  const schema = JSON.parse(readFileSync(new URL("../../docs/reference/policy.schema.json", import.meta.url), "utf8"));
  const { properties } = schema.definitions.rule;
  expect(Object.keys(properties)).toEqual(RULE_FIELDS);
  for (const retain of ["90d", "7 years", "6mo", "2w", "30min", "forever", "90", "6m", "0d", "1d12h"]) {
    const read = () => rulesIn(withLines(`retain: ${retain}`));
    if (new RegExp(properties.retain.pattern).test(retain)) expect(read).not.toThrow();
    else expect(read).toThrow("retain: ");
  }
});
