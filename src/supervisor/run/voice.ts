import {maxBlocks, maxDeltaBytes, maxTextBlockBytes} from '../../contract/agent/content.js';
import {commitSpeech, type Speech} from '../../session/calls.js';
import {headOf, splitText} from '../../session/text.js';
import type {Masker} from '../secrets.js';
import type {Scribe} from './scribe.js';

type Kind = 'text' | 'thinking';

/** A message is copied several times on its way to the disk, and its record should fit in a client's frame. */
const maxMessageBytes = 12 * maxTextBlockBytes;

/** The assistant's message in flight: masked, announced as deltas, and stored only once it is whole. */
export class Voice {
  #messageId: string | undefined;
  #blocks: {type: Kind; text: string}[] = [];
  #blockBytes = 0;
  #messageBytes = 0;
  #kind: Kind = 'text';
  #unsent = '';
  #continues = false;
  readonly #mask: (piece: string, last: boolean) => string;

  constructor(
    private readonly scribe: Scribe,
    masker: Masker,
    private readonly newId: () => string,
  ) {
    this.#mask = masker.stream();
  }

  get messageId(): string {
    this.#messageId ??= this.newId();
    return this.#messageId;
  }

  /** The deltas of one chunk of the engine's output become one. No timer is involved. */
  say(kind: Kind, text: string): void {
    if (kind !== this.#kind) this.#send(true);
    this.#kind = kind;
    if (!this.#unsent) queueMicrotask(() => this.#send(false));
    this.#unsent += text;
  }

  /** The message so far. What is said next starts another. */
  take(): Speech {
    this.#send(true);
    return this.#cut();
  }

  commit(stopReason: string): void {
    this.#send(true);
    this.#store(stopReason);
  }

  /** Forgets the text, and keeps the message's id for the engine's next try. */
  retract(): string {
    const {messageId} = this.take();
    this.#messageId = messageId;
    return messageId;
  }

  #cut(): Speech {
    const speech = {messageId: this.messageId, blocks: this.#blocks, continues: this.#continues};
    this.#continues = false;
    this.#messageId = undefined;
    this.#blocks = [];
    this.#messageBytes = 0;
    return speech;
  }

  #store(stopReason: string): void {
    if (this.#blocks.length === 0) return;
    const speech = this.#cut();
    this.scribe.note(step => commitSpeech(step, speech, stopReason));
  }

  #send(last: boolean): void {
    let text = this.#mask(this.#unsent, last);
    this.#unsent = '';
    while (text) {
      const piece = this.#fill(text);
      const type = `${this.#kind}_delta` as const;
      const place = {messageId: this.messageId, contentIndex: this.#blocks.length - 1};
      for (const part of splitText(piece, maxDeltaBytes)) {
        this.scribe.announce({type: 'message_delta', payload: {...place, delta: {type, text: part}}});
      }
      text = text.slice(piece.length);
    }
  }

  /** Once a text has been cut, large pieces would gain nothing. */
  get #isFull(): boolean {
    return this.#continues ? this.#messageBytes > maxTextBlockBytes / 2 : this.#messageBytes >= maxMessageBytes;
  }

  /** Adds as much as fits to the last block, opening another if need be, and returns that much. */
  #fill(text: string): string {
    const last = this.#blocks.at(-1);
    const piece = last?.type === this.#kind ? headOf(text, maxTextBlockBytes - this.#blockBytes) : '';
    if (!last || !piece) {
      // One place is kept for the tool call that may end the message.
      if (this.#blocks.length === maxBlocks - 1 || this.#isFull) {
        this.#store('pause_turn');
        this.#continues = true;
      }
      this.#blocks.push({type: this.#kind, text: ''});
      this.#blockBytes = 0;
      return this.#fill(text);
    }
    const bytes = Buffer.byteLength(piece);
    last.text += piece;
    this.#blockBytes += bytes;
    this.#messageBytes += bytes;
    return piece;
  }
}
