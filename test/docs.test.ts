import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../infra/bundle.js";
import { PROMISE } from "./simulation/oracle/promises.js";

const PAGES = [
  "README.md",
  "infra/sandbox/README.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
].filter((path) => path.endsWith(".md"));
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const anchorsOf = (path) =>
  [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(PAGES)("every link in %s leads to a page and a heading", (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the safety page names tests that exist", () => {
  const page = read("docs/internals/safety.md");
  const cited = [...page.matchAll(/\| `([\w/]+\.test\.ts)` \| (.*) \|/g)];
  expect(cited.length).toBeGreaterThan(10);
  expect(cited.filter(([, file, title]) => !read(`test/${file}`).includes(title)).map(([row]) => row)).toEqual([]);
});

test("the simulation's page names each of its promises", () => {
  const page = read("docs/internals/simulation.md");
  expect(Object.values(PROMISE).filter((promise) => !page.includes(promise))).toEqual([]);
});

test("the manual's index lists every page", () => {
  const pages = PAGES.filter((page) => !["README.md", "docs/README.md"].includes(page));
  expect(pages.filter((page) => !read("docs/README.md").includes(`](${relative("docs", page)})`))).toEqual([]);
});
