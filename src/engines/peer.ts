import {messageOf} from '../contract/errors.js';
import type {Channel} from './channel.js';
import {EngineFailure} from './engine.js';
import {type Report, sortFailure} from './failures.js';
import {type Fields, fields, text, toolInput} from './read.js';

const methodNotFound = -32601;
const internalError = -32603;

export interface PeerHandlers {
  notification(method: string, params: Fields): void;
  /** The result of an engine's request, or undefined for a method that is not offered. */
  request(method: string, params: Fields): Promise<object> | object | undefined;
}

/** An engine's error reply, sorted into a run error code. */
export class RpcFailure extends EngineFailure {
  readonly rpcCode: unknown;
  readonly data: Fields;

  constructor(error: unknown) {
    const {code, message, more} = sortFailure(reportOf(error));
    super(code, message, more);
    this.rpcCode = fields(error).code;
    this.data = fields(fields(error).data);
  }
}

/** The cause is often only in `data`, under a message such as "Internal error". Some give an HTTP status as `code`. */
function reportOf(error: unknown): Report {
  const {code, message = error, data} = fields(error);
  const {details, message: inner, status: given} = toolInput(data);
  const summary = text(message) ?? 'The engine answered with an error.';
  const detail = text(data) ?? text(details) ?? text(inner) ?? '';
  const status = [code, given].find(
    (value): value is number => typeof value === 'number' && value >= 400 && value < 600,
  );
  return {message: summary.includes(detail) ? summary : `${summary}: ${detail}`, status};
}

/**
 * JSON-RPC over a channel. vscode-jsonrpc is not used here because it dispatches one message per turn of the event
 * loop, which a stream of deltas cannot afford.
 */
export class Peer {
  constructor(
    private readonly channel: Channel,
    private readonly handlers: PeerHandlers,
  ) {
    channel.receive = message => this.#receive(message);
  }

  /** Rejects with RpcFailure for an error reply, and with a plain EngineFailure when the process goes. */
  async request(method: string, params: object): Promise<Fields> {
    const {result, error} = await this.channel.request(id => ({jsonrpc: '2.0', id, method, params}));
    if (error !== undefined && error !== null) throw new RpcFailure(error);
    return fields(result);
  }

  notify(method: string, params?: object): void {
    this.channel.send({jsonrpc: '2.0', method, params});
  }

  #receive(message: Fields): void {
    const {id, method, params} = message;
    if (typeof method !== 'string') {
      if (!this.channel.settle(id, message)) this.channel.diagnose(JSON.stringify(toolInput(message)));
    } else if (typeof id === 'string' || typeof id === 'number') void this.#answer(id, method, fields(params));
    else this.handlers.notification(method, fields(params));
  }

  async #answer(id: string | number, method: string, params: Fields): Promise<void> {
    const reply = (outcome: object): void => this.channel.send({jsonrpc: '2.0', id, ...outcome});
    try {
      const result = await this.handlers.request(method, params);
      reply(result ? {result} : {error: {code: methodNotFound, message: `Roundhouse does not offer ${method}.`}});
    } catch (error) {
      reply({error: {code: internalError, message: messageOf(error)}});
    }
  }
}
