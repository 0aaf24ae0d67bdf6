import { type Command, Option } from "commander";
import { Aws } from "../../aws/aws.js";
import { counted } from "../../core/amounts.js";
import { DAY, isoTime } from "../../core/duration.js";
import { DamagedState, InputError } from "../../core/errors.js";
import { Fingerprints } from "../../core/fingerprints.js";
import type { Prefix } from "../../core/prefix.js";
import type { StoredPolicy } from "../../policy/store.js";
import { readStoredPolicy, savePolicy, valueOrThrow } from "../../policy/store.js";
import type { PolicyPlan } from "../../reports/policy/plan.js";
import { planPolicy } from "../../reports/policy/plan.js";
import type { PlannedTable } from "../../reports/policy/plan-table.js";
import type { Run } from "../../runner/run.js";
import type { Host } from "../../runtime/host.js";
import { stateAddress } from "../../state/addresses.js";
import { followsPolicy } from "../../state/deployed-settings.js";
import { startLooking, tableProgress } from "../audit/shared-options.js";
import { demandState } from "../connection.js";
import { inspect } from "../inspection.js";
import type { JobOptions, LakeOptions } from "../options.js";
import { dryRunOption, withExamples, withLakeOptions, yesOption } from "../options.js";
import type { Terminal } from "../terminal.js";
import { EXIT } from "../terminal.js";
import { planLines, planMarkdown } from "./plan-text.js";
import { readPolicyFile } from "./policy-file.js";

interface ApplyOptions extends JobOptions {
  force?: boolean;
}

/**
 * How long `apply --force` lets the planned expiries pass the mass-drop guard. This must outlast the slowest timer,
 * which runs every six days.
 */
const CONFIRMED_FOR = 7 * DAY;

export function addPolicy(program: Command, terminal: Terminal): void {
  const policy = program.command("policy").description("Keep the retention of many tables in one reviewed file.");
  const file = ["<file>", "The policy's file, in YAML or JSON."] as const;
  const planCommand = policy
    .command("plan")
    .description("Show what a policy would change. This changes nothing.")
    .argument(...file)
    .addOption(new Option("--markdown", "Print the plan as a comment for a pull request.").conflicts("json"))
    .action((path, options) => plan(terminal, path, options));
  const applyCommand = policy
    .command("apply")
    .description("Show what a policy would change, ask, and store the policy.")
    .argument(...file)
    .option("--force", "Confirm the expiries in the plan that the mass-drop guard would refuse, and no others.")
    .addOption(dryRunOption())
    .addOption(yesOption())
    .action((path, options) => apply(terminal, path, options));
  const showCommand = policy
    .command("show")
    .description("Print the stored policy.")
    .action((options) => show(terminal, options));
  withExamples(
    withLakeOptions(planCommand),
    "policy plan retention.yaml",
    "policy plan retention.yaml --stage prod --markdown",
  );
  withExamples(withLakeOptions(applyCommand), "policy apply retention.yaml --stage prod");
  withExamples(withLakeOptions(showCommand), "policy show --stage prod");
  withExamples(policy, "policy plan retention.yaml", "policy apply retention.yaml --stage prod");
}

async function plan(terminal: Terminal, path: string, options: LakeOptions & { markdown?: boolean }): Promise<void> {
  const { rules } = readPolicyFile(path);
  const look = async (host: Host): Promise<PolicyPlan> =>
    (await planPolicy(startLooking(host), rules, tableProgress(terminal))).plan;
  const planned = await inspect(terminal, options, look, options.markdown ? planMarkdown : planLines);
  if (planned?.complete === false) terminal.exitCode = EXIT.failed;
}

