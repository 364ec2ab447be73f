import {finished} from 'node:stream/promises';
import {setTimeout as sleep} from 'node:timers/promises';
import {stripVTControlCharacters} from 'node:util';
import {messageOf} from '../contract/errors.js';
import {type Exit, type ProcessTree, spawnTree} from '../process/spawn.js';
import {FrameSplitter, toFrame} from '../wire/frames.js';
import {Clipper} from './clip.js';
import {EngineFailure, type Environment, type Launch} from './engine.js';
import {type Fields, parseObject} from './read.js';

const frameLimitMiB = 64;
const answerDeadlineMs = 60_000;
const lingerMs = 500;
/** It must fit a run's error message, which is otherwise cut at the end that matters most. */
const stderrTailBytes = 3600;
const maxDiagnostics = 5;
const diagnosticLength = 500;

interface Waiter {
  resolve(reply: Fields): void;
  reject(failure: EngineFailure): void;
}

/** How an adapter starts its engine: every argument, and what it adds to the launch's environment. */
export interface Invocation {
  args: string[];
  env?: Environment;
}

/** An engine's process, as JSON objects in both directions. Whatever waits on it is rejected once it is gone. */
export class Channel {
  /** Gets each message in order. If it throws, the process is ended and the run fails with that cause. */
  receive: (message: Fields) => void = () => {};
  /** Resolves, once the process and its descendants are gone, to what every waiter was rejected with. */
  readonly exited: Promise<EngineFailure>;
  readonly #tree: ProcessTree;
  readonly #clipper: Clipper;
  readonly #replies = new Map<string, Waiter>();
  readonly #guards = new Set<(failure: EngineFailure) => void>();
  /** Messages that wait for the code awaiting an earlier reply to run. */
  #held: Fields[] | undefined;
  /** The process has exited, and the little that is left of its output is read without waiting. */
  #draining = false;
  #broken = false;
  #sampled = false;
  #lastId = 0;
  #stderr = '';
  #diagnostics = 0;
  /** Why we ended the process, if we did. */
  #cause: string | undefined;
  #failure: EngineFailure | undefined;

  constructor(
    private readonly launch: Launch,
    {args, env}: Invocation,
  ) {
    const servers = launch.settings.mcpServers ?? [];
    const serverValues = servers.flatMap(({env = [], headers = []}) => [...env, ...headers].map(({value}) => value));
    this.#clipper = new Clipper([...Object.values(launch.env), ...serverValues]);
    this.#tree = spawnTree({command: launch.spec.command, args, cwd: launch.cwd, env: {...launch.env, ...env}});
    this.#listen();
    this.exited = this.#watch();
  }

  send(message: object): void {
    if (this.#tree.stdin.writable) this.#tree.stdin.write(toFrame(JSON.stringify(message)));
  }

  /** Sends the message built around a fresh id, and resolves to what `settle` is given for that id. */
  request(build: (id: number) => object): Promise<Fields> {
    if (this.#failure) return Promise.reject(this.#failure);
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#replies.set(String(id), {resolve, reject});
      this.send(build(id));
    });
  }

  /** Answers a `request`; false if none has this id. The code that awaits it runs before the next message is read. */
  settle(id: unknown, reply: Fields): boolean {
    const key = typeof id === 'string' || typeof id === 'number' ? String(id) : '';
    const waiter = this.#replies.get(key);
    if (!waiter) return false;
    this.#replies.delete(key);
    waiter.resolve(reply);
    this.#hold();
    return true;
  }

