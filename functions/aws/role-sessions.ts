import { HOUR, MINUTE } from "../core/duration.js";
import type { Identity } from "./identity.js";

export type Role = NonNullable<Identity["role"]>;

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

interface Session {
  credentials: Promise<Credentials>;
  renewAt: number;
}

/** The longest session that STS allows when one role assumes another role. */
export const SESSION_MS = HOUR;
const RENEW_AFTER = SESSION_MS - 5 * MINUTE;

/**
 * Caches one STS session for each role and policy. A session's age counts from its request, so it is renewed in time
 * even if the host's clock is wrong. The age is measured on the wall clock, which keeps running while a host is
 * suspended.
 */
export class RoleSessions {
  private readonly sessions = new Map<string, Session>();

  constructor(private readonly assume: (role: Role) => Promise<Credentials>) {}

  async credentialsFor(role: Role, signal?: AbortSignal): Promise<Credentials> {
    const key = JSON.stringify(role);
    const known = this.sessions.get(key);
    if (known && Date.now() < known.renewAt) return known.credentials;
    const session = { credentials: this.assume(role), renewAt: Date.now() + RENEW_AFTER };
    this.sessions.set(key, session);
    // A request that was refused or timed out must not be reused by the next caller.
    const forget = (): void => this.forget(key, session);
    signal?.addEventListener("abort", forget);
    try {
      return await session.credentials;
    } catch (error) {
      forget();
      throw error;
    } finally {
      signal?.removeEventListener("abort", forget);
    }
  }

  /** Forgets credentials that AWS has refused as expired. If they were already renewed, the new ones are kept. */
  async discard(role: Role, credentials: Credentials): Promise<void> {
    const key = JSON.stringify(role);
    const session = this.sessions.get(key);
    if (session && (await session.credentials.catch(() => undefined)) === credentials) this.forget(key, session);
  }

  private forget(key: string, session: Session): void {
    if (this.sessions.get(key) === session) this.sessions.delete(key);
  }
}
