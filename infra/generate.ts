/**
 * `npm run generate` writes the Terraform module's data and the generated pages of the manual. A test checks that they
 * are current.
 */
import { writeFileSync } from "node:fs";
import { PAGES } from "./docs/pages.js";
import { BLUEPRINT_FILE, blueprint } from "./stack/blueprint.js";

writeFileSync(BLUEPRINT_FILE, JSON.stringify(blueprint()));
for (const [path, page] of Object.entries(PAGES)) writeFileSync(path, page());
