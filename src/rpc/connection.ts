import type {Readable, Writable} from 'node:stream';
import {inspect} from 'node:util';
import {Refusal} from '../contract/errors.js';
import type {Method} from '../contract/method.js';
import {methods} from '../contract/methods.js';
import {isObject} from '../contract/object.js';
import {decode} from '../contract/schema.js';
import {Channel} from '../wire/channel.js';
import type {Exchange} from '../wire/exchange.js';
import type {Call, Context, Handler} from './handler.js';
import {createHandlers} from './handlers.js';
import {type Turn, Turns} from './turns.js';

/** What a connection is given. It adds the rest of the Context. */
export type Host = Omit<Context, 'notify' | 'congestion' | 'onFlush' | 'onClose'>;

export interface Streams {
  input: Readable;
  output: Writable;
}

export interface ConnectionOptions {
  log(line: string): void;
  /** Makes the connection sequential: this is awaited after each reply, before the next request is read. */
  between?(): Promise<void>;
}

const table: ReadonlyMap<string, Method> = new Map(Object.entries(methods));

/** With this much unread, feeds wait. */
const feedAllowance = 256 * 1024;
/** With this much, requests wait too. It is ample, since many clients write everything before they read anything. */
const replyAllowance = 32 * 1024 * 1024;

export const stoppingReason = 'The daemon is stopping.';

function byName(params: unknown): Record<string, unknown> {
  if (isObject(params)) return params;
  // Lua and PHP write an empty table as [].
  if (!Array.isArray(params) || params.length === 0) return {};
  throw new Refusal('validation', 'params must be an object, not an array.');
}

function unknownMethod(name: string): Refusal {
  const shown = JSON.stringify(name.slice(0, 100).toWellFormed());
  return new Refusal('unknown_method', `No method is named ${shown}. The reply to initialize lists them all.`);
}

/** One client: checks its requests against the method table, and hands them to their handlers in order. */
export class Connection {
  /** How many messages were refused. */
  refused = 0;
  readonly channel: Channel;
  readonly #handlers: Record<string, Handler<never, unknown>>;
  readonly #turns: Turns;
  readonly #flushes = new Set<() => Promise<void>>();
  readonly #releases: (() => void)[] = [];
  #isHalted = false;
  #isClosed = false;

  constructor(
    {input, output}: Streams,
    host: Host,
    private readonly options: ConnectionOptions,
  ) {
    const {between, log} = options;
    this.channel = new Channel(input, output, {
      serves: method => table.has(method),
      between: between && (() => between().then(() => this.#flushFeeds())),
      onRefused: (error, isReplied) => {
        this.refused++;
        if (!isReplied) log(`A notification was refused: ${JSON.stringify(error)}`);
      },
    });
    const {rpc, outbox} = this.channel;
    this.#turns = new Turns(() => outbox.backlog(replyAllowance));
    this.#handlers = createHandlers({
      ...host,
      notify: (method, params) => void (this.#isClosed || rpc.sendNotification(method, params)),
      congestion: () => outbox.backlog(feedAllowance),
      onFlush: flush => {
        this.#flushes.add(flush);
        return () => this.#flushes.delete(flush);
      },
      onClose: release => void (this.#isClosed ? release() : this.#releases.push(release)),
    });
    this.channel.onRequest((name, params, exchange) => this.#request(name, params, exchange));
  }

  /** Reads no more, and refuses the requests that have not started. */
  halt(): void {
    this.#isHalted = true;
    this.channel.stopReading();
  }

  /** Halts, cancels what still waits, and resolves once all that the client is owed has been written. */
  async close(reason: string): Promise<void> {
    this.halt();
    this.channel.cancelAll(reason);
    await this.channel.answered();
    await this.#flushFeeds();
    this.#isClosed = true;
    for (const release of this.#releases.splice(0)) release();
    await this.channel.outbox.backlog(0);
  }

  async #flushFeeds(): Promise<void> {
    await Promise.allSettled([...this.#flushes].map(flush => flush()));
  }

  #request(name: string, params: unknown, exchange: Exchange): Promise<unknown> {
    const method = table.get(name);
    const handler = this.#handlers[name];
    if (!method || !handler) throw unknownMethod(name);
    const raw = byName(params);
    const decoded = method.decodesItself ? raw : decode(method.params, raw, method.invalid);
    // The table pairs each handler with the schema that made `decoded`.
    return this.#turns.run(method.kind, turn => this.#run(method, exchange, turn, handler, decoded as never, raw));
  }

  async #run<Params>(
    {kind}: Method,
    exchange: Exchange,
    turn: Turn,
    handler: Handler<Params, unknown>,
    params: Params,
    raw: unknown,
  ): Promise<unknown> {
    // Not before: the next request must find a subscription that this one starts after its reply.
    exchange.onAnswered = () => turn.end();
    if (exchange.isCancelled) throw exchange.signal.reason;
    if (this.#isHalted) throw new Refusal('cancelled', stoppingReason);
    const call = new Request(exchange, turn, !this.options.between);
    if (kind === 'wait') call.becomeWait();
    try {
      return await handler(params, call, raw);
    } catch (error) {
      if (!(error instanceof Refusal)) this.options.log(inspect(error));
      throw error;
    }
  }
}

class Request implements Call {
  constructor(
    private readonly exchange: Exchange,
    private readonly turn: Turn,
    private readonly mayPark: boolean,
  ) {}

  get signal(): AbortSignal {
    return this.exchange.signal;
  }

  afterReply(effect: () => void): void {
    this.exchange.afterReply(effect);
  }

  hold(): () => void {
    return this.turn.hold();
  }

  becomeWait(): void {
    this.turn.end();
    if (this.mayPark) this.exchange.park();
  }
}
