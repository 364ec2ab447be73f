import {isTerminal, note} from './output.js';

const clear = '\r\x1b[2K';
// The terminal cuts the line at its own edge, whatever the width of the characters in it.
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h`;
const frames = [...'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'];
const frameMs = 100;

/** A line at the foot of stderr that is redrawn in place. It is absent unless stderr is a terminal. */
export class StatusLine {
  readonly isLive = isTerminal(process.stderr);
  readonly #timer: NodeJS.Timeout | undefined;
  /** Notes that wait for the end of a question. */
  #held: string[] | undefined;
  #frame = 0;

  constructor(private readonly describe: () => string) {
    if (this.isLive) this.#timer = setInterval(() => this.#draw(), frameMs).unref();
  }

  /** Prints above the line. */
  note(text: string): void {
    if (this.#held) return void this.#held.push(text);
    this.#erase();
    note(text);
  }

  /** Leaves the terminal to `work`. */
  async suspend<T>(work: () => Promise<T>): Promise<T> {
    const held: string[] = [];
    this.#erase();
    this.#held = held;
    try {
      return await work();
    } finally {
      this.#held = undefined;
      for (const text of held) note(text);
    }
  }

  close(): void {
    clearInterval(this.#timer);
    this.#erase();
  }

  #draw(): void {
    if (!this.#held)
      process.stderr.write(clear + unwrapped(`${frames[this.#frame++ % frames.length]} ${this.describe()}`));
  }

  #erase(): void {
    if (this.isLive) process.stderr.write(clear);
  }
}
