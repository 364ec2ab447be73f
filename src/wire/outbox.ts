import type {Writable} from 'node:stream';

/** Past this many characters, gathering more saves nothing. */
const gatherLimit = 256 * 1024;

/** Writes what one turn of the event loop sends with one system call, and knows how much is still unread. */
export class Outbox {
  /** Resolves if the reader goes away. Later writes are dropped. */
  readonly broken: Promise<void>;
  #isBroken = false;
  #gathered = '';
  #unread = 0;
  #drained: Promise<void> | undefined;
  #onDrained: (() => void) | undefined;

  constructor(private readonly output: Writable) {
    this.broken = new Promise(resolve => {
      const onBreak = (): void => {
        this.#isBroken = true;
        this.#taken(this.#unread);
        resolve();
      };
      output.on('error', onBreak).on('close', onBreak);
    });
  }

  write(text: string): void {
    if (this.#isBroken) return;
    if (!this.#gathered) process.nextTick(this.#send);
    this.#gathered += text;
    this.#unread += text.length;
    if (this.#gathered.length > gatherLimit) this.#send();
  }

  /** Undefined while at most `allowance` characters are unread; otherwise a promise that none is. */
  backlog(allowance: number): Promise<void> | undefined {
    if (this.#unread <= allowance) return undefined;
    this.#drained ??= new Promise(resolve => {
      this.#onDrained = resolve;
    });
    return this.#drained;
  }

  readonly #send = (): void => {
    const {length} = this.#gathered;
    if (length > 0 && !this.#isBroken) this.output.write(this.#gathered, () => this.#taken(length));
    this.#gathered = '';
  };

  #taken(length: number): void {
    this.#unread -= length;
    if (this.#unread > 0) return;
    this.#onDrained?.();
    this.#drained = undefined;
  }
}
