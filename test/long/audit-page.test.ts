import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createInheritedTables } from "../../infra/demo/inherited-tables.js";
import { createSampleLake } from "../../infra/demo/sample-lake.js";
import { DEAREST, fillMixedLake, WORST } from "../audit/mixed-lake.js";
import { runInShell, temporaryFolder } from "../audit/shell.js";
import { openCommand } from "../cli/command.js";
import { useBuiltCommand } from "../support/built.js";
import { NOW } from "../support/lake.js";
import { launchChromium } from "./browser.js";

/** Screenshots are kept in this folder, if it is set. The README's picture is `audit.png`. */
const SHOTS = process.env.AUDIT_SHOTS;
const HOSTILE = `<img src=x onerror=alert(1)></script>{{table}}"${"w".repeat(90)}`;

const browser = { current: undefined };
beforeAll(async () => {
  browser.current = await launchChromium();
});
afterAll(() => browser.current?.close());

const cli = useBuiltCommand();

function fillSample(lake) {
  createSampleLake(lake.sandbox);
  createInheritedTables(lake.sandbox, NOW);
}
const mixed = (count) => ({ fill: (lake) => fillMixedLake(lake, count), asked: "--retain 30d --orphans s3://b/" });

/** A lake's page, with all that the browser asked for, complained of or popped up while it was open. */
async function openPage(width, { fill = fillSample, asked = "--retain 90d --orphans s3://lake/", ...options } = {}) {
  const lake = await openCommand();
  lake.skipHttp();
  fill(lake);
  const file = join(temporaryFolder(), "audit.html");
  expect((await lake.tk(`audit ${asked} --html ${file}`)).code).toBe(0);
  const page = await browser.current.newPage({ viewport: { width, height: 800 }, ...options });
  onTestFinished(() => page.close());
  const events = [];
  page.on("request", (request) => request.url() !== pathToFileURL(file).href && events.push(request.url()));
  for (const name of ["console", "pageerror", "dialog"])
    page.on(name, (event) => events.push(`${name} ${event.text?.() ?? event}`));
  await page.goto(pathToFileURL(file).href);
  const shoot = (name, more) => SHOTS && page.screenshot({ path: join(SHOTS, `${name}.png`), fullPage: true, ...more });
  const names = () =>
    page.locator("#tables tbody th:visible").evaluateAll((cells) => cells.map((cell) => cell.firstChild.textContent));
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  return { lake, page, events, shoot, names, overflow };
}

describe.each([1280, 360])("at %i pixels", (width) => {
  test("the page shows the totals and the worst table first, and sorts by any heading and back", async () => {
    const { page, events, names, shoot, overflow } = await openPage(width);
    await shoot(`light-${width}`);
    if (width === 1280) await shoot("audit", { clip: { x: 0, y: 0, width, height: 1284 } });
    else await shoot("phone", { clip: { x: 0, y: 0, width, height: 2300 } });
    expect(await page.locator("h1").textContent()).toBe("6 tables, 5 with something to fix.");
    expect(await page.locator(".tiles").innerText()).toMatch(/44\s+folders not registered/);
    const opening = await names();
    expect(opening[0]).toBe("logs.clicks");
    const press = (name) => page.locator("#tables").getByRole("button", { name }).click();
    // As text, 960.0 GiB would come before 13.2 TiB.
    await press("Size");
    expect((await names()).slice(0, 2)).toEqual(["logs.clicks", "logs.requests"]);
    await press("Size");
    expect((await names())[0]).toBe("sales.orders");
    await press("Table");
    expect(await names()).toEqual(opening.toSorted());
    await press("Worst finding");
    expect(await names()).toEqual(opening);
    expect(await overflow()).toBe(0);
    expect(events).toEqual([]);
  });

  test("a hostile name stays text, and nothing is wider than the screen", async () => {
    const fill = (lake) => {
      fillSample(lake);
      const table = {
        database: HOSTILE,
        name: HOSTILE,
        location: "s3://b/t",
        properties: { "tablekeeper.owner": HOSTILE },
      };
      lake.table(table).put(`dt=${HOSTILE.replace("/", "")}/f`);
      lake.sandbox.s3.put("lake", `${HOSTILE}/f`);
    };
    const { page, events, names, overflow } = await openPage(width, { fill });
    expect(await names()).toContain(`${HOSTILE}.${HOSTILE}`);
    expect(await page.locator("img").count()).toBe(0);
    expect(await overflow()).toBe(0);
    expect(events).toEqual([]);
  });

  test("without colour or scripts, each state of a day has a look of its own, and no control is dead", async () => {
    const { page, shoot } = await openPage(width, { forcedColors: "active", javaScriptEnabled: false });
    await shoot(`plain-${width}`);
    const looks = [];
    for (const state of ["registered", "gap", "unregistered", "empty", "expiring"]) {
      const cell = page.locator(`#t0 td.${state}`).first();
      expect((await cell.boundingBox()).width).toBeGreaterThan(7);
      looks.push(await cell.textContent());
    }
    expect(new Set(looks).size).toBe(5);
    expect(await page.locator("#t0 figcaption").innerText()).toMatch(
      /Gaps: 2026-10-20 to 2026-10-22\s+Not registered: 2026-11-19 to 2026-11-30/,
    );
    expect(await page.locator(":is(button, input, select):visible").count()).toBe(0);
  });
});

