/** Listeners by id. An EventEmitter would take an id such as `error` for a word of its own. */
export class Listeners<Item = void> {
  readonly #byId = new Map<string, Set<(item: Item) => void>>();

  /** Returns the way to stop. */
  add(id: string, listener: (item: Item) => void): () => void {
    const listeners = this.#byId.get(id) ?? new Set();
    this.#byId.set(id, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#byId.delete(id);
    };
  }

  tell(id: string, item: Item): void {
    for (const listener of this.#byId.get(id) ?? []) listener(item);
  }

  tellAll(item: Item): void {
    for (const id of this.#byId.keys()) this.tell(id, item);
  }
}