async function apply(terminal: Terminal, path: string, options: ApplyOptions): Promise<void> {
  const file = readPolicyFile(path);
  const act = async (host: Host & { interrupt: AbortSignal }): Promise<PolicyPlan & Ending> => {
    const run = startLooking(host);
    const state = demandState(run.settings.state);
    await demandFollowers(run, state, options.stage);
    // Read before the plan, so that the policy is replaced only if it is still the one that the plan compared with.
    const before = await readStoredPolicy(run.aws, state);
    // This throws: a policy that a newer release stored must not be overwritten.
    if (before?.kind === "newer") valueOrThrow("policy", stateAddress.policy(state), before);
    const { plan, shown } = await planPolicy(run, file.rules, tableProgress(terminal));
    if (!options.json) terminal.print(planLines(plan));
    const unstored = (outcome: Ending["outcome"]): PolicyPlan & Ending => ({ ...plan, outcome });
    if (!plan.complete) return unstored("incomplete");
    if (options.dryRun || run.settings.dryRun) return unstored("dryRun");
    const isSameFile = before?.kind === "value" && before.value.source === file.source;
    if (isSameFile && !(await needsNewVersion(run, plan, options))) return unstored("unchanged");
    if (!options.yes && !(await seekConsent(terminal, plan, options, host.interrupt))) return unstored("notConfirmed");

    const at = run.aws.now();
    const partitions = options.force && Fingerprints.union(shown.refused).toBase64();
    // A table has a loss if it lost a property or a name that kept its data longer. Nothing in that table is dropped
    // until an apply accepts the loss. A pipeline that applies a change to some other rule has shown the losses to
    // nobody, so it must not accept them.
    const keepsLosses = Boolean(options.yes) && !isSameFile;
    const memory = {
      protections: (keepsLosses ? shown.protectionsWithLosses : shown.protections).map((it) => ({ seenAt: at, ...it })),
      confirmed: partitions ? { partitions, until: at + CONFIRMED_FOR } : undefined,
    };
    const writer = new Aws({ send: host.sendAs([]), clock: host.clock, attempts: run.settings.attempts });
    const stored = await savePolicy(writer, state, before, { ...file, actor: run.actor, memory });
    if (!stored) return unstored("changedMeanwhile");
    const lossesLeft = keepsLosses ? plan.tables.filter(({ hasLoss }) => hasLoss).length : 0;
    return { ...plan, outcome: "applied", version: stored.number, ...(lossesLeft > 0 && { lossesLeft }) };
  };
  const linesOf = ({ outcome, version, lossesLeft }: Ending): string[] => [
    ...(lossesLeft
      ? [
          `The loss in ${counted(lossesLeft, "table")} is not accepted, since nobody was asked. To accept it, apply this file again.`,
        ]
      : []),
    version ? `${ENDINGS[outcome]} ${version}.` : ENDINGS[outcome],
  ];
  // No function runs here. `runs` treats the command as one for holds, to which a deployment's DRY_RUN does not apply.
  const result = await inspect(terminal, options, act, linesOf, { runs: "hold-deletions" });
  if (result && !["applied", "unchanged", "dryRun"].includes(result.outcome)) terminal.exitCode = EXIT.failed;
}

const ENDINGS = {
  applied: "The policy is stored, and every job follows it within a minute. This is version",
  unchanged: "This file is the stored policy already, so nothing was stored.",
  dryRun: "This was a dry run, so nothing was stored.",
  incomplete: "Nothing was stored, since the plan is incomplete. Fix the errors above, and apply again.",
  notConfirmed: "Not confirmed, so nothing was stored.",
  changedMeanwhile:
    "Nothing was stored, since someone else changed the policy meanwhile. Apply again to see the new plan.",
};

interface Ending {
  outcome: keyof typeof ENDINGS;
  version?: number;
  /** How many tables' losses this apply did not accept. */
  lossesLeft?: number;
}

/** Functions of an earlier release would go by the tables' own properties, and delete what the policy keeps. */
async function demandFollowers({ aws }: Run, state: Prefix, stage: string | undefined): Promise<void> {
  // The answer is undefined if no timer has saved its settings. Without `--stage`, that is taken as no deployment.
  if ((await followsPolicy(aws, state)) ?? stage === undefined) return;
  throw new InputError(
    "The deployed functions have not shown that they follow a policy, and an earlier release would ignore it. Deploy this release without DRY_RUN, wait for one timer run, and apply again.",
  );
}

/**
 * Whether an unchanged file must be stored again: to accept what a table has lost, to confirm expiries, or to replace a
 * stored policy if it or its memory of the tables cannot be read.
 */
async function needsNewVersion({ policies }: Run, { tables }: PolicyPlan, { force }: ApplyOptions): Promise<boolean> {
  const isNews = ({ outcome, before, needsForce }: PlannedTable): unknown =>
    outcome === "changed" || before || (force && needsForce);
  return "unknown" in (await policies.current()) || tables.some(isNews);
}

function seekConsent(
  terminal: Terminal,
  plan: PolicyPlan,
  { json }: ApplyOptions,
  interrupt: AbortSignal,
): Promise<boolean> {
  if (!terminal.canAsk) throw new InputError("There is no terminal to ask on. Pass --yes, or --dry-run.");
  if (json) terminal.tell(planLines(plan));
  return terminal.confirm("Store this policy, and let this go ahead?", interrupt);
}

async function show(terminal: Terminal, options: LakeOptions): Promise<void> {
  const look = async (host: Host): Promise<Partial<Omit<StoredPolicy, "at">> & { at?: string }> => {
    const { aws, settings, policies } = startLooking(host);
    const state = demandState(settings.state);
    const [policy, stored] = [await policies.current(), await readStoredPolicy(aws, state)];
    if ("unknown" in policy) throw new DamagedState(policy.unknown);
    return stored?.kind === "value" ? { ...stored.value, at: isoTime(stored.value.at) } : { rules: [] };
  };
  const linesOf = ({ source }: { source?: string }): string[] =>
    source
      ?.trimEnd()
      .replaceAll("\t", "  ")
      .split(/\r\n?|\n/) ?? [];
  const shown = await inspect(terminal, options, look, linesOf);
  if (shown && !options.json)
    terminal.tell([
      shown.number
        ? `This is version ${shown.number}, applied at ${shown.at} by ${shown.actor}.`
        : "No policy is stored.",
    ]);
}
