/** Which tables a report is about. */

import type { Rules, TableRules } from "../assess/rules.js";
import { whyOutsidePatterns } from "../assess/rules.js";
import { inParallel } from "../core/concurrency.js";
import { tablesWithRecords } from "../drop-records/store.js";
import type { Survey, SurveyTerms } from "../runner/catalog.js";
import { lookUp, noSuchTable, surveyCatalog } from "../runner/catalog.js";
import type { Run } from "../runner/run.js";
import { isInScope } from "../table/scope.js";
import type { TableName } from "../table/table.js";
import { fullName } from "../table/table.js";

export interface Selected {
  tables: Rules[];
  unread: Survey["unread"];
  /** The full names of the tables that have drop records. */
  recorded: Set<string>;
}

/** The tables that a survey finds, and those in its scope that have left the catalog with expired data on record. */
export async function selectTables(
  run: Run,
  terms: Omit<SurveyTerms, "wanted">,
  wanted: (rules: TableRules, hasRecords: boolean) => boolean,
): Promise<Selected> {
  const { aws, settings } = run;
  const withRecords = await tablesWithRecords(aws, settings.state);
  const recorded = new Set(withRecords.map(fullName));
  if (terms.table) {
    const rules = await lookUp(run, terms.table);
    if (!rules.table && !recorded.has(fullName(rules.name))) throw noSuchTable(rules.name);
    return { tables: [rules], unread: [], recorded };
  }
  const seen = new Set<string>();
  const { found, unread } = await surveyCatalog(run, {
    ...terms,
    wanted(rules) {
      seen.add(fullName(rules.name));
      return wanted(rules, recorded.has(fullName(rules.name)));
    },
  });
  run.deadline.stopIfNear();
  const isUnread = (name: TableName): boolean => unread.some(({ table }) => table === fullName({ ...name, name: "*" }));
  const isInReach = (name: TableName): boolean => terms.beyond === "databases" || !whyOutsidePatterns(settings, name);
  const unseen = withRecords.filter(
    (it) => isInScope(terms, it) && isInReach(it) && !isUnread(it) && !seen.has(fullName(it)),
  );
  return { tables: [...found, ...(await inParallel(unseen, 16, (name) => lookUp(run, name)))], unread, recorded };
}
