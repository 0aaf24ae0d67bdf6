/**
 * The audit page's Mustache templates, which page.ts fills. Only the page's own style, script and sections are put in
 * unescaped. Rows omit end tags, to keep the page small.
 */

const headings = (...names: string[]): string => names.map((name) => `<th scope="col">${name}</th>`).join("");
const CELLS = `{{#cells}}<td{{#value}} data-v="{{value}}"{{/value}}>{{text}}{{/cells}}`;

const MONEY = `<figure id="money">
<h2>Where the money goes</h2>
<table class="bars">
{{#bars}}<tr><th scope="row">{{name}}<td><svg role="img" aria-label="{{summary}}">{{#parts}}<rect class="{{kind}}" x="{{x}}" width="{{width}}" height="100%"><title>{{words}}</title></rect>{{/parts}}</svg><td>{{cost}}
{{/bars}}
</table>
<figcaption>{{#legend}}<span><i class="{{kind}}"></i>{{label}}</span> {{/legend}}<span>{{estimates}}</span></figcaption>
</figure>
<div class="sums">
{{#expiry}}<p>{{expiry}}</p>{{/expiry}}
{{#waste.length}}<h3>Waste</h3><ul>{{#waste}}<li><span>{{name}}</span> <b>{{cost}}</b></li>{{/waste}}</ul>{{/waste.length}}
{{#spenders}}<details{{#isOpen}} open{{/isOpen}}><summary>Cost of each {{by}}</summary><ul>{{#all}}<li><span>{{name}}</span> <b>{{cost}}</b></li>{{/all}}</ul></details>{{/spenders}}
</div>`;

const TABLES = `<h2 id="table-list" tabindex="-1">Tables</h2>
<p class="aside"><b>Opted in</b> says whether a deployment's timers look after a table: <b>yes</b> if it has discover.partitions=true or a policy rule, <b>no</b> if not yet, and <b>cannot</b> if tablekeeper does not manage its kind, such as a view or an Iceberg table, or a setting leaves it out. <b>?</b> is a figure that could not be read.</p>
<form id="filters" role="search" hidden>
<label>Search <input type="search" name="words" placeholder="name, location or finding"></label>
<label>Severity <select name="severity"><option value="">all<option value="high medium">high or medium<option>high<option>medium<option>low<option>none</select></label>
{{#spenders}}<label><span class="by">{{by}}</span> <select name="{{by}}"><option value="">all{{#all}}<option value="{{at}}">{{name}}{{/all}}</select></label>{{/spenders}}
<button type="reset">Clear</button>
</form>
<p id="count" class="aside" role="status"></p>
<table class="list" id="tables" aria-label="Tables">
<thead><tr>${headings("Table")}<th scope="col" aria-sort="descending" data-opening>Worst finding</th>${headings("Opted in")}{{#headings}}${headings("{{.}}")}{{/headings}}</tr></thead>
<tbody>
{{#rows}}
<tr data-in="{{groups}}"><th scope="row">{{#link}}<a id="r{{id}}" href="#t{{id}}">{{table}}</a>{{/link}}{{^link}}{{table}}{{/link}}{{#attribution}} <small>{{.}}</small>{{/attribution}}<td class="{{severity}}">{{sign}} {{severity}}<td>{{standing}}${CELLS}</tr>
{{/rows}}
</tbody>
</table>`;

