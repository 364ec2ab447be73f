import {existsSync} from 'node:fs';
import type {Origin} from '../daemon.js';
import {attach, type SharedStore} from './attach.js';

/** Joins stdio to the shared daemon, byte for byte, until either side hangs up. Resolves with the exit code. */
export async function relay(store: SharedStore, origin: Origin): Promise<number> {
  const {socket, path} = await attach(store, origin);
  const {stdin, stdout} = process;
  stdin.pipe(socket).pipe(stdout, {end: false});
  const isReaderGone = await new Promise<boolean>(resolve => {
    stdout.on('error', () => resolve(true));
    socket.on('close', () => stdout.write('', () => resolve(false)));
  });
  // A daemon that stops in good order removes its socket first.
  if (isReaderGone || stdin.readableEnded || !existsSync(path)) return 0;
  throw new Error('The shared daemon died. Connect again to start another.');
}
