import {once} from 'node:events';
import type {Readable, Writable} from 'node:stream';
import {setTimeout as sleep} from 'node:timers/promises';
import {type Client, connect, RoundhouseError} from '../client/index.js';
import {messageOf} from '../contract/errors.js';
import {exitCodeOfError, exitCodes} from './exit.js';
import {note, printJson} from './output.js';
import {plain} from './text.js';

interface Places {
  store?: string;
  config?: string;
}

interface Link {
  input: Readable;
  output: Writable;
  close(): Promise<void>;
  stop(): Promise<void>;
}

/** The way to a daemon: one in this process, or the store's shared one. */
export interface Wiring {
  connect(options: Places & {shared?: boolean}): Promise<Link>;
}

/** What a command is given. */
export interface Invocation {
  readonly json: boolean;
  /** Aborted by Ctrl-C, SIGTERM or SIGHUP. */
  readonly interrupted: AbortSignal;
  open(options?: {shared?: boolean}): Promise<Client>;
}

/** How long an interrupted command has to cancel its work and report, before its daemon is stopped under it. */
const windUpMs = 3000;

/** Runs one command to its exit code: reports what it throws, and closes the daemon that it opened. */
export async function invoke(
  wiring: Wiring,
  {store, config, json = false}: Places & {json?: boolean},
  act: (invocation: Invocation) => Promise<number>,
): Promise<number> {
  const interrupted = watchSignals();
  let link: Link | undefined;
  async function open({shared}: {shared?: boolean} = {}): Promise<Client> {
    link = await wiring.connect({store, config, shared});
    return connect(link.input, link.output);
  }
  const stopped = once(interrupted, 'abort');
  const overdue = stopped.then(() => sleep(windUpMs, exitCodes.interrupted, {ref: false}));

  const acted = act({json, interrupted, open}).catch(error =>
    interrupted.aborted ? exitCodes.interrupted : report(error, json),
  );
  // A daemon in this process holds no handle while it waits on another's run, and Node would exit with 0.
  const keepAlive = setInterval(() => {}, 60_000);
  const code = await Promise.race([acted, overdue]).finally(() => clearInterval(keepAlive));
  // Closing finishes the runs that this daemon owns, which can take long enough to be interrupted too.
  if (!interrupted.aborted) await Promise.race([link?.close(), stopped]);
  if (!interrupted.aborted) return code;
  await link?.stop();
  return exitCodes.interrupted;
}

function watchSignals(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      // Leaving at once is safe: the reaper ends the engines, and the next daemon settles the record.
      if (controller.signal.aborted && signal === 'SIGINT') process.exit(exitCodes.interrupted);
      controller.abort();
    });
  }
  return controller.signal;
}

async function report(error: unknown, json: boolean): Promise<number> {
  const message = messageOf(error);
  note(`roundhouse: ${plain(message)}`);
  if (json) {
    const {code, retry, detail} = error instanceof RoundhouseError ? error : new RoundhouseError('internal', message);
    await printJson({error: {code, message, retry, detail}});
  }
  return exitCodeOfError(error);
}
