import { SHOWN, SHOWN_WITH_PERIOD } from "./figures.js";

/** On a phone each row is a card, and its cells take their labels from here. */
const labelsOf = (table: string, first: number, labels: string[]): string =>
  labels.map((label, at) => `#${table} td:nth-of-type(${first + at})::before { content: "${label}"; }`).join("\n");

/** Colour only repeats what a mark, a shade or a border already says. Paper is always light, and never narrow. */
export const STYLE = `
:root { --paper: #fff; --ink: #1b2128; --faint: #56606b; --line: #d5dae0; --panel: #f1f4f7; --link: #14508f; --high: #a3200f; --medium: #7d4e00; --alert: #fdf1ef; --day: #d3e5f5; --grey: #a9b0b8; --kept: #a9c7e4; --saved: #1f7a5c; --wasted: #5e1409; }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --paper: #14181d; --ink: #e4e8ec; --faint: #a0aab5; --line: #353d47; --panel: #1f252c; --link: #8cbcf2; --high: #ff9482; --medium: #e9bb63; --alert: #33191a; --day: #24405c; --grey: #59626c; --kept: #35587c; --saved: #3fae88; --wasted: #ffc2b5; }
}
* { box-sizing: border-box; print-color-adjust: exact; }
[hidden] { display: none !important; }
body { margin: 0 auto; padding: 24px; max-width: 1320px; background: var(--paper); color: var(--ink); font: 14px/1.45 -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif; }
body > header { display: flex; flex-wrap: wrap; align-items: baseline; justify-content: space-between; margin-bottom: 12px; }
body > header > :is(p, div) { width: 100%; }
h1 { margin: 2px 0; font-size: 1.85em; line-height: 1.2; }
h2 { margin: 20px 0 8px; font-size: 1.2em; break-after: avoid; }
h3 { margin: 0; font-size: 1.1em; }
h1, h3, p, small, li span, tbody th { overflow-wrap: anywhere; }
h3, p, code, .list tbody th { white-space: pre-wrap; }
small, .aside { color: var(--faint); font-size: .92em; font-weight: 400; }
p, ul, ol, figure { margin: 0; padding: 0; list-style: none; }
a { color: var(--link); }
nav a + a { margin-left: 12px; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
[id] { scroll-margin-top: 44px; }
button, input, select { max-width: 100%; padding: 4px 8px; border: 1px solid var(--grey); border-radius: 4px; background: var(--paper); color: inherit; font: inherit; }
button, summary { cursor: pointer; }
summary { margin-top: 8px; font-weight: 600; }
code, kbd { display: block; font: .9em/1.6 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace; }
kbd { padding: 1px 6px; border-radius: 4px; background: var(--panel); user-select: all; }
.command { display: flex; align-items: start; gap: 6px; margin: 2px 0; }
.command button { flex: none; padding: 1px 8px; font-size: .9em; }
footer { margin-top: 28px; padding-top: 12px; border-top: 1px solid var(--line); }
.alert { margin: 8px 0; padding: 10px 14px; border: 2px solid var(--high); border-radius: 6px; background: var(--alert); }
.high { color: var(--high); font-weight: 700; }
.medium { color: var(--medium); font-weight: 600; }
.low, .none, .advice { color: var(--faint); }
.amount, #first a { font-weight: 700; }
.advice::before { content: "→ "; }
.guard { margin-top: 2px; padding-left: 8px; border-left: 3px solid var(--medium); }

.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(10em, 1fr)); gap: 10px; }
.tiles li { padding: .7em 1em; border: 1px solid var(--line); border-radius: 6px; background: var(--panel); color: var(--faint); }
.tiles b { display: block; color: var(--ink); font-size: 1.55em; }
.pair { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); column-gap: 3em; break-inside: avoid; }
.bars { width: 100%; border-spacing: 0 4px; }
.bars th { width: 26%; padding-right: 8px; font-weight: 400; text-align: left; }
.bars td:last-child { width: 1%; padding-left: 8px; font-weight: 700; text-align: right; white-space: nowrap; }
.bars svg { display: block; width: 100%; height: 1.4em; }
.bars rect { stroke: var(--paper); }
${["kept", "saved", "wasted"].map((kind) => `.${kind} { fill: var(--${kind}); background: var(--${kind}); forced-color-adjust: none; }`).join("\n")}
.sums { padding-top: 22px; }
.sums h3 { margin-top: 8px; font-size: 1em; }
.sums ul { columns: 17em; column-gap: 2em; }
.sums li { display: flex; justify-content: space-between; gap: 8px; border-bottom: 1px solid var(--line); break-inside: avoid; }
.sums b { white-space: nowrap; }

#filters { display: flex; flex-wrap: wrap; gap: 8px 16px; margin: 10px 0 4px; }
#filters label { max-width: 100%; }
.by { text-transform: capitalize; }
.list { width: 100%; margin: 8px 0 20px; border-collapse: collapse; font-size: .95em; font-variant-numeric: tabular-nums; }
.list td, .list th { padding: .35em .45em; border-top: 1px solid var(--line); text-align: right; }
.list tr { break-inside: avoid; }
.list td { white-space: nowrap; }
.list thead th { position: sticky; top: 0; border: 0; background: var(--paper); box-shadow: 0 1px var(--ink); }
.list button { padding: 0; border: 0; background: none; text-align: inherit; }
.list button::after { content: "\\a0↕"; color: var(--faint); }
.list [aria-sort="ascending"] button::after { content: "\\a0↑"; color: inherit; }
.list [aria-sort="descending"] button::after { content: "\\a0↓"; color: inherit; }
.list tr > th:first-child, #tables tr > :nth-child(-n + 3) { text-align: left; }
.list tbody th { min-width: 12em; font-weight: 600; }

section { display: grid; grid-template-columns: minmax(0, 1fr) auto; column-gap: 2em; padding: .8em 0; border-top: 1px solid var(--line); break-inside: avoid; }
section header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 10px; grid-column: 1 / -1; margin-bottom: 6px; }
.back { margin-left: auto; }
.findings li { display: grid; grid-template-columns: 6.2em minmax(0, 1fr); margin-bottom: .55em; }
#minor > summary { margin: 12px 0; font-size: 1.1em; }
section figure { width: 36em; }
.calendar { width: 100%; table-layout: fixed; border-spacing: 1px 2px; font-size: .8em; line-height: 1; }
.calendar th { padding: 0; color: var(--faint); font-weight: 400; text-align: left; white-space: nowrap; }
.calendar thead td { width: 4.6em; height: auto; }
.calendar td, figcaption i { height: 1.45em; padding: 0; overflow: hidden; border-radius: 2px; font-style: normal; font-weight: 700; text-align: center; }
.calendar .run { font-weight: 400; white-space: nowrap; }
figcaption { margin-top: 6px; color: var(--faint); font-size: .88em; }
figcaption span { display: inline-block; margin: 0 12px 3px 0; }
figcaption i { display: inline-block; width: 1.3em; margin-right: 5px; line-height: 1.3; vertical-align: middle; }
figcaption p { color: var(--ink); }
.registered { background: var(--day); color: var(--link); }
.gap { border: 1px dashed var(--ink); }
.unregistered { background: var(--high); color: var(--paper); }
.unregisteredExpiring { background: var(--wasted); color: var(--paper); }
.empty { border: 1px solid var(--ink); background: #ffe08a; color: #1b2128; }
.expiring { background: var(--grey); color: var(--ink); }
.expired, .notDue { background: var(--panel); color: var(--faint); }

@media (forced-colors: active) {
  .unregistered, .unregisteredExpiring { forced-color-adjust: none; background: CanvasText; color: Canvas; }
}

@media screen and (max-width: 1100px) {
  section { display: block; }
  section figure { width: 100%; max-width: 36em; }
  .list, .list thead, .list tbody { display: block; }
  .list thead tr { display: flex; flex-wrap: wrap; align-items: center; gap: 6px; margin-bottom: 12px; }
  .list thead tr:not(:has(button)) { display: none; }
  .list thead tr::before { content: "Sort by"; color: var(--faint); }
  .list thead th { position: static; padding: 4px 10px; border: 1px solid var(--grey); border-radius: 16px; box-shadow: none; font-weight: 400; }
  .list thead th[aria-sort] { border-color: var(--ink); font-weight: 700; }
  .list tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(5.6em, 1fr)); gap: 4px 8px; padding: 10px 0; border-top: 1px solid var(--line); }
  .list td, .list tbody th { padding: 0; border: 0; text-align: left; }
  .list td { white-space: normal; }
  .list tbody th { grid-column: 1 / -1; }
  .list td::before { display: block; color: var(--faint); font-size: 11px; font-weight: 400; }
${labelsOf("tables", 1, ["Worst finding", "Opted in", ...[...SHOWN, ...SHOWN_WITH_PERIOD].map(([, heading]) => heading)])}
${labelsOf("orphans", 1, ["Objects", "Size", "$/month", "Last write"])}
}

@media screen and (max-width: 700px) {
  body { padding: 14px; }
  h1 { font-size: 1.5em; }
  .pair, section .findings li { display: block; }
}

@page { margin: 12mm; }
@media print {
  body { max-width: none; padding: 0; font-size: 7.5pt; line-height: 1.3; }
  nav, #filters, .back, .command button, .list button::after { display: none; }
  a { color: inherit; text-decoration: none; }
  .list thead th { position: static; border-bottom: 1px solid var(--ink); box-shadow: none; }
  .list td, .list th { padding: .15em .35em; }
  section figure { width: 25em; }
}
`;
