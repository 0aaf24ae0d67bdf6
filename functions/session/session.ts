import type { Aws } from "../aws/aws.js";
import { emptyPrefix } from "../aws/deletion.js";
import { once } from "../core/concurrency.js";
import { Lease } from "../lease/lease.js";
import type { ScratchSession } from "./scratch-session.js";
import type { SessionTerms } from "./terms.js";

export const MARKER_NAME = "inuse.lck";

/**
 * Opens a scratch session: a new folder `root/user/UUID/` with a lease. The cleaner, `clean-scratch`, deletes the
 * folder once the lease has ended.
 */
export async function openSession(aws: Aws, terms: SessionTerms): Promise<ScratchSession> {
  const { root, user, holder, ttlSeconds, maxAgeSeconds } = terms;
  const prefix = root.child(`${user}/${aws.clock.uuid()}`);
  const marker = prefix.object(MARKER_NAME);
  const lease = await Lease.take(aws, marker, undefined, { holder, state: "held", ttlSeconds }, maxAgeSeconds);
  if (!lease) throw new Error(`${prefix.uri} already has a marker. Open another session.`);
  // With a short TTL, the lease may already have run out during retries.
  lease.check();

  const data = prefix.child("data");
  // `close` and `release` share one ending, so the first call decides whether the data is deleted.
  let keep = false;
  const end = once(async () => {
    if (keep) return void (await lease.release());
    try {
      await emptyPrefix(lease.aws, prefix, { spare: marker.key });
      await lease.remove();
    } catch (error) {
      // After the lease is lost, the cleaner deletes whatever is left.
      if (lease.signal.aborted) return;
      // If the release fails too, the lease will expire. The first error is the one to report.
      await lease.release().catch(() => false);
      throw error;
    }
  });
  return {
    location: prefix.uri,
    bucket: prefix.bucket,
    prefix: prefix.key,
    data: { location: data.uri, bucket: data.bucket, prefix: data.key },
    signal: lease.signal,
    check: () => lease.check(),
    close: end,
    release() {
      keep = true;
      return end();
    },
  };
}
