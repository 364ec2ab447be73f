import {type ChildProcessWithoutNullStreams, spawn} from 'node:child_process';
import {EventEmitter, once} from 'node:events';
import {mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {fileURLToPath} from 'node:url';
import type {ExecutionContext} from 'ava';

export const bin = fileURLToPath(new URL('../../bin/roundhouse.js', import.meta.url));

export interface Options {
  /** Written to the sandbox's config file: an object as JSON, a string as it is. */
  config?: object | string;
  env?: Record<string, string | undefined>;
  /** Flags of `serve`. */
  flags?: string[];
  /** Flags of Node, for example a heap limit. */
  nodeFlags?: string[];
  cwd?: string;
  /** Another daemon's store, to share it. */
  store?: string;
}

export interface Exit {
  code: number | null;
  signal: string | null;
}

const cleanups = new WeakMap<ExecutionContext, (() => Promise<unknown>)[]>();

/** A scratch home, store, config and workspace. With `env`, the binary can find nothing of the user's. */
export function sandbox(t: ExecutionContext, options: Options = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'rh-')));
  const cwd = options.cwd ?? join(root, 'work');
  const store = options.store ?? join(root, 'store');
  const config = join(root, 'config.json');
  mkdirSync(cwd, {recursive: true});
  writeFileSync(config, typeof options.config === 'string' ? options.config : JSON.stringify(options.config ?? {}));
  if (!cleanups.has(t)) cleanups.set(t, []);
  t.teardown(async () => {
    await Promise.all(cleanups.get(t)!.map(cleanup => cleanup()));
    rmSync(root, {recursive: true, force: true, maxRetries: 5});
  });
  const env = {PATH: process.env.PATH, HOME: root, ROUNDHOUSE_STORE: store, ROUNDHOUSE_CONFIG: config, ...options.env};
  return {root, cwd, store, config, env};
}

export type Sandbox = ReturnType<typeof sandbox>;

/** A refused `call`. `code` is the string code, and `error` the whole JSON-RPC error. */
export class Refused extends Error {
  readonly code: string;

  constructor(readonly error: any) {
    super(`${error.data?.code}: ${error.message}`);
    this.code = error.data?.code;
  }
}

/** The real binary, serving. Params and results are untyped, so that a test can send what a client should not. */
export class Daemon {
  readonly child: ChildProcessWithoutNullStreams;
  readonly exited: Promise<Exit>;
  /** Everything read from stdout, in order. */
  readonly messages: any[] = [];
  readonly notifications: {method: string; params: any}[] = [];
  stderr = '';
  readonly #pending = new Map<unknown, {resolve(reply: any): void; reject(error: Error): void}>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #gone?: Error;
  #nextId = 1;

  constructor(
    private readonly t: ExecutionContext,
    readonly box: Sandbox,
    private readonly options: Options = {},
  ) {
    const args = [...(options.nodeFlags ?? []), bin, 'serve', ...(options.flags ?? [])];
    this.child = spawn(process.execPath, args, {cwd: box.cwd, env: {...box.env, ...options.env}});
    // A write to a daemon that has exited is reported through the call that made it.
    this.child.stdin.on('error', () => {});
    this.child.stderr.setEncoding('utf8').on('data', text => {
      this.stderr += text;
    });
    createInterface(this.child.stdout).on('line', line => this.#receive(JSON.parse(line)));
    this.exited = once(this.child, 'close').then(([code, signal]) => {
      this.#gone = new Error(`The daemon exited (${signal ?? code}). ${this.stderr}`);
      for (const {reject} of this.#pending.values()) reject(this.#gone);
      this.#changes.emit('change');
      return {code, signal};
    });
    cleanups.get(t)?.push(() => this.kill());
  }

  get store(): string {
    return this.box.store;
  }

  get cwd(): string {
    return this.box.cwd;
  }

  get pid(): number {
    return this.child.pid!;
  }

  /** The whole reply, be it a result or an error. */
  request(method: string, params?: unknown, id: number | string = this.#nextId++): Promise<any> {
    if (this.#gone) return Promise.reject(this.#gone);
    this.send({jsonrpc: '2.0', id, method, params});
    return new Promise((resolve, reject) => this.#pending.set(id, {resolve, reject}));
  }

  /** The result. Rejects with `Refused` on an error. */
  async call(method: string, params?: unknown): Promise<any> {
    const {result, error} = await this.request(method, params);
    if (error) throw new Refused(error);
    return result;
  }

  /** The error's `data`, with its `message` and `number`. Rejects if the request succeeds. */
  async refusal(method: string, params?: unknown) {
    const {result, error} = await this.request(method, params);
    if (!error) throw new Error(`${method} was not refused: ${JSON.stringify(result)}`);
    return {...error.data, message: error.message, number: error.code};
  }

  send(message: unknown): void {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** The params of every notification of this method so far. */
  received(method: string): any[] {
    return this.notifications.filter(each => each.method === method).map(each => each.params);
  }

  /** The params of the first notification that matches, past or future, from index `from` of `notifications`. */
  async notified(method: string, matches: (params: any) => unknown = () => true, from = 0): Promise<any> {
    return (await this.#first(this.notifications, each => each.method === method && matches(each.params), from)).params;
  }

  /** The first message of any kind that matches, past or future. */
  message(matches: (message: any) => unknown): Promise<any> {
    return this.#first(this.messages, matches, 0);
  }

  /** Closes stdin and waits for the exit. */
  end(): Promise<Exit> {
    this.child.stdin.end();
    return this.exited;
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<Exit> {
    this.child.kill(signal);
    this.child.stdout.resume();
    return this.exited;
  }

  /** One more daemon on the same store, config and workspace. */
  another(options: Pick<Options, 'env' | 'flags' | 'nodeFlags'> = {}): Daemon {
    return new Daemon(this.t, this.box, {...this.options, ...options});
  }

  /** Ends this daemon, by EOF unless a signal is given, and starts another on its store. */
  async restart(signal?: NodeJS.Signals): Promise<Daemon> {
    await (signal ? this.kill(signal) : this.end());
    return this.another();
  }

  async #first(list: any[], matches: (item: any) => unknown, from: number): Promise<any> {
    for (let index = from; ; index++) {
      while (index >= list.length) {
        if (this.#gone) throw this.#gone;
        await once(this.#changes, 'change');
      }
      if (matches(list[index])) return list[index];
    }
  }

  #receive(message: any): void {
    this.messages.push(message);
    if (message.method) this.notifications.push({method: message.method, params: message.params});
    this.#pending.get(message.id)?.resolve(message);
    this.#pending.delete(message.id);
    this.#changes.emit('change');
  }
}

/** Starts a daemon in a new sandbox. It is killed, and the sandbox removed, when the test ends. */
export const startDaemon = (t: ExecutionContext, options: Options = {}): Daemon =>
  new Daemon(t, sandbox(t, options), options);
