import { expect, test } from "vitest";
import { countingSleep } from "../../functions/core/clock.js";

test("the time that a machine sleeps counts as elapsed, and a wall clock that is put back changes nothing", () => {
  const clocks = { awake: 0, wall: 5000 };
  const elapsed = countingSleep(
    () => clocks.awake,
    () => clocks.wall,
  );
  const after = (awake, wall) =>
    Object.assign(clocks, { awake: clocks.awake + awake, wall: clocks.wall + wall }) && elapsed();
  expect(after(100, 101)).toBe(100);
  expect(after(100, 60_100)).toBe(60_200);
  expect(after(100, -60_000)).toBe(60_300);
});
