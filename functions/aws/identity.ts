import type { Prefix } from "../core/prefix.js";

/** Which IAM identity is used for the data under a prefix. */
export interface Identity {
  prefix: Prefix;
  /** The role to assume, with a session policy that narrows its rights. Absent if the function uses its own role. */
  role?: { arn: string; sessionName: string; policy: string };
}

/** The identity with the longest prefix that contains the location. Of two equal prefixes, the first wins. */
export function identityFor(identities: Identity[], location: string): Identity | undefined {
  let best: Identity | undefined;
  for (const identity of identities) {
    const isLonger = identity.prefix.key.length > (best?.prefix.key.length ?? -1);
    if (isLonger && location.startsWith(identity.prefix.uri)) best = identity;
  }
  return best;
}
