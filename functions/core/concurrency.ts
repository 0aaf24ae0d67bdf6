import pMap from "p-map";

/**
 * Runs `action` on each item, `concurrency` at a time. After a failure no further action starts, and the promise
 * rejects only when every running action has ended.
 */
export async function inParallel<Item, Result>(
  items: Iterable<Item>,
  concurrency: number,
  action: (item: Item, index: number) => Promise<Result>,
): Promise<Result[]> {
  const failures: unknown[] = [];
  const guarded = async (item: Item, index: number): Promise<Result | undefined> => {
    if (failures.length > 0) return undefined;
    try {
      return await action(item, index);
    } catch (error) {
      failures.push(error);
      return undefined;
    }
  };
  const results = await pMap(items, guarded, { concurrency });
  if (failures.length > 0) throw failures[0];
  return results as Result[];
}

/** Like `Promise.all`, but it rejects only after every task has ended. */
export async function together<const Tasks extends readonly unknown[]>(
  ...tasks: Tasks
): Promise<{ -readonly [At in keyof Tasks]: Awaited<Tasks[At]> }> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

/** Splits items into groups whose total weight is at most `most`. A heavier item gets a group to itself. */
export function* chunks<Item>(
  items: Iterable<Item>,
  most: number,
  weigh: (item: Item) => number = () => 1,
): Generator<Item[]> {
  let chunk: Item[] = [];
  let weight = 0;
  for (const item of items) {
    if (chunk.length > 0 && weight + weigh(item) > most) {
      yield chunk;
      [chunk, weight] = [[], 0];
    }
    chunk.push(item);
    weight += weigh(item);
  }
  if (chunk.length > 0) yield chunk;
}

/** Starts `action` at the first call and gives every caller its result. */
export function once<Result>(action: () => Result): () => Result {
  let first: { result: Result } | undefined;
  return () => {
    first ??= { result: action() };
    return first.result;
  };
}

/** Runs actions one after another, in the order in which they are asked for. */
export class Turns {
  private last: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  get isTaken(): boolean {
    return this.waiting > 0;
  }

  take<Result>(action: () => Promise<Result>): Promise<Result> {
    this.waiting++;
    const result = this.last.then(action).finally(() => this.waiting--);
    this.last = result.catch(() => {});
    return result;
  }
}
