import {closeSync, type FSWatcher, mkdirSync, openSync, unlinkSync, watch} from 'node:fs';
import {join} from 'node:path';

const pollMs = 1000;
const greeting = '.hello';

/**
 * Wakes the other daemons of a store after a commit. A ring is a file that is made and removed at once, so that a
 * daemon that is killed leaves nothing. A newcomer greets and the others answer; until then nobody rings, since a
 * daemon that is alone would only slow itself down. Where watching fails, the poll still finds every commit.
 */
export class Bell {
  readonly #poll: NodeJS.Timeout;
  #watcher: FSWatcher | undefined;
  #hasCompany = false;
  #pending: NodeJS.Immediate | undefined;

  constructor(
    private readonly folder: string,
    private readonly daemon: string,
    private readonly wake: () => void,
  ) {
    this.#poll = setInterval(wake, pollMs).unref();
    try {
      mkdirSync(folder, {recursive: true, mode: 0o700});
      this.#watcher = watch(folder, {persistent: false}, (_, name) => this.#hear(name ?? ''));
      this.#watcher.on('error', () => this.#watcher?.close());
    } catch {
      this.#hasCompany = true;
    }
    this.#strike(daemon + greeting);
  }

  /** Rings after the replies of this turn have gone out. */
  ring(): void {
    if (!this.#hasCompany) return;
    this.#pending ??= setImmediate(() => {
      this.#pending = undefined;
      this.#strike(this.daemon);
    });
  }

  close(): void {
    clearInterval(this.#poll);
    this.#watcher?.close();
  }

  #hear(name: string): void {
    if (name.startsWith(this.daemon)) return;
    this.#hasCompany = true;
    if (name.endsWith(greeting)) this.ring();
    else this.wake();
  }

  #strike(name: string): void {
    const file = join(this.folder, name);
    try {
      closeSync(openSync(file, 'w'));
      unlinkSync(file);
    } catch {
      // A full disk must not fail a commit that is already made, and the others' poll will find it.
    }
  }
}
