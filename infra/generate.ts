/** `npm run generate` writes the files that are made from the source. A test checks that they are current. */
import { writeFileSync } from "node:fs";
import { PAGES } from "./docs/pages.js";
import { BLUEPRINT_FILE, blueprint } from "./stack/blueprint.js";

writeFileSync(BLUEPRINT_FILE, JSON.stringify(blueprint()));
for (const [path, page] of Object.entries(PAGES)) writeFileSync(path, page());
