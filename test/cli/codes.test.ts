import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DAY } from "../support/lake.js";
import { NEW, OLD, openCommand } from "./command.js";
import { readSource } from "./source.js";

/** By the command or function that gives them. The groups named `shared: …` are repeated by several commands. */
const PINNED: Record<string, string[]> = JSON.parse(
  readFileSync(new URL("../fixtures/codes.json", import.meta.url), "utf8"),
);
const { codes, strings } = readSource();

test("every pinned code is still defined, and every defined code is pinned", async () => {
  const lake = await openCommand();
  lake.skipHttp();
  // A trial has one code whatever its verdict, and one that may not write has nothing to wait for.
  for (const operation of ["PutObject", "CreateMultipartUpload"]) lake.deny(operation);
  const { findings } = await lake.json("doctor --probe");
  const probes = findings.filter(({ code }) => code.startsWith("probe"));
  const defined = new Set([...codes, ...probes].map(({ code }) => code));
  const pinned = new Set(Object.values(PINNED).flat());
  expect({
    gone: [...pinned].filter((code) => !defined.has(code)),
    unpinned: [...defined].filter((code) => !pinned.has(code)),
  }).toEqual({ gone: [], unpinned: [] });
});

test("every command that a remedy names exists, and has the options that the remedy gives it", async () => {
  const lake = await openCommand();
  /** The options of each command, as its help lists them. */
  const options = new Map();
  const readHelp = async (words) => {
    const { out } = await lake.tk([...words, "--help"]);
    options.set(words.join(" "), out.match(/(?<=^ {2}(?:-\w, )?)--[\w-]+/gm));
    const listed = /^Commands:\n((?: .*\n)+)/m.exec(out)?.[1].match(/(?<=^ {2})(?!help )\w+/gm) ?? [];
    for (const name of listed) await readHelp([...words, name]);
  };
  await readHelp([]);
  const checked = new Set();
  const check = (command, text) => {
    expect([...options.keys()], text).toContain(command);
    for (const option of text.match(/--[a-z][\w-]*/g) ?? []) {
      expect(options.get(command), `${command}: ${text}`).toContain(option);
      checked.add(`${command} ${option}`);
    }
  };

  // Where the name is the subject or object of a sentence, one of these words may follow it.
  const named = /\btablekeeper (?!(?:may|is|was|has|does|can|cannot|and|or)\b)((?:scratch )?[a-z]+)([^.,]*)/g;
  for (const text of strings) for (const [, command, rest] of text.matchAll(named)) check(command, rest);
  // An option that stands alone belongs to the command before it, or else to the one that gives the code.
  const commands = [...options.keys()].filter(Boolean).join("|");
  const withOptions = new RegExp(`\\b(${commands})((?: --[\\w-]+)+)`, "g");
  for (const { code, texts } of codes) {
    for (const text of texts.filter((each) => !each.startsWith("aws "))) {
      for (const [, command, rest] of text.matchAll(withOptions)) check(command, rest);
      const alone = text.replace(named, "").replace(withOptions, "");
      if (!/--[a-z]/.test(alone)) continue;
      // Several commands may have a code of one name, each in its own words.
      const givers = Object.keys(PINNED).filter((group) => PINNED[group].includes(code));
      const [first] = /--[a-z][\w-]*/.exec(alone);
      check(givers.find((group) => options.get(group)?.includes(first)) ?? givers[0], alone);
    }
  }
  expect([...checked]).toEqual(
    expect.arrayContaining(["doctor --probe", "expire --purge-kept", "adopt --purge", "verify --older-than"]),
  );
});

test("each of the doctor's findings has a code, and its text and remedy make up its detail", async () => {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/", PURGE_DELAY: "0" });
  lake.retained().set({ "discover.partitons": "true" });
  const { findings } = await lake.json("doctor");
  expect(findings.map(({ code }) => code)).toEqual(
    expect.arrayContaining(["noPurgeDelay", "catalogReadable", "conditionsHonoured", "noEvents", "misspelledProperty"]),
  );
  for (const { code, text, remedy, detail } of findings) {
    expect(code).toMatch(/^[a-z]\w+$/);
    expect([text, remedy].join(" ").trim()).toEqual(detail);
  }
});

test("each answer of explain has a code", async () => {
  const lake = await openCommand({ PURGE_LOCATIONS: "s3://b/t/" });
  lake.retained().put("loose");
  const codeOf = async (key) => {
    const { code, tables } = await lake.json(`explain s3://b/${key}`);
    return code ?? tables[0].code;
  };
  await lake.expire();
  const keys = [`t/dt=${NEW}/f`, `t/dt=${OLD}/f`, "t/loose", "elsewhere"];
  expect(await Promise.all(keys.map(codeOf))).toEqual(["registered", "awaitsPurge", "strayFile", "inNoTable"]);
  lake.sandbox.advance(DAY);
  await lake.expire();
  expect(await codeOf(keys[1])).toBe("purged");
});
