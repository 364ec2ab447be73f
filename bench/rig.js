// Scratch folders, and one light client for every server, so that no side pays more for its client than another.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';

export const here = (...parts) => join(import.meta.dirname, ...parts);
export const bin = here('../bin/roundhouse.js');
export const enginePath = here('../test/support/fake-engine.js');
export const script = (...steps) => `fake:${JSON.stringify(steps)}`;

const root = mkdtempSync(join(tmpdir(), 'roundhouse-bench-'));
process.once('exit', () => rmSync(root, {recursive: true, force: true}));

/** A home, a store and a workspace that is no git repository. */
export function place() {
  const home = mkdtempSync(join(root, 'p'));
  const [cwd, store, config] = ['work', 'store', 'config.json'].map(name => join(home, name));
  const flags = JSON.stringify({history: join(home, 'history'), compact: 'instructed'});
  const fake = {protocol: 'acp', command: process.execPath, args: [enginePath]};
  const engines = {fake, resuming: {...fake, args: [enginePath, `--flags=${flags}`]}};
  mkdirSync(cwd);
  mkdirSync(join(home, 'history'));
  writeFileSync(config, JSON.stringify({defaultProfile: 'fake', maxEngines: 128, engines}));
  return {
    home,
    cwd,
    store,
    env: {PATH: process.env.PATH, HOME: home, ROUNDHOUSE_STORE: store, ROUNDHOUSE_CONFIG: config},
  };
}

export class Server {
  onNotification = () => {};
  #pending = new Map();
  #nextId = 0;
  #unread = Buffer.alloc(0);
  #unsent = '';

  constructor(args, {cwd, env} = place(), framing = 'headers') {
    this.framing = framing;
    this.child = spawn(process.execPath, args, {cwd, env, stdio: ['pipe', 'pipe', 'inherit']});
    this.exited = once(this.child, 'exit');
    this.child.stdout.on('data', chunk => this.#read(chunk));
  }

  call(method, params = {}) {
    const id = ++this.#nextId;
    const text = JSON.stringify({jsonrpc: '2.0', id, method, params});
    if (!this.#unsent) process.nextTick(() => this.#flush());
    this.#unsent +=
      this.framing === 'lines' ? `${text}\n` : `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`;
    return new Promise((resolve, reject) => this.#pending.set(id, {resolve, reject}));
  }

  /** Resident memory in MiB. */
  get memory() {
    return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${this.child.pid}/status`, 'utf8'))[1]) / 1024;
  }

  end() {
    this.child.stdin.end();
    return this.exited;
  }

  #flush() {
    this.child.stdin.write(this.#unsent);
    this.#unsent = '';
  }

  /** Where the next message's text starts and ends, once its end is known. */
  #bounds(bytes, at) {
    const cut = bytes.indexOf(this.framing === 'lines' ? '\n' : '\r\n\r\n', at);
    if (cut < 0) return undefined;
    if (this.framing === 'lines') return [at, cut + 1];
    return [cut + 4, cut + 4 + Number(bytes.toString('latin1', at + 'Content-Length: '.length, cut))];
  }

  #read(chunk) {
    const bytes = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
    let at = 0;
    for (let next = this.#bounds(bytes, at); next && next[1] <= bytes.length; next = this.#bounds(bytes, at)) {
      const {id, method, params, result, error} = JSON.parse(bytes.toString('utf8', ...next));
      at = next[1];
      if (method) this.onNotification(method, params);
      else if (error) this.#pending.get(id).reject(new Error(error.message));
      else this.#pending.get(id).resolve(result);
      this.#pending.delete(id);
    }
    this.#unread = bytes.subarray(at);
  }
}

export const roundhouse = (where = place(), ...flags) => new Server([bin, 'serve', ...flags], where);
export const echo = () => new Server([here('peers/echo.cjs')]);

export function peerStore(kind) {
  const where = place();
  return new Server([here('peers/stores.js'), kind, join(where.home, 'peer.db')], where);
}

/** Runs a program to its exit, and throws unless that is 0. Its output is read and dropped. */
export async function exec(command, args, {cwd, env}) {
  const child = spawn(command, args, {cwd, env, stdio: ['ignore', 'pipe', 'pipe']});
  let complaint = '';
  child.stdout.resume();
  child.stderr.on('data', chunk => {
    complaint = String(chunk);
  });
  const [code] = await once(child, 'exit');
  if (code !== 0) throw new Error(`${args.join(' ').slice(0, 200)} exited with ${code}: ${complaint}`);
}

export const cli = (where, ...args) => exec(process.execPath, [bin, ...args], where);

/** Resolves when the run that this prompt starts has finished. */
export function turn(server, sessionId, text) {
  return new Promise((resolve, reject) => {
    server.onNotification = (_method, {type, payload}) => {
      if (type !== 'run_finished') return;
      if (payload.status === 'completed') resolve();
      else reject(new Error(payload.error.message));
    };
    server.call('agent/prompt', {sessionId, text}).catch(reject);
  });
}

/** Starts a server, and ends it after one reply. */
export async function firstReply(start) {
  const startedAt = performance.now();
  const server = start();
  await server.call('kernel/watermark');
  const first = {time: performance.now() - startedAt, memory: server.memory};
  await server.end();
  return first;
}
