import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { Argument, program } from "commander";
import { bundleFunctions } from "../../infra/bundle.js";
import { benchAudit } from "./audit.js";
import { benchHistory } from "./history.js";
import {
  benchLook,
  benchOutsidePartitions,
  benchRandomNames,
  benchSelection,
  benchThrottled,
  benchWideTables,
} from "./limits.js";
import { benchLongPast } from "./long-past.js";
import { benchLargePartition, benchLargePurges, benchPurge, benchRestoreOne } from "./retention.js";
import { benchGrowth, benchLargeRestore, benchLargeSession, benchLargeTable, benchShortInvocations } from "./scale.js";
import { benchStartUp } from "./start-up.js";
import { benchEvents, benchHolds } from "./steady.js";
import { benchSync } from "./sync.js";

const PARTS = {
  sync: (dist, { trino }) => benchSync(dist, { withTrino: trino }),
  purge: (dist, { trino }) => benchPurge(dist, { withTrino: trino }),
  "restore-one": benchRestoreOne,
  "large-purges": benchLargePurges,
  "large-partition": benchLargePartition,
  throttled: benchThrottled,
  wide: benchWideTables,
  selection: benchSelection,
  look: benchLook,
  "random-names": benchRandomNames,
  holds: benchHolds,
  events: benchEvents,
  "start-up": benchStartUp,
  growth: benchGrowth,
  short: benchShortInvocations,
  "long-past": benchLongPast,
  audit: (dist, { size }) => benchAudit(dist, size),
  history: (dist, { size }) => benchHistory(dist, size),
  table: (dist, { size }) => benchLargeTable(dist, size),
  expire: (dist, { size }) => benchLargeTable(dist, size, true),
  restore: (dist, { size }) => benchLargeRestore(dist, size),
  references: (dist, { size }) => benchOutsidePartitions(dist, size),
  session: (dist, { size }) => benchLargeSession(dist, size),
};

/** Those that take less than a few minutes, but for Trino's share. */
const USUAL = ["sync", "purge", "restore-one", "throttled", "wide", "selection", "look", "start-up", "growth", "short"];

program
  .name("npm run bench --")
  .addArgument(new Argument("[parts...]").choices(Object.keys(PARTS)).default(USUAL))
  .option("--no-trino", "time only tablekeeper, which needs no micromamba")
  .option(
    "--size <count>",
    "partitions in `audit`, `table`, `expire`, `restore` and `references`, objects in `session`, entries in `history`",
    Number,
    1_000_000,
  )
  .option("--bundles <directory>", "measure the bundles of another build")
  .option("--against <directory>", "in `start-up`, compare with the bundles of another build")
  .parse();

async function freshBundles() {
  const directory = mkdtempSync(join(tmpdir(), "tablekeeper-bench-"));
  process.once("exit", () => rmSync(directory, { recursive: true, force: true }));
  await bundleFunctions(directory);
  return directory;
}

const { bundles } = program.opts();
const dist = bundles ? resolve(bundles) : await freshBundles();
console.log(
  `Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
);
for (const part of program.processedArgs[0]) await PARTS[part](dist, program.opts());
