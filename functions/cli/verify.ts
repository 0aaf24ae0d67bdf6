import type { Command } from "commander";
import { describeSize } from "../core/amounts.js";
import { isAmbiguousDuration, readDuration } from "../core/duration.js";
import { InputError, quoted } from "../core/errors.js";
import { tidy } from "../core/typed-text.js";
import type { CountedFinding, TableVerdict } from "../reports/verify/ledger.js";
import { isOnlyNamed, type Verification, verify } from "../reports/verify/verify.js";
import { s3Arn } from "../runtime/grants.js";
import { type Host, startRun } from "../runtime/host.js";
import { inspect } from "./inspection.js";
import { single, withExamples, withLakeOptions } from "./options.js";
import { counted } from "./printable.js";
import { attributionLines, ownerOption, readScope, warnOfUnmet, withScope } from "./scope-option.js";
import { EXIT, type Terminal } from "./terminal.js";

/** All that it asks of a lake's bucket. None of them reads an object. */
const ACTIONS = [
  "s3:ListBucket",
  "s3:ListBucketVersions",
  "s3:GetBucketVersioning",
  "s3:GetLifecycleConfiguration",
  "s3:GetBucketObjectLockConfiguration",
];

export function addVerify(program: Command, terminal: Terminal): void {
  const command = withScope(program.command("verify"), "every table with a period")
    .addOption(ownerOption())
    .description("check in the bucket and the catalog that nothing older than the period is still there")

    .option("--older-than <duration>", "check against this period, such as 90d, in place of the table's own", single)
    .action(async (typed, { olderThan, database, owner, ...options }) => {
      const request = { ...readScope(typed, database), owner, olderThanMs: olderThan && readAge(olderThan) };
      const look = (host: Host): Promise<Verification> =>
        verify(startRun("discover-partitions", listingOnly(host), true), request);
      const verification = await inspect(terminal, options, look, verificationLines);
      if (verification) warnOfUnmet(terminal, request.pattern);
      if (verification?.passed === false) terminal.exitCode = EXIT.failed;
    });
  withExamples(withLakeOptions(command), "verify", "verify 'pii.*|!pii.countries' --older-than 30d --json");
}

function readAge(typed: string): number {
  const ms = readDuration(typed);
  if (ms > 0 && !isAmbiguousDuration(tidy(typed), ms)) return ms;
  throw new InputError(
    `${quoted(typed)} is no clear period. Give a number above zero and its unit, such as 90d: m means minutes.`,
  );
}

/** No function's session policy shows versions, so each of `ROLES` is assumed under one of this command's own. */
function listingOnly(host: Host): Host {
  const sendAs: Host["sendAs"] = (identities) =>
    host.sendAs(
      identities.map(({ prefix, role }) => {
        if (!role) return { prefix };
        const Resource = [s3Arn(role.arn.split(":")[1] ?? "aws", prefix.bucket)];
        const policy = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: ACTIONS, Resource }] };
        return { prefix, role: { ...role, sessionName: "tablekeeper-verify", policy: JSON.stringify(policy) } };
      }),
    );
  return { ...host, sendAs };
}

function findingLines({ standing, count, objects, bytes, text, remedy, examples }: CountedFinding): string[] {
  const size = objects === undefined ? "" : ` (${describeSize({ objects, bytes })})`;
  const label = { overdue: "OVERDUE", unchecked: "NOT CHECKED", excused: "excused" }[standing];
  const more = examples.length > 0 && count > examples.length ? ["and more"] : [];
  const details = [...examples, ...more, ...(remedy ? [remedy] : [])];
  const amount = examples.length > 0 ? ` ${count.toLocaleString("en-US")}${size}` : "";
  return [`  ${label}${amount}: ${text}`, ...details.map((detail) => `      ${detail}`)];
}

function tableLines(verdict: TableVerdict): string[] {
  const { table, rule, findings, excused } = verdict;
  const isClear = findings.length === 0 && !isOnlyNamed(verdict);
  return [
    rule ? `${table} (${rule})` : table,
    ...attributionLines(verdict).map((line) => `  ${line}`),
    ...(isClear ? ["  Nothing is overdue."] : []),
    ...[...findings, ...excused].flatMap(findingLines),
  ];
}

function verificationLines({ at, passed, tables, warnings }: Verification): string[] {
  const having = (name: "overdue" | "unchecked"): number => tables.filter((table) => table[name] > 0).length;
  const totals = `${having("overdue")} with overdue data, ${having("unchecked")} not fully checked`;
  return [
    ...tables.flatMap(tableLines),
    ...warnings.map(({ text, remedy = "" }) => `warning: ${text} ${remedy}`.trimEnd()),
    `${passed ? "Passed" : "FAILED"} at ${at}: ${counted(tables.length, "table")}, ${totals}.`,
  ];
}
