import {Refusal, toWireError} from '../contract/errors.js';
import {limits} from '../contract/limits.js';

export type Outcome = {result: unknown} | {error: unknown};

const replyText = (id: string, outcome: Outcome): string =>
  `{"jsonrpc":"2.0","id":${id},${JSON.stringify(outcome).slice(1)}`;

const doesNotFit = (): Refusal =>
  new Refusal(
    'frame_size',
    `The request was carried out, but this batch's replies are over ${limits.max_batch_reply_bytes} bytes. Send smaller batches.`,
  );

/** The replies that one frame is owed: one message, or one array. */
export class Replies {
  #texts: string[] = [];
  #bytes = 0;
  #effects: (() => void)[] = [];
  #unanswered: number;
  #active: number;

  constructor(
    count: number,
    private readonly isBatch: boolean,
    private readonly send: (json: string) => void,
  ) {
    this.#unanswered = count;
    this.#active = count;
  }

  /** Throws, having changed nothing, if the outcome is not JSON. */
  add(id: string | undefined, outcome?: Outcome): void {
    if (id !== undefined && outcome) this.#texts.push(this.#fit(id, replyText(id, outcome)));
    if (--this.#unanswered > 0 || this.#texts.length === 0) return;
    const texts = this.#texts.splice(0).join(',');
    this.send(this.isBatch ? `[${texts}]` : texts);
  }

  /**
   * One more message is answered or parked. Effects follow the frame's reply, but not a parked request's: that could be
   * waiting for the answer to a notification that only an effect sends.
   */
  retire(): void {
    this.#active--;
    this.after([]);
  }

  after(effects: (() => void)[]): void {
    this.#effects.push(...effects);
    if (this.#active === 0) for (const effect of this.#effects.splice(0)) effect();
  }

  #fit(id: string, text: string): string {
    if (!this.isBatch) return text;
    const bytes = this.#bytes + Buffer.byteLength(text);
    if (bytes > limits.max_batch_reply_bytes) return replyText(id, {error: toWireError(doesNotFit())});
    this.#bytes = bytes;
    return text;
  }
}

/** One request, from when it is read until it is answered. */
export class Exchange {
  /** Called after the reply and its effects, be it a result or an error. */
  onAnswered: (() => void) | undefined;
  #controller: AbortController | undefined;
  #effects: (() => void)[] = [];
  #isParked = false;

  constructor(
    /** As JSON text. Undefined for a notification. */
    readonly id: string | undefined,
    private readonly replies: Replies,
    private readonly onRetire: () => void,
  ) {}

  /** Made on first use: most requests never look at it, and it costs as much as parsing one. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get isCancelled(): boolean {
    return this.#controller?.signal.aborted ?? false;
  }

  cancel(reason: string): void {
    this.#controller ??= new AbortController();
    this.#controller.abort(new Refusal('cancelled', reason));
  }

  /** Runs right after the reply is written, if that is a result. */
  afterReply(effect: () => void): void {
    this.#effects.push(effect);
  }

  /** The request may stay open for long, so it no longer counts as load. */
  park(): void {
    if (this.#isParked) return;
    this.#isParked = true;
    this.replies.retire();
    this.onRetire();
  }

  answer(outcome?: Outcome): void {
    this.replies.add(this.id, outcome);
    if (outcome && 'result' in outcome) this.replies.after(this.#effects);
    this.park();
    this.onAnswered?.();
    // A map's discarded tables can hold this for a long time, and would hold the whole request through it.
    this.onAnswered = undefined;
  }
}
