import {EventEmitter, on} from 'node:events';
import type {Readable, Writable} from 'node:stream';
import {CancellationTokenSource} from 'vscode-jsonrpc/node';
import type {AgentEvent} from '../contract/agent/events.js';
import type {AgentRecord} from '../contract/agent/records.js';
import {limits} from '../contract/limits.js';
import type {MethodName, NotificationName, NotificationParams, Params, Result} from '../contract/methods.js';
import {Channel} from '../wire/channel.js';
import {fromReply, RoundhouseError} from './errors.js';

export interface CallOptions {
  /** Gives up waiting. A command that was already sent still takes effect. */
  signal?: AbortSignal;
}

export interface FeedOptions extends CallOptions {
  /** Only this session's. By default, those of every session that the connection follows. */
  sessionId?: string;
}

/** Params may be left out where no field is required. */
export type CallArguments<M extends MethodName> =
  Record<never, never> extends Params<M>
    ? [params?: Params<M>, options?: CallOptions]
    : [params: Params<M>, options?: CallOptions];

/** The way to a daemon. */
export interface Link {
  input: Readable;
  output: Writable;
  /** Resolves, once the other end is gone, to a sentence that says why. */
  gone?: Promise<string>;
  /** Ends the other end without waiting for its runs. */
  terminate?(): void;
}

/** What a request's own fields leave for its id, its method and the JSON around them. */
const maxParamsBytes = limits.max_message_bytes - 256;

/** One connection to a daemon. Calls may overlap, and commands take effect in the order of the calls. */
export class Client {
  /** Resolves, to the reason, once the connection has ended and every notification has been handed out. */
  readonly closed: Promise<string>;
  readonly #link: Link;
  readonly #channel: Channel;
  readonly #emitter = new EventEmitter().setMaxListeners(0);
  #lost: RoundhouseError | undefined;
  #isClosing = false;

  constructor(link: Link) {
    this.#link = link;
    this.#channel = new Channel(link.input, link.output, {trusted: true});
    // Called directly, a listener that throws would be silenced by the connection.
    this.#channel.rpc.onNotification((method, params) =>
      queueMicrotask(() => this.#emitter.emit(`:${method}`, params)),
    );
    this.closed = this.#channel.ended().then(async () => {
      const reason = (await link.gone) ?? 'The connection to the daemon was closed.';
      this.#lost = new RoundhouseError('disconnected', reason, 'after_backoff');
      this.#channel.rpc.dispose();
      this.#emitter.emit('closed');
      return reason;
    });
  }

  /** Sends one request. Rejects with a RoundhouseError, or with the signal's reason. */
  async call<M extends MethodName>(method: M, ...[params, options]: CallArguments<M>): Promise<Result<M>> {
    const signal = options?.signal;
    signal?.throwIfAborted();
    // The daemon cannot read the id of a message past its limit, so that refusal would never find this call.
    if (Buffer.byteLength(JSON.stringify(params ?? {})) > maxParamsBytes) {
      throw new RoundhouseError('frame_size', `${method} is over the limit of ${limits.max_message_bytes} bytes.`);
    }
    try {
      return await (signal
        ? this.#cancellable(method, params, signal)
        : this.#channel.rpc.sendRequest(method, params ?? {}));
    } catch (error) {
      throw fromReply(error) ?? this.#lost ?? error;
    }
  }

  /** Calls the listener for each notification of this name. Returns the way to stop. */
  on<N extends NotificationName>(name: N, listener: (params: NotificationParams<N>) => void): () => void {
    this.#emitter.on(`:${name}`, listener);
    return () => void this.#emitter.off(`:${name}`, listener);
  }

  /**
   * The notifications of one name from this call on, kept until they are read. It ends after `close`, and throws
   * `disconnected` if the daemon goes first.
   */
  notifications<N extends NotificationName>(
    name: N,
    options?: CallOptions,
  ): AsyncGenerator<NotificationParams<N>, void> {
    return this.#feed(name, () => true, options?.signal);
  }

  events({sessionId, signal}: FeedOptions = {}): AsyncGenerator<AgentEvent, void> {
    return this.#feed('agent/event', event => !sessionId || event.sessionId === sessionId, signal);
  }

  records({sessionId, signal}: FeedOptions = {}): AsyncGenerator<AgentRecord, void> {
    return this.#feed('agent/record', record => !sessionId || record.sessionId === sessionId, signal);
  }

  /** Prompts a session and yields that run's events, `run_finished` last. The signal aborts the run, not the loop. */
  async *run(
    params: Omit<Params<'agent/prompt'>, 'commandId'>,
    {signal}: CallOptions = {},
  ): AsyncGenerator<AgentEvent, void> {
    signal?.throwIfAborted();
    const {sessionId} = params;
    const finished = new AbortController();
    const events = this.events({sessionId, signal: finished.signal});
    try {
      const {runId} = await this.call('agent/prompt', params);
      // The run may have ended by itself meanwhile; either way `run_finished` says how.
      const abort = (): void => void this.call('agent/abort', {sessionId, runId}).catch(() => {});
      if (signal?.aborted) abort();
      signal?.addEventListener('abort', abort, {signal: finished.signal});
      for await (const event of events) {
        if (event.runId !== runId) continue;
        yield event;
        if (event.type === 'run_finished') return;
      }
    } finally {
      finished.abort();
    }
  }

  /** Ends the input. A daemon of this client's own first finishes its runs, denying their approvals. */
  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#channel.outbox.backlog(0);
    this.#link.output.end();
    await this.closed;
  }

  /** Like `close`, but a daemon of this client's own aborts its runs. A shared daemon keeps them. */
  async stop(): Promise<void> {
    this.#link.terminate?.();
    await this.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #cancellable<T>(method: string, params: unknown, signal: AbortSignal): Promise<T> {
    const source = new CancellationTokenSource();
    const reply = this.#channel.rpc.sendRequest<T>(method, params ?? {}, source.token);
    return new Promise((resolve, reject) => {
      const cancel = (): void => {
        source.cancel();
        reject(signal.reason);
      };
      signal.addEventListener('abort', cancel, {once: true});
      reply.then(resolve, reject).finally(() => signal.removeEventListener('abort', cancel));
    });
  }

  /** Listens at once: a generator would only start to at its first `next`, and miss what came before. */
  #feed<N extends NotificationName>(
    name: N,
    wanted: (params: NotificationParams<N>) => boolean,
    signal?: AbortSignal,
  ): AsyncGenerator<NotificationParams<N>, void> {
    return this.#read(this.#lost ? [] : on(this.#emitter, `:${name}`, {signal, close: ['closed']}), wanted);
  }

  async *#read<T>(source: AsyncIterable<T[]> | never[], wanted: (params: T) => boolean): AsyncGenerator<T, void> {
    for await (const heard of source) yield* heard.filter(wanted);
    if (!this.#isClosing) throw this.#lost;
  }
}
