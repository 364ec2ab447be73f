import {type Duplex, PassThrough, type Readable, Writable} from 'node:stream';
import {finished} from 'node:stream/promises';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {execa} from 'execa';
import {Family} from './family.js';
import {type Environment, held, type Launch} from './held.js';
import {readProcessTable} from './table.js';
import {sample, unwatch, watch} from './watch.js';

export type {Environment, Launch};

export interface Exit {
  exitCode?: number;
  signal?: NodeJS.Signals;
  /** Why the process never started. Its `code` is ENOENT when the program or the folder is missing. */
  error?: NodeJS.ErrnoException;
}

/** A process and all that it starts. None of them outlives it, or us. */
export interface ProcessTree {
  /** Never emits an unhandled error: a write to a closed pipe is dropped. */
  readonly stdin: Writable;
  /** Read both outputs, or the process blocks on a full pipe. Both end once it has exited. */
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves once the process has exited and its last output has been handed on. Never rejects. */
  readonly exited: Promise<Exit>;
  /** Notes the descendants now. It also happens once a second. */
  sample(): void;
  /** Closes stdin; after `graceMs` sends SIGTERM, and a second later SIGKILL. Resolves when the whole tree is gone. */
  stop(graceMs?: number): Promise<void>;
}

const defaultGraceMs = 500;
const lastOutputMs = 100;

export function spawnTree(launch: Launch): ProcessTree {
  try {
    return start(launch);
  } catch (error) {
    return neverStarted(Promise.resolve(error));
  }
}

function start(launch: Launch): ProcessTree {
  const {args, env} = held(launch);
  const child = execa('/bin/sh', args, {
    cwd: launch.cwd,
    env,
    extendEnv: false,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    buffer: false,
    reject: false,
    detached: true,
  });
  if (child.pid === undefined) return neverStarted(child.then(result => result.cause ?? result));
  const family = release(child.pid, (child.stdio[3] as Duplex).on('error', ignore));

  let ending: Promise<void> | undefined;
  const end = () => (ending ??= family.end().then(() => unwatch(family), ignore));
  const [stdout, stderr] = [relay(child.stdout), relay(child.stderr)];
  // execa's own promise waits for the pipes, which a grandchild can hold open for ever.
  const exit = new Promise<Exit>(resolve => {
    child.once('exit', (exitCode, signal) => resolve(signal ? {signal} : {exitCode: exitCode ?? undefined}));
  });
  const exited = exit.then(async result => {
    void end();
    await Promise.all([stdout.finish(), stderr.finish()]);
    return result;
  });

  return {
    stdin: child.stdin.on('error', ignore),
    stdout: stdout.output,
    stderr: stderr.output,
    exited,
    sample: () => sample([family]),
    async stop(graceMs = defaultGraceMs) {
      if (!ending) sample([family]);
      child.stdin.end();
      await within(graceMs, exit);
      await end();
      await within(2 * lastOutputMs, exited);
    },
  };
}

/** Lets a held process start, once the reaper knows of it. */
function release(pid: number, latch: Writable): Family {
  try {
    const table = readProcessTable();
    const leader = table.get(pid);
    const family = new Family(leader ? [leader] : [], table.pids);
    void watch(family).then(() => latch.end('\n'));
    return family;
  } catch (error) {
    latch.destroy();
    throw error;
  }
}

/** Passes a pipe on as a stream that we can end, even while a process that escaped holds the pipe open. */
function relay(pipe: Readable): {output: Readable; finish(): Promise<void>} {
  const output = new PassThrough();
  pipe.pipe(output, {end: false});
  return {
    output,
    async finish() {
      // What is left fits in the pipe, so take it without waiting for a slow reader.
      pipe.unpipe(output);
      pipe.on('data', chunk => output.write(chunk)).resume();
      await within(lastOutputMs, finished(pipe, {writable: false}).catch(ignore));
      // On a busy loop the timer can fire before the pipe has been polled.
      await nextTurn();
      pipe.removeAllListeners('data').destroy();
      output.end();
      await nextTurn();
    },
  };
}

function neverStarted(cause: Promise<unknown>): ProcessTree {
  const exited = cause.then(error => ({error: error instanceof Error ? error : new Error(String(error))}));
  return {
    stdin: new Writable({write: (_chunk, _encoding, done) => done()}).on('error', ignore),
    stdout: new PassThrough().end(),
    stderr: new PassThrough().end(),
    exited,
    sample: ignore,
    stop: () => exited.then(ignore),
  };
}

function within(limitMs: number, work: Promise<unknown>): Promise<unknown> {
  return new Promise(resolve => {
    const timer = setTimeout(resolve, limitMs);
    void work.then(resolve).finally(() => clearTimeout(timer));
  });
}

function ignore(): void {}
