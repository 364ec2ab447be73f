// The background daemon. Its starter reads stdout to the end: nothing means "try the socket", and text is a failure.
import {closeSync, openSync, writeSync} from 'node:fs';
import {devNull} from 'node:os';
import {join} from 'node:path';
import {messageOf} from '../../contract/errors.js';
import {tryLock} from '../../store/locks.js';
import {Daemon} from '../daemon.js';
import {askedToStop} from '../signals.js';
import {socketPath} from './address.js';
import {SharedServer} from './server.js';

const [folder = '', flag] = process.argv.slice(2);
const idleMs = Number(process.env.ROUNDHOUSE_SHARED_IDLE_MS) || 30_000;

async function start(): Promise<SharedServer | undefined> {
  if (!(await tryLock(join(folder, 'shared.lock')))) return undefined;
  const stop = askedToStop();
  const daemon = await Daemon.open({folder, sealed: flag === '--sealed', shared: true});
  void stop.then(() => daemon.stop());
  const server = new SharedServer(daemon, socketPath(folder));
  await server.listen();
  return server;
}

const server = await start().catch(error => void writeSync(1, messageOf(error)));
closeSync(1);
// Takes the descriptor, which would otherwise go to the next file opened.
openSync(devNull, 'w');
await server?.run(idleMs);
process.exit();
