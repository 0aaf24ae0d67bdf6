import { codesPage } from "./codes-page.js";
import { optionsPage } from "./options-page.js";
import { rolesPage } from "./roles-page.js";
import { settingsPage } from "./settings-page.js";

/** The pages of the manual that are generated from the source, by their paths. */
export const PAGES = {
  "docs/reference/codes.md": codesPage,
  "docs/reference/options.md": optionsPage,
  "docs/reference/roles.md": rolesPage,
  "docs/reference/settings.md": settingsPage,
};
