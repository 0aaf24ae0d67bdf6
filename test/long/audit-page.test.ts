import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createInheritedTables } from "../../infra/demo/inherited-tables.js";
import { createSampleLake } from "../../infra/demo/sample-lake.js";
import { openCommand } from "../cli/command.js";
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

/** The sample lake's page, with all that the browser asked for, complained of or popped up while it was open. */
async function openPage(width, { prepare = () => {}, ...options } = {}) {
  const lake = await openCommand();
  createSampleLake(lake.sandbox);
  createInheritedTables(lake.sandbox, NOW);
  prepare(lake);
  const folder = mkdtempSync(join(tmpdir(), "tablekeeper-page-"));
  const file = join(folder, "audit.html");
  expect((await lake.tk(`audit --retain 90d --orphans s3://lake/ --html ${file}`)).code).toBe(0);
  const page = await browser.current.newPage({ viewport: { width, height: 800 }, ...options });
  onTestFinished(() => page.close().then(() => rmSync(folder, { recursive: true })));
  const events = [];
  page.on("request", (request) => request.url() !== pathToFileURL(file).href && events.push(request.url()));
  for (const name of ["console", "pageerror", "dialog"])
    page.on(name, (event) => events.push(`${name} ${event.text?.() ?? event}`));
  await page.goto(pathToFileURL(file).href);
  const shoot = (name, more) => SHOTS && page.screenshot({ path: join(SHOTS, `${name}.png`), fullPage: true, ...more });
  return { page, events, shoot, names: () => page.locator("#tables tbody th").allTextContents() };
}

describe.each([1200, 360])("at %i pixels", (width) => {
  test("the page shows the totals and the worst table first, and sorts by any heading", async () => {
    const { page, events, names, shoot } = await openPage(width);
    await shoot(`page-${width}`);
    if (width === 1200) await shoot("audit", { clip: { x: 0, y: 0, width, height: 670 } });
    expect(await page.locator("h1").textContent()).toBe("5 of 6 tables have something to fix");
    expect(await page.locator(".tiles").innerText()).toMatch(/14\s+folders not registered/);
    expect((await names())[0]).toBe("logs.clicks");
    expect(await page.locator("#t0 kbd").first().textContent()).toBe("tablekeeper discover logs.clicks --mode ADD");
    const press = (name) => page.locator("#tables").getByRole("button", { name }).click();
    // As text, 960.0 KiB would come before 13.2 MiB.
    await press("Size");
    expect((await names()).slice(0, 2)).toEqual(["logs.clicks", "logs.requests"]);
    await press("Size");
    expect((await names())[0]).toBe("sales.orders");
    await press("Table");
    expect(await names()).toEqual((await names()).toSorted());
    expect(events).toEqual([]);
  });

  test("a hostile name stays text, and nothing is wider than the screen", async () => {
    const prepare = (lake) => {
      lake.table({ name: HOSTILE, location: "s3://b/t" }).put(`dt=${HOSTILE.replace("/", "")}/f`);
      lake.sandbox.s3.put("lake", `${HOSTILE}/f`);
    };
    const { page, events, names } = await openPage(width, { prepare });
    expect(await names()).toContain(`db.${HOSTILE}`);
    expect(await page.locator("img").count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    expect(events).toEqual([]);
  });

  test("without colour or scripts, each state of a day has a look of its own", async () => {
    const { page, shoot } = await openPage(width, { forcedColors: "active", javaScriptEnabled: false });
    await shoot(`plain-${width}`);
    const looks = [];
    for (const day of [
      "2026-11-01: registered",
      "2026-10-21: gap",
      "2026-11-25: not registered",
      "2026-09-25: no data",
      "2026-08-01: would expire",
    ]) {
      const cell = page.locator("#t0").getByTitle(day);
      expect((await cell.boundingBox()).width).toBeGreaterThan(7);
      looks.push(await cell.textContent());
    }
    expect(new Set(looks).size).toBe(5);
    expect(await page.locator("#t0 figcaption").innerText()).toMatch(/gap: 3 days.*not registered: 12 days/s);
  });
});
