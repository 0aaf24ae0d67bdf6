import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";
import { expect, test } from "vitest";
import { ROOT } from "../infra/bundle.js";

/** The folders of functions/. Each imports only from the rows below its own, so no job imports another. */
const LAYERS = [
  ["handlers", "cli"],
  ["runtime"],
  ["reports"],
  ["jobs"],
  ["runner"],
  ["assess"],
  ["deletion"],
  ["references"],
  ["drop-records"],
  ["partitions", "listing"],
  ["holds", "policy"],
  ["state", "session"],
  ["lease"],
  ["aws"],
  ["table"],
  ["core"],
];

/** The preview of a release says what other jobs would do, so it asks their planners. */
const MAY_USE_OTHER_JOBS = ["jobs/holds"];

/** What only some may import, by the start of its path. */
const RESERVED = {
  "@aws-sdk/": ["aws/"],
  "@smithy/": ["aws/"],
  "deletion/purge.ts": ["runner/writer.ts"],
  "aws/deletion.ts": [
    "deletion/",
    "drop-records/lifecycle.ts",
    "session/",
    "reports/doctor/check-store.ts",
    "reports/doctor/probe/",
  ],
};

const folderOf = (path) => /^(?:jobs\/)?[^/]+/.exec(path)[0];
const rowOf = (path) => LAYERS.findIndex((row) => row.includes(path.split("/")[0]));

/** Files are named from functions/, and packages as they are imported. */
function importsOf(file, text) {
  return [...text.matchAll(/(?:\bfrom |^import |\bimport\()"([^"]+)"/gm)].map(([, name]) =>
    name.startsWith(".")
      ? { path: join(dirname(file), name).replace(/\.js$/, ".ts") }
      : { path: name, isPackage: true },
  );
}

function isAllowed(file, { path, isPackage }) {
  const [, importers] = Object.entries(RESERVED).find(([start]) => path.startsWith(start)) ?? [];
  if (importers && !importers.some((start) => file.startsWith(start))) return false;
  if (isPackage || folderOf(file) === folderOf(path)) return true;
  if (path.startsWith("jobs/") && MAY_USE_OTHER_JOBS.includes(folderOf(file))) return true;
  return rowOf(file) < rowOf(path);
}

const violationsIn = (file, text) =>
  importsOf(file, text)
    .filter((imported) => !isAllowed(file, imported))
    .map(({ path }) => `${file} -> ${path}`);

const FILES = readdirSync(join(ROOT, "functions"), { recursive: true }).filter((file) => file.endsWith(".ts"));

test("every folder of functions/ has a row", () => {
  expect(FILES.filter((file) => rowOf(file) < 0)).toEqual([]);
});

test("no import breaks the layers", () => {
  const found = FILES.flatMap((file) => violationsIn(file, readFileSync(join(ROOT, "functions", file), "utf8")));
  expect(found).toEqual([]);
});

test("no files import each other in a circle", () => {
  const left = new Map(
    FILES.map((file) => [file, importsOf(file, readFileSync(join(ROOT, "functions", file), "utf8"))]),
  );
  // Taking away each file that imports none of the rest leaves only the circles, and what leads to them.
  for (let before = 0; before !== left.size; ) {
    before = left.size;
    for (const [file, imports] of left) if (!imports.some(({ path }) => left.has(path))) left.delete(file);
  }
  expect([...left.keys()]).toEqual([]);
});

test.each([
  ["new Lifecycle(", ["runner/writer.ts"]],
  ["carryOutSweep(", ["deletion/sweep.ts", "runner/writer.ts"]],
  ["record.state", ["drop-records/lifecycle.ts"]],
  ["as unknown as Permit", ["deletion/vetoes.ts"]],
])("%s stands only in %j", (text, files) => {
  expect(FILES.filter((file) => readFileSync(join(ROOT, "functions", file), "utf8").includes(text)).sort()).toEqual(
    files,
  );
});

test.each([
  ["a row above", "aws/a.ts", 'import type { Run } from "../runner/run.js";'],
  ["the same row", "state/a.ts", 'export { open } from "../session/session.js";'],
  ["another job", "jobs/scratch/a.ts", 'import {\n  plan,\n} from "../retention/plan.js";'],
  ["the SDK", "cli/a.ts", 'await import("@aws-sdk/client-s3");'],
  ["the call that deletes", "jobs/retention/a.ts", 'import { deleteListed } from "../../aws/deletion.js";'],
  ["infra/", "cli/a.ts", 'import "../../infra/bundle.js";'],
])("an import from %s is noticed", (_, file, text) => {
  expect(violationsIn(file, text)).toHaveLength(1);
});
