/** `npm run build` writes the bundles and the scratch library's types to dist/. */

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundle, ROOT } from "./bundle.js";

/**
 * The declarations that `tablekeeper/scratch` publishes. The other declarations are left out, because they import
 * packages that are bundled, and that a user has not installed.
 */
const PUBLIC_TYPES = ["index.d.ts", "scratch-session.d.ts"];

function declareTypes(outdir: string): void {
  const emitted = mkdtempSync(join(tmpdir(), "tablekeeper-types-"));
  try {
    const compile = [join(ROOT, "node_modules/typescript/bin/tsc"), "-p", "tsconfig.types.json", "--outDir", emitted];
    execFileSync(process.execPath, compile, { cwd: ROOT, stdio: "inherit" });
    rmSync(outdir, { recursive: true, force: true });
    mkdirSync(outdir, { recursive: true });
    for (const name of PUBLIC_TYPES) {
      // The source takes the client's type through functions/aws, which alone may import the SDK.
      const text = readFileSync(join(emitted, "session", name), "utf8");
      writeFileSync(join(outdir, name), text.replace('"../aws/s3-commands.js"', '"@aws-sdk/client-s3"'));
    }
  } finally {
    rmSync(emitted, { recursive: true, force: true });
  }
}

await bundle();
declareTypes(join(ROOT, "dist/types"));
