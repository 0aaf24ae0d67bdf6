/**
 * The script of the audit page, as text. The page must be readable without it, so every control that needs the script
 * is made or shown by the script.
 */

/**
 * Numbers sort from the largest, and names from A. Ties, and the column "Worst finding", keep the order in which the
 * page opened.
 */
const SORTING = `
for (const table of all(".list")) {
  const [body, headings] = [table.tBodies[0], [...table.tHead.rows[0].cells]];
  const opening = [...body.rows];
  for (const heading of headings) {
    const sort = () => {
      const cells = opening.map((row) => row.cells[heading.cellIndex]);
      const numbers = cells.map((cell, at) => ("opening" in heading.dataset ? -at : Number(cell.dataset.v ?? cell.textContent)));
      const isNumber = !numbers.some(Number.isNaN);
      const before = heading.getAttribute("aria-sort");
      const falls = before ? before === "ascending" : isNumber;
      const compare = (a, b) => (isNumber ? numbers[a] - numbers[b] : cells[a].textContent.localeCompare(cells[b].textContent));
      const order = [...opening.keys()].sort((a, b) => compare(a, b) * (falls ? -1 : 1));
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", falls ? "descending" : "ascending");
      body.replaceChildren();
      for (const at of order) body.append(opening[at]);
    };
    heading.replaceChildren(button(heading.textContent, sort));
  }
}`;

/** A table's section is shown whenever its row is. */
const FILTERING = `
const form = byId("filters");
const entries = all("#tables tbody tr").map((row) => {
  const section = byId(row.querySelector("a")?.hash.slice(1));
  const [database, owner] = row.dataset.in.split(" ");
  const text = (row.cells[0].textContent + " " + (section?.textContent ?? "")).toLowerCase();
  return { row, section, database, owner, text, severity: row.cells[1].className };
});
function filter() {
  const { words, severity, database, owner } = Object.fromEntries(new FormData(form));
  const wanted = words.toLowerCase().split(/\\s+/);
  let shown = 0;
  for (const it of entries) {
    const isIn = (!database || it.database === database) && (!owner || it.owner === owner);
    it.row.hidden = !(isIn && (!severity || severity.includes(it.severity)) && wanted.every((word) => it.text.includes(word)));
    if (it.section) it.section.hidden = it.row.hidden;
    if (!it.row.hidden) shown++;
  }
  byId("count").textContent = shown < entries.length ? "Showing " + shown + " of " + entries.length + " tables." : "";
}
function clear(event) {
  event?.preventDefault();
  for (const field of form.querySelectorAll("input, select")) field.value = "";
  filter();
}
if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("reset", clear);
  form.addEventListener("submit", (event) => event.preventDefault());
}`;

/**
 * A link's target takes the focus. A section's "Back" link and the browser's Back button return the focus to the link
 * that was followed.
 */
const LINKS = `
const origins = new Map();
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  const goal = link && byId(link.hash.slice(1));
  if (!goal) return;
  if (goal.closest("[hidden]")) clear();
  goal.closest("details")?.setAttribute("open", "");
  if (link.id) goal.querySelector(".back")?.setAttribute("href", "#" + link.id);
  origins.set(location.hash, link);
  origins.delete(link.hash);
});
addEventListener("hashchange", () => (origins.get(location.hash) ?? byId(location.hash.slice(1)))?.focus());`;

/** The command is selected first, so that Ctrl-C copies it where the browser denies the clipboard. */
const COPYING = `
for (const command of all("kbd")) {
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Press Ctrl-C";
    }
  });
  copy.setAttribute("aria-live", "polite");
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  command.after(copy);
}`;

export const SCRIPT = `
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const button = (textContent, onclick) => Object.assign(document.createElement("button"), { type: "button", textContent, onclick });
${[SORTING, FILTERING, LINKS, COPYING].join("\n")}
`;
