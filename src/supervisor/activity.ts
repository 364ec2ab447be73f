/** The work that a daemon must see through before it may exit. */
export class Activity {
  readonly #work = new Set<Promise<unknown>>();

  get isBusy(): boolean {
    return this.#work.size > 0;
  }

  /** The promise must not reject. */
  add(work: Promise<unknown>): void {
    const tracked: Promise<unknown> = work.then(() => this.#work.delete(tracked));
    this.#work.add(tracked);
  }

  /** One piece of work may start another as it ends. */
  async settled(): Promise<void> {
    while (this.isBusy) await Promise.all(this.#work);
  }
}
