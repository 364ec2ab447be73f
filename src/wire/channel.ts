import type {Readable, Writable} from 'node:stream';
import {
  CancellationReceiverStrategy,
  CancellationSenderStrategy,
  createMessageConnection,
  type DataCallback,
  Event,
  Message,
  type MessageConnection,
  type MessageReader,
  type MessageWriter,
  NullLogger,
  ResponseError,
  type ResponseMessage,
} from 'vscode-jsonrpc/node';
import {Refusal, toWireError} from '../contract/errors.js';
import {isObject} from '../contract/object.js';
import {Exchange, type Outcome, Replies} from './exchange.js';
import {toFrame} from './frames.js';
import {type Frame, Inbox} from './inbox.js';
import type {Incoming} from './incoming.js';
import {Outbox} from './outbox.js';
import {Slots} from './slots.js';

export interface ChannelOptions {
  /** The peer is our own daemon, so its messages are held to no limit. */
  trusted?: boolean;
  /**
   * Makes this end a pure server, which refuses responses. A notification of a method that it serves is carried out like
   * a request, with no reply; any other is ignored.
   */
  serves?(method: string): boolean;
  /** Messages are then taken one at a time, and this is awaited after each. */
  between?(): Promise<void>;
  /** How to withdraw a request of ours, where the peer does not speak `$/cancelRequest`. */
  cancellation?: CancellationSenderStrategy;
  /** Told of each error, be it replied or, for a notification, not. */
  onRefused?(error: unknown, isReplied: boolean): void;
}

export type RequestHandler = (method: string, params: unknown, exchange: Exchange) => Promise<unknown>;

/** Reading pauses at either. More open requests would outlive the young heap, and each would cost half as much again. */
const maxLoad = {messages: 512, size: 16 * 1024 * 1024};

const jsonrpc = '2.0';

const dispose = (): void => {};

export function toResponseError(error: unknown): ResponseError<unknown> {
  if (error instanceof ResponseError) return error;
  const {code, message, data} = toWireError(error);
  return new ResponseError(code, message, data);
}

/**
 * A vscode-jsonrpc connection over two streams, with what its own reader and writer lack: both framings, batches,
 * replies to bad input, and back-pressure. Requests reach it under ids of ours, since it drops one whose id is already
 * in its queue. It never sees the end of input, after which it would refuse to send.
 */
export class Channel {
  /** Already listening. Register handlers before the next `await`. */
  readonly rpc: MessageConnection;
  readonly outbox: Outbox;
  readonly #inbox: Inbox;
  readonly #open = new Slots<Exchange>();
  readonly #load = {messages: 0, size: 0};
  /** What is left of the current batch. The next message is last. */
  #rest: (() => void)[] = [];
  #watchers: {isMet(): boolean; resolve(): void}[] = [];
  #deliver: DataCallback = dispose;
  #dispatching: Exchange | undefined;
  /** The messages in the connection's queue. */
  #queued = 0;
  #admitted = 0;
  #isPumping = false;

