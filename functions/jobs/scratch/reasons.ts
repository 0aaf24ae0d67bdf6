import { reasons } from "../../core/reason.js";

export const why = reasons({
  outsideStagingLocations: () => ({ cause: "It is not under TABLEKEEPER_STAGING_LOCATIONS." }),
  notAScratchRoot: (known: string[]) => ({
    cause: `It is not one of TABLEKEEPER_SCRATCH_ROOTS (${known.join(", ") || "none is set"}).`,
    remedy: "Use one of those, or add it there.",
  }),
  rootOverlapsState: (state: string) => ({
    cause: `It overlaps TABLEKEEPER_STATE_LOCATION (${state}).`,
    remedy: "Move one of the two.",
  }),
  rootTooDeep: (parent: string | undefined) => ({
    cause:
      "Folders directly under it look like sessions, but a session lies at <root>/<user>/<uuid>/, so they are kept.",
    remedy: parent
      ? `In TABLEKEEPER_SCRATCH_ROOTS, use ${parent} instead, if all that lies there is scratch data. If not, have their jobs write one folder deeper.`
      : "Have their jobs write one folder deeper.",
  }),
  unknownStagingName: (pattern: string) => ({
    cause: "It looks like an engine's staging directory and is idle, but its name is not a known one.",
    remedy: `To have such directories removed, add ${pattern} to TABLEKEEPER_STAGING_NAMES.`,
  }),
  scratchStalled: (uri: string) => ({
    cause: `Two invocations got no further with ${uri}, so it is passed over this time.`,
    remedy: "Raise the function's timeout.",
  }),

  sessionInUseInside: () => ({ cause: "It holds a live session, or a new write where it had been idle." }),
  sessionTaken: () => ({
    cause: "Its holder renewed it or deleted its marker, or another cleaner took it, just before this one could.",
  }),
});
