import { reasons } from "../../core/reason.js";

export const why = reasons({
  outsideStagingLocations: () => ({ cause: "The table is not under TABLEKEEPER_STAGING_LOCATIONS." }),
  notAScratchRoot: (known: string[]) => ({
    cause: `The location is not one of TABLEKEEPER_SCRATCH_ROOTS (${known.join(", ") || "none is set"}).`,
    remedy: "Use one of those roots, or add the location to that setting.",
  }),
  rootOverlapsState: (state: string) => ({
    cause: `The scratch root overlaps TABLEKEEPER_STATE_LOCATION (${state}).`,
    remedy: "Move one of the two.",
  }),
  rootTooDeep: (parent: string | undefined) => ({
    cause:
      "Some folders directly under the root look like sessions. A session must lie at <root>/<user>/<uuid>/, so " +
      "those folders are kept.",
    remedy: parent
      ? `In TABLEKEEPER_SCRATCH_ROOTS, use ${parent} instead, if all that lies there is scratch data. If not, have their jobs write one folder deeper.`
      : "Have their jobs write one folder deeper.",
  }),
  unknownStagingName: (pattern: string) => ({
    cause: "The folder is idle and looks like an engine's staging directory, but its name is not a known staging name.",
    remedy: `To have such directories removed, add ${pattern} to TABLEKEEPER_STAGING_NAMES.`,
  }),
  scratchStalled: (uri: string) => ({
    cause: `Two invocations made no progress with ${uri}, so it is skipped this time.`,
    remedy: "Raise the function's timeout.",
  }),

  sessionInUseInside: () => ({ cause: "The folder contains a live session, or has been written to again." }),
  sessionTaken: () => ({
    cause:
      "Just before the session could be removed, its holder renewed or deleted the marker, or another cleaner took it.",
  }),
});
