/**
 * `doctor --probe` tries each behaviour of S3 that safety or speed rests on. It writes only in one new folder under
 * the state location, and clears that folder whatever the trials did.
 */

import type { Aws } from "../../../aws/aws.js";
import { AwsError, isRetryable } from "../../../aws/aws-error.js";
import { deleteObject, keepsVersions } from "../../../aws/objects.js";
import { abortUpload, listUploads } from "../../../aws/uploads.js";
import type { Deadline } from "../../../core/deadline.js";
import { messageOf } from "../../../core/errors.js";
import type { Prefix } from "../../../core/prefix.js";
import { stateAddress } from "../../../state/addresses.js";
import type { CheckResult, DoctorFinding } from "../finding.js";
import { runCheck } from "../finding.js";
import { LISTING_TRIALS } from "./listing-trials.js";
import { Folder, fail, ok, type Trial, untried } from "./trial.js";
import { WRITING_TRIALS } from "./writing-trials.js";

const EVENT_KEYS =
  "Whether EventBridge encodes keys cannot be seen from a bucket. For a key with % or +, S3 is asked which spelling exists.";

/** `aws` must have no deadline, so that the folder is cleared even after `deadline` has stopped the trials. */
export async function probeStore(aws: Aws, state: Prefix, deadline: Deadline): Promise<DoctorFinding[]> {
  const written = new Set<string>();
  const root = stateAddress.probes(state).child(aws.clock.uuid());
  const findings: DoctorFinding[] = [];
  try {
    for (const trial of [...WRITING_TRIALS, ...LISTING_TRIALS]) {
      deadline.stopIfNear();
      const folder = new Folder(aws, root.child(trial.name), written);
      findings.push(...(await runTrial(trial.name, async () => [await attempt(trial, folder)])));
    }
    findings.push(...(await runTrial("event-keys", () => [untried(EVENT_KEYS)])));
  } finally {
    findings.push(...(await runTrial("clean-up", () => clear(new Folder(aws, root, written)))));
  }
  return findings;
}

/**
 * Runs a check, and makes its findings' code from `name`: `missing-key` gives `probeMissingKey`, whatever the verdict.
 */
function runTrial(name: string, look: () => CheckResult[] | Promise<CheckResult[]>): Promise<DoctorFinding[]> {
  const code = `probe-${name}`.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  return runCheck("probe", name, async () =>
    (await look()).map(({ grade, reason }) => ({ grade, reason: { ...reason, code } })),
  );
}

/**
 * Runs a trial. A denial or a transient fault says nothing about how the store behaves, and is reported as a failure.
 */
async function attempt(trial: Trial, folder: Folder): Promise<CheckResult> {
  try {
    return await trial.run(folder);
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    return (error.isDenial || isRetryable(error.fault) ? fail : trial.refused)(error.message);
  }
}

/** Deletes the keys as they were written, and then as they are listed, since on a faulty store the two may differ. */
async function clear(folder: Folder): Promise<CheckResult[]> {
  const { aws, prefix, written } = folder;
  const faults: string[] = [];
  const noting = (work: Promise<unknown>): Promise<unknown> => work.catch((error) => faults.push(messageOf(error)));
  const remove = (key: string): Promise<void> => deleteObject(aws, { bucket: prefix.bucket, key });
  const abortAll = async (): Promise<void> => {
    for (const upload of await listUploads(aws, prefix)) await abortUpload(aws, prefix, upload);
  };
  const removeListed = async (): Promise<void> => {
    for (const { key } of await folder.objects()) await remove(key);
    if ((await folder.objects()).length > 0) faults.push("The store still lists what was deleted.");
  };
  await noting(abortAll());
  await Promise.allSettled([...written].map(remove));
  await noting(removeListed());
  if (faults.length > 0)
    return [fail(`Something may be left in ${prefix.uri}, for you to remove. ${faults.join(" ")}`)];
  const versions = (await keepsVersions(aws, prefix).catch(() => false))
    ? " The bucket keeps their old versions until a lifecycle rule removes them."
    : "";
  return [ok(`The probe's objects are deleted.${versions}`)];
}
