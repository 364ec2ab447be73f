import {spawn} from 'node:child_process';
import {closeSync, openSync} from 'node:fs';
import {createRequire} from 'node:module';
import {connect, type Socket} from 'node:net';
import {join} from 'node:path';
import {text} from 'node:stream/consumers';
import {setTimeout as delay} from 'node:timers/promises';
import {protocolVersion, version} from '../../contract/daemon.js';
import {decode} from '../../contract/schema.js';
import type {Origin} from '../daemon.js';
import {log} from '../log.js';
import {socketPath} from './address.js';
import {greet, readGreeting, Welcome} from './greeting.js';

export interface SharedStore {
  folder: string;
  sealed?: boolean;
}

export interface Attachment {
  socket: Socket;
  path: string;
}

const patienceMs = 30_000;
const logOf = (folder: string): string => join(folder, 'shared.log');

/** Undefined if no daemon is there, or it is stopping. */
async function knock(path: string, origin: Origin): Promise<Socket | undefined> {
  // Errors end in `close`, which is what everyone watches.
  const socket = connect(path).on('error', () => {});
  socket.setTimeout(patienceMs, () => socket.destroy());
  greet(socket, {version, protocol: protocolVersion, ...origin});
  const greeting = await readGreeting(socket);
  socket.setTimeout(0);
  if (greeting === undefined) return void socket.destroy();
  const welcome = decode(Welcome, greeting);
  const daemon = `The shared daemon (version ${welcome.version}, pid ${welcome.pid})`;
  if (welcome.refusal) {
    socket.destroy();
    throw new Error(`${daemon} turned away this client (version ${version}): ${welcome.refusal}`);
  }
  if (welcome.version !== version) log(`${daemon} is in use, so it serves this client of version ${version} too.`);
  return socket;
}

/** Resolves once the new daemon is listening, or has found that another holds the lock. */
async function startDaemon({folder, sealed}: SharedStore): Promise<void> {
  const bin = join(createRequire(import.meta.url).resolve('roundhouse/package.json'), '../bin/roundhouse.js');
  const logFile = openSync(logOf(folder), 'a', 0o600);
  const child = spawn(process.execPath, [bin, 'background', '--store', folder, ...(sealed ? ['--sealed'] : [])], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', 'pipe', logFile],
  });
  closeSync(logFile);
  child.unref();
  const failure = await new Promise<string>((resolve, reject) => {
    child.on('error', reject);
    if (child.stdout) resolve(text(child.stdout));
  });
  if (failure) throw new Error(failure);
}

/** Connects to the store's shared daemon, starting it if need be. */
export async function attach(store: SharedStore, origin: Origin): Promise<Attachment> {
  const path = socketPath(store.folder);
  const deadline = performance.now() + patienceMs;
  for (let pause = 0; performance.now() < deadline; pause = Math.min(pause + 100, 1000)) {
    const running = await knock(path, origin);
    if (!running) await startDaemon(store);
    const socket = running ?? (await knock(path, origin));
    if (socket) return {socket, path};
    await delay(pause);
  }
  throw new Error(`The shared daemon did not answer at ${path}. Its log is ${logOf(store.folder)}.`);
}
