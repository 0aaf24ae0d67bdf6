import type { Aws } from "../../aws/aws.js";
import { deleteListed } from "../../aws/deletion.js";
import { deleteObject, getObject, putObject, swapObject } from "../../aws/objects.js";
import { reasonOf } from "../../core/errors.js";
import { type Address, type Prefix, uriOf } from "../../core/prefix.js";
import { encodeVersioned } from "../../core/versioned-json.js";
import { stateAddress } from "../../state/addresses.js";
import type { CheckResult } from "./finding.js";
import { fail, ok, warn } from "./finding.js";
import { why } from "./reasons.js";

/**
 * Checks that the store honours conditional writes and deletions, on one test object under the state location.
 * `deletesData` says that the settings allow deletion somewhere, which makes a broken condition on deletions a failure
 * and not only a warning.
 */
export async function checkStore(aws: Aws, state: Prefix, deletesData: boolean): Promise<CheckResult[]> {
  const probe = stateAddress.probes(state).object(`${aws.clock.uuid()}.json`);
  const seen: CheckResult[] = [];
  let wasWritten = false;
  try {
    const first = await swapObject(aws, probe, freshBody(aws), undefined);
    wasWritten = true;
    const writes = first.won ? await brokenOnWrites(aws, probe, first.etag) : ["refuses If-None-Match on a new key"];
    if (writes.length > 0) {
      seen.push(fail(why.writeConditionsBroken(writes)));
    }
    const deletes = await brokenOnDeletes(aws, state, probe);
    if (deletes.length > 0) {
      seen.push((deletesData ? fail : warn)(why.deleteConditionsBroken(deletes)));
    }
  } catch (error) {
    seen.push(fail(reasonOf(error)));
  }
  if (wasWritten) {
    await deleteObject(aws, probe).catch((error) => seen.push(fail(why.probeLeft({ uri: uriOf(probe), error }))));
  }
  return seen.length > 0 ? seen : [ok(why.conditionsHonoured())];
}

/** Each body is unique, so that every write changes the ETag and `swapObject` can recognise its own write. */
function freshBody({ clock }: Aws): string {
  return encodeVersioned("marker", { writeId: clock.uuid() });
}

/** Lists the ways in which the store mishandles conditional writes. `first` is the probe's current ETag. */
async function brokenOnWrites(aws: Aws, probe: Address, first: string): Promise<string[]> {
  const wins = async (etag: string | undefined): Promise<boolean> =>
    (await swapObject(aws, probe, freshBody(aws), etag)).won;
  const broken: string[] = [];
  if (!(await wins(first))) broken.push("refuses If-Match with the right ETag");
  else if (await wins(first)) broken.push("ignores If-Match on PUT");
  if (await wins(undefined)) broken.push("ignores If-None-Match on PUT");
  const last = await putObject(aws, probe, freshBody(aws));
  await deleteObject(aws, probe);
  if (await wins(last)) broken.push("lets If-Match create a key that is gone");
  return broken;
}

async function brokenOnDeletes(aws: Aws, state: Prefix, probe: Address): Promise<string[]> {
  const ways = {
    DeleteObject: (etag: string) => deleteObject(aws, probe, etag),
    DeleteObjects: (etag: string) => deleteListed(aws, stateAddress.probes(state), [{ key: probe.key, etag }]),
  };
  const broken: string[] = [];
  for (const [name, remove] of Object.entries(ways)) {
    const stale = await putObject(aws, probe, freshBody(aws));
    await putObject(aws, probe, freshBody(aws));
    await remove(stale);
    if (!(await getObject(aws, probe, 1024))) broken.push(`ignores the ETag in ${name}`);
  }
  return broken;
}
