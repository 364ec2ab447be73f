import {closeSync, openSync, writeSync} from 'node:fs';
import {devNull} from 'node:os';
import {join} from 'node:path';
import {messageOf} from '../../contract/errors.js';
import {tryLock} from '../../store/locks.js';
import {dispatchEagerly} from '../../wire/eager.js';
import {Daemon} from '../daemon.js';
import {askedToStop} from '../signals.js';
import {socketPath} from './address.js';
import type {SharedStore} from './attach.js';
import {SharedServer} from './server.js';

const defaultIdleMs = 30_000;

/** Undefined if another daemon holds the lock. It is kept until the exit, so that no successor overlaps this one. */
async function start({folder, sealed}: SharedStore): Promise<SharedServer | undefined> {
  if (!(await tryLock(join(folder, 'shared.lock')))) return undefined;
  dispatchEagerly();
  const stop = askedToStop();
  const daemon = await Daemon.open({folder, sealed, shared: true});
  void stop.then(() => daemon.stop());
  const server = new SharedServer(daemon, socketPath(folder));
  await server.listen();
  return server;
}

/** Is the shared daemon. Its starter reads stdout to the end: nothing means "try the socket", and text is a failure. */
export async function serveInBackground(store: SharedStore): Promise<void> {
  const server = await start(store).catch(error => void writeSync(1, messageOf(error)));
  closeSync(1);
  // Takes the descriptor, which would otherwise go to the next file opened.
  openSync(devNull, 'w');
  await server?.run(Number(process.env.ROUNDHOUSE_SHARED_IDLE_MS) || defaultIdleMs);
}
