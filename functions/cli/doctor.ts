import type { Command } from "commander";
import { Aws } from "../aws/aws.js";
import { counted } from "../core/amounts.js";
import { InputError } from "../core/errors.js";
import { BucketRules } from "../reports/bucket-rules.js";
import { type DoctorContext, diagnose, type FunctionIdentity } from "../reports/doctor/doctor.js";
import { ALL_SETTINGS, type DoctorFinding, fail, runCheck, type Verdict } from "../reports/doctor/finding.js";
import { type FunctionName, lakeStatements } from "../runtime/grants.js";
import { type Host, startRun } from "../runtime/host.js";
import { readSettings } from "../runtime/settings.js";
import type { Scope } from "../table/scope.js";
import { demandState } from "./connection.js";
import { checkStage } from "./doctor-stage.js";
import { inspect } from "./inspection.js";
import { listingOnly } from "./listing-only.js";
import { withExamples, withLakeOptions } from "./options.js";
import { columns } from "./printable.js";
import { readScope, warnOfUnmet, withScope } from "./scope-option.js";
import { EXIT, type Terminal } from "./terminal.js";

interface Diagnosis {
  totals: Record<Verdict, number>;
  findings: DoctorFinding[];
}

interface DoctorRequest {
  dryRun?: boolean;
  probe?: boolean;
  stage?: string;
}

/** Each request to AWS gets few attempts, because someone is waiting, and every check would retry the same fault. */
const ATTEMPTS = "3";
const MOST_HEALTHY_TABLES = 20;
const HOW_TO_CHANGE =
  "In a deployment, each TABLEKEEPER_NAME is the parameter NAME, and in Terraform the variable of that name in " +
  "lower case. To change a parameter, deploy again.";

export function addDoctor(program: Command, terminal: Terminal): void {
  const command = withScope(program.command("doctor"), "every managed table")
    .description(
      "Check the settings, permissions, bucket events, table properties and the store. With --stage, check the " +
        "deployed functions too.",
    )

    .option("--dry-run", "Do not write the marker that tests the store's conditional writes.")
    .option("--probe", "Also try each behaviour of S3 that safety or speed depends on, under the state location.")
    .action(async (typed, { dryRun, probe, database, ...options }) => {
      if (dryRun && probe) throw new InputError("--probe writes throw-away objects. Leave out --dry-run, or --probe.");
      const scope = readScope(typed, database);
      const look = (host: Host): Promise<Diagnosis> => {
        if (probe) demandState(readSettings(host.env).state);
        return runDoctor(host, scope, { dryRun, probe, stage: options.stage });
      };
      const diagnosis = await inspect(terminal, options, look, (seen) => diagnosisLines(seen, options.stage));
      if (diagnosis) warnOfUnmet(terminal, scope.pattern);
      if (diagnosis?.totals.fail) terminal.exitCode = EXIT.failed;
    });
  withExamples(
    withLakeOptions(command),
    "doctor",
    "doctor --stage prod --probe",
    "doctor sales.orders --state s3://my-state/tablekeeper/",
  );
}

export async function runDoctor(host: Host, scope: Scope, asked: DoctorRequest): Promise<Diagnosis> {
  let findings: DoctorFinding[];
  try {
    const env = { ...host.env, AWS_MAX_ATTEMPTS: host.env.AWS_MAX_ATTEMPTS || ATTEMPTS };
    findings = await diagnose(contextOf({ ...host, env }, scope, asked));
    if (asked.stage) findings.push(...(await checkStage({ ...host, env }, asked.stage, scope)));
    // With a deployment, the settings are the stack's parameters, and not this shell's `TABLEKEEPER_…` variables.
    if (host.parameters)
      for (const finding of findings) if (finding.subject === ALL_SETTINGS) finding.subject = "the parameters";
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    findings = await runCheck("settings", ALL_SETTINGS, () => [fail(error.reason)]);
  }
  const totals = { ok: 0, untried: 0, warn: 0, fail: 0 };
  for (const { verdict } of findings) totals[verdict]++;
  return { totals, findings };
}

function contextOf(host: Host, scope: Scope, { dryRun, probe }: DoctorRequest): DoctorContext {
  const identity = (name: FunctionName): FunctionIdentity => {
    const run = startRun(name, host, true);
    return { run, actionsUnder: (prefix) => lakeStatements(name, run.settings, [prefix]).flatMap((it) => it.Action) };
  };
  const discover = identity("discover-partitions");
  const { settings } = discover.run;
  return {
    discover,
    expire: identity("expire-partitions"),
    scratch: identity("clean-scratch"),
    buckets: new BucketRules(startRun("discover-partitions", listingOnly(host), true).aws),
    own: new Aws({ send: host.sendAs([]), clock: host.clock, attempts: settings.attempts }),
    // `--probe` writes even under DRY_RUN, since people probe a first deployment, which has that setting.
    probe: probe ? "full" : dryRun || settings.dryRun ? "none" : "marker",
    scope,
  };
}

function diagnosisLines({ totals, findings }: Diagnosis, stage: string | undefined): string[] {
  const healthy = new Set(findings.filter(({ check, verdict }) => check === "table" && verdict === "ok"));
  const isBrief = healthy.size > MOST_HEALTHY_TABLES;
  const shown = isBrief ? findings.filter((finding) => !healthy.has(finding)) : findings;
  const rows = columns(
    shown.map(({ verdict, check, subject, detail }) => [verdict === "fail" ? "FAIL" : verdict, check, subject, detail]),
  );
  return [
    ...rows,
    ...(isBrief ? [`Not shown: ${counted(healthy.size, "table")} with nothing to fix.`] : []),
    ...(stage && totals.fail + totals.warn > 0 ? [HOW_TO_CHANGE] : []),
    `${counted(totals.fail, "failure")}, ${counted(totals.warn, "warning")}.`,
  ];
}
