import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build } from "esbuild";
import { zipSync } from "fflate";
import type { FunctionName } from "../functions/runtime/grants.js";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
const DIST = join(ROOT, "dist");
/** The zip format's number for the system whose file modes it stores. */
const UNIX = 3;

export const FUNCTIONS: FunctionName[] = [
  "discover-partitions",
  "register-objects",
  "expire-partitions",
  "restore-partitions",
  "clean-scratch",
  "hold-deletions",
];

const common: BuildOptions = {
  absWorkingDir: ROOT,
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20",
  mainFields: ["module", "main"],
  outExtension: { ".js": ".mjs" },
  // Otherwise a source map would name the target of a linked node_modules, and two builds would differ.
  preserveSymlinks: true,
  sourcemap: true,
  // A stack trace needs only files and lines, and the sources' text would be most of each map.
  sourcesContent: false,
  logLevel: "warning",
};

const selfContained: BuildOptions = {
  ...common,
  // Identifiers stay as they are, so that a stack trace names its functions even without the source map.
  minifyWhitespace: true,
  minifySyntax: true,
  // Some of the SDK's dependencies are CommonJS, and call `require` for Node's own modules.
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
};

/**
 * Writes a self-contained bundle and a zip file for each function, the `tablekeeper` command, and the scratch library.
 * The library leaves out the S3 client: its requests must come from the same copy of the SDK as its caller's client.
 */
export async function bundle(outdir = DIST): Promise<void> {
  await Promise.all([packFunctions(outdir), bundleCommand(outdir)]);
}

export async function bundleFunctions(outdir: string, names = FUNCTIONS): Promise<void> {
  await buildInto(outdir, { ...selfContained, entryPoints: names.map((name) => `functions/handlers/${name}.ts`) });
}

/** Also writes `NAME.zip`, with the bundle and its source map. The same sources always give the same bytes. */
export async function packFunctions(outdir: string, names = FUNCTIONS): Promise<void> {
  await bundleFunctions(outdir, names);
  // A zip file holds local time, so this date is the same in every zone. Lambda needs files that anyone may read.
  const fixed = { mtime: new Date(2000, 0, 1, 12), os: UNIX, attrs: 0o100644 << 16 };
  for (const name of names) {
    const files = [`${name}.mjs`, `${name}.mjs.map`].map((file) => [file, readFileSync(join(outdir, file))] as const);
    writeFileSync(join(outdir, `${name}.zip`), zipSync(Object.fromEntries(files), fixed));
  }
}

export async function bundleCommand(outdir: string): Promise<void> {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as { version: string };
  const define = { PACKAGE_VERSION: JSON.stringify(version) };
  await Promise.all([
    buildInto(outdir, { ...selfContained, entryPoints: { cli: "infra/command/main.ts" }, define }),
    buildInto(outdir, {
      ...common,
      external: ["@aws-sdk/client-s3"],
      entryPoints: { scratch: "functions/session/index.ts" },
    }),
  ]);
  chmodSync(join(outdir, "cli.mjs"), 0o755);
}

/** Builds as if for dist/, because a source map names its sources by their path from its own folder. */
async function buildInto(outdir: string, options: BuildOptions): Promise<void> {
  const { outputFiles } = await build({ ...options, outdir: DIST, write: false });
  mkdirSync(outdir, { recursive: true });
  for (const { path, contents } of outputFiles) writeFileSync(join(outdir, basename(path)), contents);
}