  /** The same promise, but rejected if the process goes first. */
  guard<T>(work: Promise<T>): Promise<T> {
    // Racing against `exited` would keep every finished turn in memory for as long as the process lives.
    return new Promise((resolve, reject) => {
      if (this.#failure) reject(this.#failure);
      this.#guards.add(reject);
      work.then(resolve, reject).finally(() => this.#guards.delete(reject));
    });
  }

  /** For what an engine should answer at once: if it does not, the process is ended. */
  timely<T>(what: string, work: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.fail(`did not ${what} within ${answerDeadlineMs / 1000} s`), answerDeadlineMs);
    return this.guard(work).finally(() => clearTimeout(timer));
  }

  /** Runs the handshake under a deadline and the launch's signal. If it fails, no process is left. */
  async open<T>(handshake: () => Promise<T>): Promise<T> {
    const {signal, spec} = this.launch;
    const giveUp = (): void => this.fail('was stopped while it started');
    signal.addEventListener('abort', giveUp);
    try {
      signal.throwIfAborted();
      const opened = await this.timely('finish starting', handshake());
      signal.throwIfAborted();
      return opened;
    } catch (error) {
      await this.stop();
      if (signal.aborted) throw new EngineFailure('aborted', `The start of engine ${spec.id} was given up.`);
      throw error instanceof EngineFailure ? error : new EngineFailure('other', messageOf(error));
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  /** Passes on the first few remarks, shortened. */
  diagnose(text: string): void {
    if (++this.#diagnostics > maxDiagnostics) return;
    this.launch.host.diagnose(stripVTControlCharacters(this.#clipper.head(text, diagnosticLength)));
  }

  /** Notes the engine's descendants now. Call it at each tool call: those that arrive together share one look. */
  sample(): void {
    if (this.#sampled) return;
    this.#sampled = true;
    this.#tree.sample();
    queueMicrotask(() => {
      this.#sampled = false;
    });
  }

  /** Ends the process. `cause` completes the sentence "Engine x …". */
  fail(cause: string): void {
    this.#cause ??= cause;
    void this.#tree.stop();
  }

  async stop(): Promise<void> {
    this.fail('was stopped');
    await this.exited;
  }

  #listen(): void {
    const {stdin, stdout, stderr} = this.#tree;
    const splitter = new FrameSplitter(
      frameLimitMiB * 2 ** 20,
      {
        frame: line => this.#read(line),
        fault: () => this.#breakOff(`sent a message over the frame limit of ${frameLimitMiB} MiB`),
        // A reply that was skipped would leave its turn waiting for ever.
        lenient: true,
      },
      'lines',
    );
    stdout.on('data', (chunk: Buffer) => {
      splitter.push(chunk);
      const congestion = this.#draining ? undefined : this.launch.host.congestion();
      if (!congestion) return;
      const resume = (): unknown => stdout.resume();
      stdout.pause();
      congestion.then(resume, resume);
    });
    stdout.on('end', () => {
      splitter.end();
      void this.#failUnlessExiting('closed its output');
    });
    stdin.on('error', () => this.#failUnlessExiting('closed its input'));
    stderr.setEncoding('utf8').on('data', (chunk: string) => {
      this.#stderr = (this.#stderr + chunk).slice(-stderrTailBytes - this.#clipper.margin - 1);
    });
  }

  #read(line: string): void {
    const message = parseObject(line);
    if (message) this.#deliver(message);
    else this.diagnose(line);
  }

  #deliver(message: Fields): void {
    if (this.#held) this.#held.push(message);
    else if (!this.#failure && !this.#broken) {
      try {
        this.receive(message);
      } catch (error) {
        this.#breakOff(`sent a message that could not be handled (${messageOf(error)})`);
      }
    }
  }

  /** After a lost message nothing more is delivered, or the end of the turn would pass it off as a success. */
  #breakOff(cause: string): void {
    this.#broken = true;
    this.fail(cause);
  }

  #hold(): void {
    if (this.#held) return;
    const held: Fields[] = [];
    this.#held = held;
    setImmediate(() => {
      this.#held = undefined;
      for (const message of held) this.#deliver(message);
    });
  }

  /** Pipes also close when a process dies, and then its exit is the better explanation. */
  async #failUnlessExiting(cause: string): Promise<void> {
    const exiting = await Promise.race([this.#tree.exited, sleep(lingerMs, undefined, {ref: false})]);
    if (!exiting) this.fail(cause);
  }

  async #watch(): Promise<EngineFailure> {
    const exit = await this.#tree.exited;
    const cause = this.#cause;
    this.#draining = true;
    await Promise.allSettled([finished(this.#tree.stdout.resume()), this.#tree.stop()]);
    while (this.#held) await new Promise(setImmediate);
    const failure = this.#explain(exit, cause);
    this.#failure = failure;
    for (const {reject} of this.#replies.values()) reject(failure);
    for (const reject of this.#guards) reject(failure);
    return failure;
  }

  #explain({exitCode, signal, error}: Exit, cause: string | undefined): EngineFailure {
    const {id, command} = this.launch.spec;
    if (error) {
      return new EngineFailure('engine_unavailable', `Engine ${id} could not run ${command}: ${error.message}`);
    }
    const what = cause ?? (signal ? `was killed by ${signal}` : `exited with code ${exitCode}`);
    const widest = Buffer.byteLength(this.#stderr) === this.#stderr.length ? 1 : 3;
    const tail = stripVTControlCharacters(this.#clipper.tail(this.#stderr, stderrTailBytes / widest)).trim();
    return new EngineFailure('engine_crashed', `Engine ${id} ${what}.${tail && ` Its stderr ended: ${tail}`}`, {
      exitCode: cause ? undefined : exitCode,
    });
  }
}