  constructor(
    input: Readable,
    output: Writable,
    private readonly options: ChannelOptions = {},
  ) {
    this.outbox = new Outbox(output);
    this.#inbox = new Inbox(input, options.trusted ?? false, () => this.#pump());
    const events = {onError: Event.None, onClose: Event.None, dispose};
    const listen = (deliver: DataCallback): ReturnType<MessageReader['listen']> => {
      this.#deliver = deliver;
      return {dispose};
    };
    const reader: MessageReader = {...events, onPartialMessage: Event.None, listen};
    const writer: MessageWriter = {...events, end: dispose, write: async message => this.#write(message)};
    this.rpc = createMessageConnection(reader, writer, NullLogger, {
      messageStrategy: {handleMessage: (message, next) => this.#dispatch(message, next)},
      cancellationStrategy: {
        receiver: CancellationReceiverStrategy.Message,
        sender: options.cancellation ?? CancellationSenderStrategy.Message,
      },
    });
    this.rpc.listen();
  }

  /** Handles every request that has no handler on `rpc`. What it throws becomes the error reply. */
  onRequest(handler: RequestHandler): void {
    this.rpc.onRequest((method, params) => {
      try {
        return this.#dispatching && handler(method, params, this.#dispatching).catch(toResponseError);
      } catch (error) {
        return toResponseError(error);
      }
    });
  }

  /** Resolves once the input has ended, all of it was dispatched, and only parked requests are left. */
  ended(): Promise<void> {
    return this.#until(() => this.#inbox.isDone && this.#rest.length + this.#queued + this.#load.messages === 0);
  }

  /** Resolves once no request is open. */
  answered(): Promise<void> {
    return this.#until(() => this.#open.size + this.#rest.length === 0);
  }

  cancelAll(reason: string): void {
    for (const exchange of this.#open.values()) exchange.cancel(reason);
  }

  stopReading(): void {
    this.#inbox.close();
    this.#pump();
  }

  #until(isMet: () => boolean): Promise<void> {
    return new Promise(resolve => (isMet() ? resolve() : this.#watchers.push({isMet, resolve})));
  }

  #pump(): void {
    if (this.#isPumping) return;
    this.#isPumping = true;
    const room = this.options.between ? 1 : maxLoad.messages;
    while (this.#load.messages < room && this.#load.size < maxLoad.size && this.#admitNext());
    this.#isPumping = false;
    for (const watcher of this.#watchers) {
      if (!watcher.isMet()) continue;
      this.#watchers = this.#watchers.filter(other => other !== watcher);
      watcher.resolve();
    }
  }

  /** False if there is nothing to take. */
  #admitNext(): boolean {
    const next = this.#rest.pop() ?? this.#inbox.take();
    if (typeof next === 'function') next();
    else if (next) this.#admitFrame(next);
    return next !== undefined;
  }

  #admitFrame({content, size}: Frame): void {
    if (!Array.isArray(content)) return void this.#admit(content, new Replies(1, false, this.#send), size);
    const replies = new Replies(content.length, true, this.#send);
    const share = Math.floor(size / content.length);
    this.#rest = content.map(message => () => this.#admit(message, replies, share)).reverse();
  }

  #admit(incoming: Incoming, replies: Replies, size: number): void {
    const {serves} = this.options;
    this.#load.messages++;
    this.#load.size += size;
    const exchange = new Exchange(incoming.id, this.#admitted++, size, replies, this.#retire);
    if ('refusal' in incoming) this.#refuse(exchange, incoming.refusal);
    else if ('response' in incoming) this.#admitResponse(exchange, incoming.response);
    else if (incoming.id !== undefined || serves?.(incoming.method)) {
      const {method, params} = incoming;
      this.#enqueue({jsonrpc, id: this.#open.add(exchange), method, params});
    } else {
      if (incoming.method === '$/cancelRequest') this.#cancel(incoming.params);
      else if (!serves) this.#enqueue({jsonrpc, method: incoming.method, params: incoming.params});
      exchange.answer();
    }
  }

  #admitResponse(exchange: Exchange, response: object): void {
    if (this.options.serves) this.#refuse(exchange, new Refusal('invalid_frame', 'method must be a string.'));
    else {
      this.#enqueue({jsonrpc, ...response});
      exchange.answer();
    }
  }

  #enqueue(message: Message & Record<string, unknown>): void {
    this.#queued++;
    this.#deliver(message);
  }

  #dispatch(message: Message, next: (message: Message) => void | Promise<void>): void {
    this.#dispatching = Message.isRequest(message) ? this.#open.get(Number(message.id)) : undefined;
    void next(message);
    if (--this.#queued === 0) this.#pump();
  }

  /** Of requests that share the id, the oldest goes first. */
  #cancel(params: unknown): void {
    const id = isObject(params) && JSON.stringify(params.id ?? null);
    const named = this.#open.values().filter(exchange => exchange.id === id && !exchange.isCancelled);
    named.sort((a, b) => a.place - b.place)[0]?.cancel('The client cancelled the request.');
  }

  #refuse(exchange: Exchange, refusal: Refusal): void {
    this.#answer(exchange, {error: toWireError(refusal)});
  }

  #answer(exchange: Exchange, outcome: Outcome): void {
    if ('error' in outcome) this.options.onRefused?.(outcome.error, exchange.id !== undefined);
    exchange.answer(outcome);
  }

  #write(message: Message): void {
    if (Message.isResponse(message)) this.#reply(message);
    else this.#send(JSON.stringify(message));
  }

  #reply({id, error, result}: ResponseMessage): void {
    const exchange = this.#open.get(Number(id));
    if (!exchange) return;
    this.#answer(exchange, error ? {error} : {result});
    this.#open.free(Number(id));
    this.#pump();
  }

  readonly #retire = ({size}: Exchange): void => {
    const {between} = this.options;
    if (between) void between().then(() => this.#unload(size));
    else this.#unload(size);
  };

  #unload(size: number): void {
    this.#load.messages--;
    this.#load.size -= size;
    this.#pump();
  }

  readonly #send = (json: string): void => this.outbox.write(toFrame(json, this.#inbox.framing));
}
