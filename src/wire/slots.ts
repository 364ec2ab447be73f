/**
 * Items under numbers that are given out again. The tables that a Map discards would keep every item alive until a full
 * collection, however briefly it was in the Map.
 */
export class Slots<Item> {
  readonly #items: (Item | undefined)[] = [];
  readonly #free: number[] = [];

  get size(): number {
    return this.#items.length - this.#free.length;
  }

  add(item: Item): number {
    const slot = this.#free.pop() ?? this.#items.length;
    this.#items[slot] = item;
    return slot;
  }

  get(slot: number): Item | undefined {
    return this.#items[slot];
  }

  /** The slot must be in use. */
  free(slot: number): void {
    this.#items[slot] = undefined;
    this.#free.push(slot);
  }

  values(): Item[] {
    return this.#items.filter(item => item !== undefined);
  }
}
