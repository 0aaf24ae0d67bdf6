/**
 * The commands that a person can run about an audit's finding, and the guards that those commands would meet.
 * Everything here is pure.
 */

import { whyDropsRefused } from "../../assess/assess.js";
import type { TableRules } from "../../assess/rules.js";
import type { Reason } from "../../core/reason.js";
import { gistOf } from "../../core/reason.js";
import { planAdoption, type Wishes, whyNotAdopted } from "../../jobs/adopt/adoption.js";
import type { Examination } from "../../jobs/adopt/examination.js";
import { placesOf, type TableName } from "../../table/table.js";
import type { Some } from "./reasons.js";

export interface FollowUpStep {
  /** The sentence that the command ends. */
  advice: string;
  command: "adopt" | "explain" | "restore" | "release" | "resume" | "scratch clean";
  table?: TableName;
  /** The command's further arguments, such as a hold's id or `--dry-run`. */
  words?: string[];
  /** The settings that the command needs besides the user's own. */
  settings?: Record<string, string>;
}

export interface FollowUp {
  steps: FollowUpStep[];
  /** A sentence for each guard that would refuse a command, or that a command overrides. */
  guards: string[];
  /** Set if the steps say all that the finding's own remedy says. */
  replacesRemedy?: true;
}

/** What has been read of a table. */
export interface Situation {
  rules: TableRules;
  /** Whether a hold or a pause covers some of the table. */
  isHeld?: boolean;
  examination?: Examination;
  /** The period that the audit supposes, and why the first run under that period would be refused. */
  period?: string;
  refusals?: Reason[];
}

const HELD = "A hold or a pause covers this table, and the command does not touch held data.";
/** The codes of the warnings that mean that `adopt` would not set everything that was asked for. */
const WITHHOLDING = ["alreadyPurges", "guessWithheld", "tooFewDatesToPurgeBy", "retentionByRule"];
export function followUpOf({ code, evidence }: Reason, situation: Situation): FollowUp | undefined {
  const { rules, period, isHeld } = situation;
  const table = rules.name;
  switch (code) {
    case "unregistered":
      return rules.isOptedIn ? undefined : adopting("To opt the table in,", situation);
    case "needsTemplate":
    case "needsTimestamp":
      return adopting(`To set that${rules.isOptedIn ? "" : " and opt the table in"},`, situation);
    case "wouldExpire":
      return period ? adopting("Only deleting the data saves money. To preview that,", situation, period) : undefined;
    case "empty":
      return { steps: [], guards: dropGuards(situation) };
    case "massDrop":
    case "emptyTable":
      return isHeld ? { steps: [], guards: [HELD] } : undefined;
    case "held":
      return instead({
        advice: "When the hold is no longer needed,",
        command: "release",
        words: [(evidence as { id: string }).id],
      });
    case "paused":
      return instead({ advice: "To end the pause,", command: "resume" });
    case "abandonedStaging":
      return cleaning(situation);
    case "expiredData":
      return {
        steps: [
          { advice: "To see if that folder is to be purged,", command: "explain", words: [(evidence as Some).example] },
          { advice: "To bring the partitions back,", command: "restore", table },
        ],
        guards: [],
      };
    case "awaitingMarker":
      return {
        steps: [
          { advice: "To see what that folder waits for,", command: "explain", words: [(evidence as Some).example] },
        ],
        guards: [],
      };
    default:
      return undefined;
  }
}

function instead(step: FollowUpStep): FollowUp {
  return { steps: [step], guards: [], replacesRemedy: true };
}

function adopting(advice: string, { rules, examination, refusals = [] }: Situation, retain?: string): FollowUp {
  const wishes: Wishes = retain ? { retain, purge: true, isNamedAlone: true } : {};
  const skipped = whyNotAdopted(rules);
  const plan = skipped ? { skipped } : examination && planAdoption(rules, examination, wishes);
  if (plan && "skipped" in plan) return { steps: [], guards: [`Adopt would skip this table. ${gistOf(plan.skipped)}`] };
  const warnings = plan?.warnings.filter(({ code }) => WITHHOLDING.includes(code)) ?? [];
  return {
    steps: [
      {
        advice,
        command: "adopt",
        table: rules.name,
        words: retain ? ["--dry-run", "--retain", retain, "--purge"] : [],
      },
    ],
    guards: [
      ...warnings.map((warning) => `Adopt would warn: ${gistOf(warning)}`),
      ...(retain ? refusals.map((refusal) => `A guard would stop the first run. ${gistOf(refusal)}`) : []),
    ],
  };
}

function dropGuards({ rules: { table }, examination, isHeld }: Situation): string[] {
  const blocked = table.properties.deletionBlockedBy;
  if (blocked) return [`A guard would refuse this command, even with --force. ${gistOf(blocked)}`];
  const { empty, registered, contents } = (examination as Examination).comparison;
  const refusal = whyDropsRefused(table, { drops: empty.length, total: registered.size, sawKeys: contents.sawKeys });
  return [
    ...(refusal ? [`Without --force, a guard would refuse this command. ${gistOf(refusal)}`] : []),
    ...(isHeld ? [HELD] : []),
  ];
}

function cleaning({ rules: { table, settings }, isHeld }: Situation): FollowUp {
  const places = placesOf(table);
  const step: FollowUpStep = { advice: "To remove those folders now, after a preview,", command: "scratch clean" };
  const held = isHeld ? [HELD] : [];
  if (places.every((place) => settings.stagingLocations.some((allowed) => allowed.contains(place))))
    return { steps: [step], guards: held };
  // The setting is a list, so a comma in a location would make it name another place.
  if (places.some(({ uri }) => uri.includes(","))) return { steps: [], guards: [] };
  return {
    steps: [{ ...step, settings: { STAGING_LOCATIONS: places.map(({ uri }) => uri).join() } }],
    guards: ["The cleaner refuses a table outside that setting, so the command sets it for this one run.", ...held],
  };
}
