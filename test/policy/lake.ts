import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { openQuickLake } from "../reports/generated.js";
import { DAY, NOW } from "../support/lake.js";

export const dayAgo = (days) => new Date(NOW - days * DAY).toISOString().slice(0, 10);
export const RAW = { name: "raw", tables: "raw.*", retain: "90d", timestamp: "${dt}" };
export const PURGING = { ...RAW, purge: true };

export function fileWith(text, name = "policy.yaml") {
  const folder = mkdtempSync(join(tmpdir(), "policy-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

export const fileOf = (...rules) => fileWith(JSON.stringify({ version: 1, rules }, undefined, 2));

/** A lake whose tables have no properties unless a test gives them some, and whose files are as old as their days. */
export async function openPolicyLake(settings = {}) {
  const lake = await openQuickLake({ PURGE_LOCATIONS: "s3://b/", ...settings });
  const daily = (fullName, ages = [1, 100], { properties, ...more } = {}) => {
    const [database, name] = fullName.split(".");
    const location = `s3://b/${database}/${name}`;
    const own = { "discover.partitions": undefined, ...properties };
    const table = lake.table({ database, name, location, ...more, properties: own });
    const root = (more.location ?? location).slice("s3://b/".length);
    const fill = (some, { registers = true } = {}) => {
      for (const age of some) {
        lake.sandbox.s3.put("b", `${root}/dt=${dayAgo(age)}/f`, "x", { lastModified: NOW - age * DAY });
        if (registers) table.add(dayAgo(age), `dt=${dayAgo(age)}`);
      }
      return table;
    };
    const ageOf = (day) => Math.floor((NOW - Date.parse(day)) / DAY);
    const sorted = (days) => days.map(ageOf).sort((a, b) => a - b);
    return Object.assign(fill(ages), {
      fill,
      ages: () => sorted(table.values()),
      stored: () => sorted(table.keys().map((key) => key.slice(3, 13))),
    });
  };
  const apply = async (rules, flags = "") => {
    const ended = await lake.tk(`policy apply ${fileOf(...rules)} --yes${flags}`);
    expect(ended.code, ended.out + ended.err).toBe(0);
    return ended.out;
  };
  const timers = async () => {
    await lake.discover();
    return lake.expire();
  };
  return Object.assign(lake, {
    daily,
    apply,
    timers,
    plan: (...rules) => lake.json(`policy plan ${fileOf(...rules)}`),
    /** Runs the timers now, and again once the purges are due. */
    async settle() {
      await timers();
      lake.sandbox.advance(DAY);
      return timers();
    },
    trouble: async () =>
      (await lake.json("status --failing")).tables.map(({ table, troubleCodes }) => `${table} ${troubleCodes}`),
  });
}
