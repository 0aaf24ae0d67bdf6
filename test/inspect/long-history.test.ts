import { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Terminal } from "../../functions/cli/terminal.js";
import { PackedList } from "../../functions/reports/history/packed-list.js";
import { SeenChanges } from "../../functions/reports/history/seen-changes.js";
import { NOW, times } from "../support/lake.js";

test("a packed list gives what a stable sort gives, each time that it is read", () => {
  const items = times(30_000, (n) => ({ key: (n * 7919) % 101, n, text: "é\ud800\n" }));
  const compare = (a, b) => a.key - b.key;
  const list = new PackedList(compare);
  for (const item of items) list.add(item);
  const sorted = JSON.stringify(items.toSorted(compare));
  expect(JSON.stringify([...list]) === sorted).toBe(true);
  expect(JSON.stringify([...list]) === sorted).toBe(true);
});

test("each change is told once, whatever else has been told of the same partition", () => {
  const told = new SeenChanges();
  const changes = times(4000, (n) => {
    const drop = { values: [`${n >> 2}`], location: `s3://b/t/dt=${n >> 2}`, droppedAt: NOW + (n & 1) * 1000 };
    return () => told.add(n & 2 ? "purged" : "expired", drop, NOW);
  });
  expect(changes.every((add) => add())).toBe(true);
  expect(changes.some((add) => add())).toBe(false);
});

test.each([
  ["its reader leaves", (done) => done(new Error("EPIPE"))],
  ["it is interrupted", (done, interrupt) => interrupt.abort() ?? done()],
])("printing waits for a slow reader, and stops when %s", async (_, end) => {
  const [waiting, interrupt] = [[], new AbortController()];
  const stdout = new Writable({ write: (_chunk, _encoding, done) => waiting.push(done) }).on("error", () => {});
  let made = 0;
  function* pieces() {
    while (made < 10) yield [`${made++}`];
  }
  const printed = new Terminal({ stdout }, {}).printPieces(pieces(), interrupt.signal);
  await setImmediate();
  expect(made).toBe(1);
  waiting[0]();
  await setImmediate();
  end(waiting[1], interrupt);
  await printed;
  expect(made).toBe(2);
});