export const TEMPLATE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{{policy}}">
<title>Lake audit, {{at}}</title>
<style>{{{style}}}</style>
</head>
<body>
<header>
<p class="aside">Lake audit by tablekeeper · {{scope}} · {{at}}</p>
<h1>{{verdict}}</h1>
<nav>{{#rows.length}}<a href="#table-list">Tables</a> {{/rows.length}}{{#major.length}}<a href="#finding-list">Findings</a> {{/major.length}}{{#orphans}}<a href="#orphan-list">Orphans</a>{{/orphans}}</nav>
{{^complete}}<p class="alert"><strong>This audit is incomplete.</strong> Some of the lake was not read, so there may be more to fix, and totals may be too low.</p>{{/complete}}
{{#unchecked.length}}<div class="alert" id="unchecked"><strong>Not checked</strong>{{#unchecked}}<p>{{text}} {{remedy}}</p>{{/unchecked}}</div>{{/unchecked.length}}
</header>
<main>
{{#rows.length}}
<ul class="tiles">{{#tiles}}<li><b>{{value}}</b> {{label}}</li>{{/tiles}}</ul>
<div class="pair" id="first">
{{#priorities}}<div><h2>{{heading}}</h2><ol class="findings">
{{#items}}<li><span class="{{kind}}">{{sign}} {{label}}</span><p><a id="{{from}}" href="#{{target}}">{{name}}</a>{{#owner}} <small>{{.}}</small>{{/owner}}<br>{{text}}</p></li>{{/items}}
</ol></div>{{/priorities}}
</div>
<div class="pair">{{#money}}${MONEY}{{/money}}</div>
${TABLES}
{{/rows.length}}
{{#major.length}}<h2 id="finding-list" tabindex="-1">Findings</h2>{{#withoutState}}<p class="aside">{{.}}</p>{{/withoutState}}{{/major.length}}
{{#major}}{{{.}}}{{/major}}
{{#minor.length}}<details id="minor"><summary>Tables with only low findings or suggestions: {{minor.length}}</summary>{{#minor}}{{{.}}}{{/minor}}</details>{{/minor.length}}
{{#leftOut}}<p class="alert">To keep the page small, the findings of {{leftOut}} are left out. Audit one database or owner at a time, or use --json.</p>{{/leftOut}}
{{#orphans}}
<h2 id="orphan-list" tabindex="-1">Orphans</h2>
<p>{{summary}} A program that does not use the catalog may still need what is listed.</p>
{{#findings}}<p class="alert">{{text}} {{remedy}}</p>{{/findings}}
{{#list.length}}
<table class="list" id="orphans" aria-label="Orphans">
<thead><tr>${headings("Location", "Objects", "Size", "$/month", "Last write")}</tr></thead>
<tbody>
{{#list}}<tr><th scope="row">{{location}}${CELLS}</tr>{{/list}}
</tbody>
</table>
{{/list.length}}
{{/orphans}}
</main>
<footer class="aside">Nothing was changed. <b>Unregistered</b>: folders that discovery would add. <b>Empty</b>: partitions whose location contains nothing. <b>Drifted</b>: partitions whose columns differ from the table's. <b>Unqueryable</b>: bytes that no query reads. <b>Expiring</b> and <b>Saving</b>: the data that a period would expire, and what deleting it would save a month.{{#period}} These suppose a period of {{period}} for every table.{{/period}} {{estimates}}</footer>
<script>{{{script}}}</script>
</body>
</html>
`;

export const SECTION = `<section id="t{{id}}" tabindex="-1" aria-label="{{table}}">
<header><h3>{{table}}</h3> <small>{{about}}</small> <a class="back" href="#r{{id}}">Back</a></header>
<ul class="findings">
{{#findings}}<li><span class="{{severity}}">{{sign}} {{severity}}</span><div><p>{{text}}</p>{{#advice}}<p class="{{#isGuard}}guard{{/isGuard}}{{^isGuard}}advice{{/isGuard}}">{{text}}</p>{{#command}}<p class="command"><kbd>{{.}}</kbd></p>{{/command}}{{/advice}}</div></li>{{/findings}}
{{#suggested.length}}<li><span class="none">suggested</span><p>{{#suggested}}<code>{{.}}</code>{{/suggested}}</p></li>{{/suggested.length}}
</ul>
{{#calendar}}
<figure>
<table class="calendar" aria-hidden="true">
<thead><tr><td></td>${[1, 8, 15, 22, 29].map((day) => `<th colspan="${day < 29 ? 7 : 3}">${day}</th>`).join("")}</tr></thead>
{{#rows}}
<tr><th>{{month}}{{#run}}<td colspan="31" class="run {{state}}">{{mark}} {{label}}: {{months}} months, to {{until}}{{/run}}{{#days}}{{#state}}<td class="{{state}}">{{mark}}{{/state}}{{^state}}<td>{{/state}}{{/days}}
{{/rows}}
</table>
<figcaption>{{#legend}}<span><i class="{{state}}">{{mark}}</i>{{label}}: {{count}}</span> {{/legend}}{{#undrawn}}<span>Not drawn: {{.}}. The dates below are complete.</span>{{/undrawn}}
{{#ranges}}<p><b>{{label}}:</b> {{dates}}</p>{{/ranges}}</figcaption>
</figure>
{{/calendar}}
</section>
`;
