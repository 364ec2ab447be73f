import {Refusal, toWireError} from '../contract/errors.js';
import {limits} from '../contract/limits.js';

export type Outcome = {result: unknown} | {error: unknown};

/** A result that is JSON text already, and so is not serialised again. */
export class Serialised<Result> {
  declare readonly result: Result;

  constructor(readonly json: string) {}
}

const jsonOf = (value: unknown): string => (value instanceof Serialised ? value.json : JSON.stringify(value));

const replyText = (id: string, outcome: Outcome): string =>
  'result' in outcome
    ? `{"jsonrpc":"2.0","id":${id},"result":${jsonOf(outcome.result)}}`
    : `{"jsonrpc":"2.0","id":${id},"error":${jsonOf(outcome.error)}}`;

const doesNotFit = (): Refusal =>
  new Refusal(
    'frame_size',
    `The request was carried out, but this batch's replies are over ${limits.max_batch_reply_bytes} bytes. Send smaller batches.`,
  );

/** The replies that one frame is owed: one message, or one array. */
export class Replies {
  #texts = '';
  #bytes = 0;
  #effects: (() => void)[] | undefined;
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
    if (id !== undefined && outcome) this.#texts += (this.#texts && ',') + this.#fit(id, replyText(id, outcome));
    if (--this.#unanswered === 0 && this.#texts) this.send(this.isBatch ? `[${this.#texts}]` : this.#texts);
  }

  /**
   * One more message is answered or parked. Effects follow the frame's reply, but not a parked request's: that could be
   * waiting for the answer to a notification that only an effect sends.
   */
  retire(): void {
    this.#active--;
    this.after();
  }

  after(effects?: (() => void)[]): void {
    if (effects) this.#effects = [...(this.#effects ?? []), ...effects];
    if (this.#active === 0 && this.#effects) for (const effect of this.#effects.splice(0)) effect();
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
  #effects: (() => void)[] | undefined;
  #isParked = false;

  constructor(
    /** As JSON text. Undefined for a notification. */
    readonly id: string | undefined,
    /** How many messages came before it. */
    readonly place: number,
    /** Its share of its frame's length. */
    readonly size: number,
    private readonly replies: Replies,
    private readonly onRetire: (exchange: Exchange) => void,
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
    this.#effects = [...(this.#effects ?? []), effect];
  }

  /** The request may stay open for long, so it no longer counts as load. */
  park(): void {
    if (this.#isParked) return;
    this.#isParked = true;
    this.replies.retire();
    this.onRetire(this);
  }

  answer(outcome?: Outcome): void {
    this.replies.add(this.id, outcome);
    if (outcome && 'result' in outcome) this.replies.after(this.#effects);
    this.park();
    this.onAnswered?.();
  }
}
