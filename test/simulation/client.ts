// A JSON-RPC client, which checks each reply against the disk at the moment that the daemon writes it.
import {PassThrough, Writable} from 'node:stream';
import {checkReply} from './invariants.js';
import type {Process} from './scheduler.js';
import type {World} from './world.js';

export interface Request {
  method: string;
  params: any;
  /** The text of the message that it carries for an engine. */
  token?: string;
  /** The first result that any client got for it. */
  result?: any;
  /** How many times it was sent and not refused, answered or not. */
  unrefused?: number;
}

export class Client {
  readonly streams = {
    input: new PassThrough(),
    output: new Writable({
      write: (chunk, _, done) => {
        for (const line of String(chunk).split('\n')) if (line) this.#receive(JSON.parse(line));
        done();
      },
    }),
  };
  /** Each `agent/event`, in order. */
  readonly events: any[] = [];
  readonly records: any[] = [];
  readonly #pending = new Map<number, (reply: any) => void>();
  readonly #inTransit: string[] = [];

  constructor(
    private readonly world: World,
    private readonly daemon: Process,
  ) {}

  get isAnswered(): boolean {
    return this.#pending.size === 0;
  }

  /** Resolves with the result, or with undefined after a refusal. */
  send(request: Request): Promise<any> {
    const {world} = this;
    const {method, params} = request;
    const id = world.serial();
    const line = JSON.stringify({jsonrpc: '2.0', id, method, params});
    request.unrefused = (request.unrefused ?? 0) + 1;
    world.trace(`to ${this.daemon.name} ${line}`);
    this.#inTransit.push(`${line}\n`);
    const arrive = () => void this.streams.input.write(this.#inTransit.shift());
    world.scheduler.after(world.scheduler.latency(), arrive, this.daemon);
    return new Promise(resolve => {
      this.#pending.set(id, reply => {
        world.trace(`replies ${JSON.stringify(reply).slice(16, 300)}`);
        checkReply(world, request, reply);
        resolve(reply.result);
      });
    });
  }

  #receive(message: any): void {
    if (message.method === 'agent/event') this.events.push(message.params);
    if (message.method === 'agent/record') this.records.push(message.params);
    if (message.method) return;
    this.world.demand(this.#pending.has(message.id), 'a request is answered once', message);
    this.#pending.get(message.id)?.(message);
    this.#pending.delete(message.id);
  }
}
