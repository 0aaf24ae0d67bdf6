import { KnownError } from "../core/errors.js";
import { checkCatalog } from "../state/catalog-binding.js";
import type { FunctionName } from "./grants.js";
import type { Invoke } from "./host.js";
import { startRun } from "./host.js";
import { requireState } from "./settings.js";

/** Refuses to run a deployed function on the state of another catalog, and binds a state that has no catalog yet. */
export function inOwnCatalog(name: FunctionName, invoke: Invoke): Invoke {
  return async (event, host) => {
    if (host.warm?.isCatalogChecked) return invoke(event, host);
    const began = host.clock.monotonic();
    const run = startRun(name, host);
    const { bind, isBound } = await checkCatalog(run.aws, requireState(run.settings), {
      isFunction: true,
      account: host.account,
    });
    const remainingMs = host.remainingMs && host.remainingMs - (host.clock.monotonic() - began);
    const report = await invoke(event, { ...host, remainingMs });
    // register-objects has no right to write the binding, and waits for a timer to do that.
    const mayBind = name !== "register-objects";
    if (!mayBind && host.warm) host.warm.isCatalogChecked = isBound === true;
    if (report.dryRun || !mayBind) return report;
    // The work stands either way, and the next run binds what this one could not.
    await bind(run.aws.with({ closing: true, attempts: 2 })).then(
      () => Object.assign(host.warm ?? {}, { isCatalogChecked: true }),
      (error) => error instanceof KnownError || Promise.reject(error),
    );
    return report;
  };
}