test("the search and the filters narrow the rows and the sections, and a link to a hidden table clears them", async () => {
  const { page, names, events } = await openPage(1280, mixed(60));
  await page.getByLabel("Search").fill("T02 staging");
  expect(await names()).toEqual(["db3.t023"]);
  expect(await page.locator("section:visible h3").allTextContents()).toEqual(["db3.t023"]);
  expect(await page.getByRole("status").textContent()).toBe("Showing 1 of 60 tables.");
  await page.getByRole("button", { name: "Clear" }).click();
  await page.locator("[name=severity]").selectOption("high");
  expect(await names()).toEqual([...WORST, "db6.t056"]);
  await page.locator("[name=database]").selectOption({ label: "db1" });
  expect(await names()).toEqual(["db1.t041", "db1.t011"]);
  await page.locator("[name=owner]").selectOption({ label: "finance" });
  expect(await names()).toEqual(["db1.t041"]);
  await page.locator("#s0").click();
  expect(await page.locator("section:focus h3").textContent()).toBe(DEAREST[0]);
  expect((await names()).length).toBe(60);
  expect(events).toEqual([]);
});

test("the keyboard follows a link, copies a command that runs, and returns to its place", async () => {
  const tables = [];
  const fill = (lake) => {
    for (const [at, name] of ["a  b", "a\u200cb"].entries())
      tables.push(lake.table({ name, location: `s3://b/t${at}` }).put("dt=1/f"));
  };
  const permissions = ["clipboard-read", "clipboard-write"];
  const { lake, page } = await openPage(1280, { fill, asked: "db.*", permissions });
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  for (const link of ["#f0", "#r1"]) {
    await page.locator(link).focus();
    await press("Enter");
    await page.locator("section:focus").waitFor();
    await press("Tab", "Tab", "Enter");
    await page.getByRole("button", { name: "Copied" }).waitFor();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    expect(copied).toBe(await page.locator("section:target kbd").innerText());
    await runInShell(lake, cli, copied);
    await (link === "#f0" ? press("Shift+Tab", "Enter") : page.goBack());
    await page.locator(`${link}:focus`).waitFor();
  }
  expect(tables.map((table) => table.values())).toEqual([["1"], ["1"]]);
});

test("dark mode is dark, its text can be read, and paper stays white", async () => {
  const { page, shoot } = await openPage(1280, { colorScheme: "dark" });
  await shoot("dark");
  const brightness = (selector, property) =>
    page
      .locator(selector)
      .first()
      .evaluate(
        (it, name) =>
          getComputedStyle(it)
            [name].match(/\d+/g)
            .reduce((sum, part) => sum + part / 3, 0),
        property,
      );
  for (const selector of ["body", "kbd", ".tiles li", ".list thead th"])
    expect(await brightness(selector, "backgroundColor"), selector).toBeLessThan(50);
  for (const selector of ["h1", "a", ".aside", ".high", ".medium", "kbd"])
    expect(await brightness(selector, "color"), selector).toBeGreaterThan(150);
  await page.emulateMedia({ media: "print" });
  expect(await brightness("body", "backgroundColor")).toBe(255);
});

test("of 310 tables, the first screen has the worst faults and the largest savings, and the PDF is short", async () => {
  const { page, shoot } = await openPage(1280, mixed(310));
  await shoot("large", { clip: { x: 0, y: 0, width: 1280, height: 1200 } });
  expect(await page.locator("#first a").allTextContents()).toEqual([...WORST, ...DEAREST]);
  const { y, height } = await page.locator("#first").boundingBox();
  expect(y + height).toBeLessThan(600);

  await page.setViewportSize({ width: 700, height: 800 });
  await page.emulateMedia({ media: "print" });
  const row = await page
    .locator("#tables tbody tr")
    .first()
    .evaluate((it) => {
      const { display, breakInside } = getComputedStyle(it);
      return { display, breakInside, fits: document.documentElement.scrollWidth <= innerWidth };
    });
  expect(row).toEqual({ display: "table-row", breakInside: "avoid", fits: true });
  expect(await page.locator(":is(input, .command button, .back):visible").count()).toBe(0);
  const pdf = await page.pdf({ format: "A4" });
  if (SHOTS) writeFileSync(join(SHOTS, "print.pdf"), pdf);
  const sheets = pdf.toString("latin1").match(/\/Type \/Page\b/g).length;
  expect(sheets).toBeLessThan(30);
});
