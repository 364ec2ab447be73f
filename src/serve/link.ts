import {PassThrough} from 'node:stream';
import type {Streams} from '../rpc/connection.js';
import {loadConfig} from './config.js';
import {Daemon, type Origin, thisProcess} from './daemon.js';
import {type Places, storeFolder} from './places.js';

/** A client's end of a daemon. Neither way of leaving affects a shared daemon. */
export interface Link extends Streams {
  /** Ends the input, and resolves once the daemon has finished its work. */
  close(): Promise<void>;
  /** As SIGTERM. */
  stop(): Promise<void>;
}

async function inProcess(folder: string, origin: Origin): Promise<Link> {
  const daemon = await Daemon.open({folder});
  const requests = new PassThrough();
  const replies = new PassThrough();
  const served = daemon.serveAlone({input: requests, output: replies}, origin).then(() => void replies.end());
  return {
    input: replies,
    output: requests,
    close() {
      requests.end();
      return served;
    },
    stop: () => daemon.stop().then(() => served),
  };
}

async function toShared(folder: string, origin: Origin): Promise<Link> {
  const {attach} = await import('./shared/attach.js');
  const {socket} = await attach({folder}, origin);
  // It was paused after the greeting, so a new `data` listener alone would not start it.
  const input = socket.pipe(new PassThrough());
  const closed = new Promise<void>(resolve => socket.once('close', resolve)).then(() => void input.end());
  const close = (): Promise<void> => {
    socket.end();
    return closed;
  };
  return {input, output: socket, close, stop: close};
}

/** Gives a command a daemon: one in this very process, which saves starting a second, or the shared one. */
export function connect(options: Places & {shared?: boolean}): Promise<Link> {
  return (options.shared ? toShared : inProcess)(storeFolder(options), thisProcess(loadConfig(options)));
}
