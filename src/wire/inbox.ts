import type {Readable} from 'node:stream';
import {limits} from '../contract/limits.js';
import {FrameSplitter, type Framing} from './frames.js';
import {type Fault, faulty, type Incoming, parseFrame} from './incoming.js';

export interface Frame {
  content: Incoming | Incoming[];
  size: number;
}

/** Gives a stream's frames one at a time, and reads no further ahead than one chunk. */
export class Inbox {
  readonly #splitter: FrameSplitter;
  /** The next frame is last. */
  #ready: (string | {fault: Fault})[] = [];
  #ended = false;

  constructor(
    private readonly input: Readable,
    private readonly trusted: boolean,
    onChange: () => void,
  ) {
    let cut: (string | {fault: Fault})[] = [];
    this.#splitter = new FrameSplitter(trusted ? Number.MAX_SAFE_INTEGER : limits.max_message_bytes, {
      frame: text => cut.push(text),
      fault: fault => cut.push({fault}),
    });
    const offer = (): void => {
      this.#ready = cut.reverse().concat(this.#ready);
      cut = [];
      onChange();
      if (this.#ready.length > 0) input.pause();
    };
    const onEnd = (): void => {
      if (this.#ended) return;
      this.#splitter.end();
      this.#ended = true;
      offer();
    };
    // A file never fires `close`, and a socket that is reset never fires `end`.
    input.on('end', onEnd).on('close', onEnd).on('error', onEnd);
    input.on('data', (chunk: Buffer) => {
      if (this.#ended) return;
      this.#splitter.push(chunk);
      offer();
    });
  }

  get framing(): Framing | undefined {
    return this.#splitter.framing;
  }

  /** The input has ended, and every frame was taken. */
  get isDone(): boolean {
    return this.#ended && this.#ready.length === 0;
  }

  take(): Frame | undefined {
    const next = this.#ready.pop();
    if (typeof next === 'string') return {content: parseFrame(next, this.trusted), size: next.length};
    if (next) return {content: faulty(next.fault), size: 0};
    if (!this.#ended) this.input.resume();
    return undefined;
  }

  /** Drops what was not taken. */
  close(): void {
    this.#ended = true;
    this.#ready = [];
  }
}
