/** An index of items by their directory's path, which ends in a slash. It finds the items above or under a path. */
export class PathIndex<Item> {
  private readonly sorted: Item[];

  constructor(
    items: Iterable<Item>,
    private readonly pathOf: (item: Item) => string,
  ) {
    this.sorted = [...items].sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : pathOf(a) > pathOf(b) ? 1 : 0));
  }

  /** The items at or above `path`, which may be the path of an object. */
  *containing(path: string): Generator<Item> {
    let end = 0;
    do {
      const above = path.slice(0, end);
      yield* this.run(above, (found) => found === above);
      end = path.indexOf("/", end) + 1;
    } while (end > 0);
  }

  /** The items at or under `path`. */
  within(path: string): Generator<Item> {
    return this.run(path, (found) => found.startsWith(path));
  }

  *overlapping(path: string): Generator<Item> {
    for (const item of this.containing(path)) if (this.pathOf(item) !== path) yield item;
    yield* this.within(path);
  }

  /** The consecutive items from the first path that is not before `from`, for as long as `belongs` holds. */
  private *run(from: string, belongs: (path: string) => boolean): Generator<Item> {
    let [low, high] = [0, this.sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.pathOf(this.sorted[middle] as Item) < from) low = middle + 1;
      else high = middle;
    }
    for (; low < this.sorted.length; low++) {
      const item = this.sorted[low] as Item;
      if (!belongs(this.pathOf(item))) return;
      yield item;
    }
  }
}
