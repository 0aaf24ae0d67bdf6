import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { useGuides } from "../support/guide.js";

const follow = useGuides();

function pageOf(...parts) {
  const folder = mkdtempSync(join(tmpdir(), "tablekeeper-page-"));
  vi.stubEnv("UPDATE_GUIDES", "");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const text = parts.map((part) => (part.startsWith("$") ? `\`\`\`console\n${part}\n\`\`\`\n` : `${part}\n`));
  writeFileSync(join(folder, "guide.md"), text.join("\n"));
  return join(folder, "guide.md");
}

test("a guide's commands share one shell, with steps between them", async () => {
  const page = pageOf(
    "$ mkdir a; cd a; WORD=one\n$ tablekeeper nonsense\nerror: unknown command 'nonsense'\n…\n$ echo $? \\\n  $WORD\n2 one",
    "<!-- step: a job writes -->",
    "$ cat file\nat 2000-01-01T00:00:00Z",
  );
  const steps = { "a job writes": (home) => writeFileSync(join(home, "a/file"), "at 2026-12-01T12:00:00Z") };
  const { transcript } = await follow(page, { env: {}, steps });
  expect(transcript.map(({ code }) => code)).toEqual([0, 2, 0, 0]);
});

test("a guide may show a command's changes in another order", async () => {
  const page = pageOf("$ printf '+ added b\\n+ added a\\ndone\\n'\n+ added a\n+ added b\ndone");
  await expect(follow(page, { env: {} })).resolves.toBeDefined();
});

test.each([
  ["shows another change", ["$ printf '+ added b\\n+ added a\\n'\n+ added a\n+ added c"]],
  ["shows other lines in another order", ["$ echo one; echo two\ntwo\none"]],
  ["shows other output", ["$ echo one\ntwo"]],
  ["leaves output out", ["$ echo one; echo two\none"]],
  ["names an unknown step", ["<!-- step: x -->", "$ true"]],
  ["has no command", ["Only words."]],
])("a guide that %s fails", async (_, parts) => {
  await expect(follow(pageOf(...parts), { env: {} })).rejects.toThrow("guide.md");
});
