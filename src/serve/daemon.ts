import {setTimeout as delay} from 'node:timers/promises';
import type {Config} from '../contract/config.js';
import {messageOf} from '../contract/errors.js';
import type {Ledger} from '../ledger/ledger.js';
import {openLedger} from '../ledger/open.js';
import {Connection, type Streams, stoppingReason} from '../rpc/connection.js';
import type {Caller} from '../supervisor/caller.js';
import {Supervisor} from '../supervisor/supervisor.js';
import {restrainHeap} from './heap.js';
import {log} from './log.js';

/** When each stage of a stop is given up, in ms from its start. */
const deadlines = {runs: 3000, clients: 3600, steps: 3900, store: 4300};

const recoveryMs = 1000;

/** Whether or not it succeeds or ends in time, the next stage must run. */
async function within(ms: number, stage: Promise<unknown>): Promise<void> {
  const timer = new AbortController();
  await Promise.race([stage, delay(ms, undefined, timer)]).catch(error => log(messageOf(error)));
  timer.abort();
}

export type Origin = Pick<Caller, 'cwd' | 'env' | 'config'>;

export const thisProcess = (config: Config): Origin => ({cwd: process.cwd(), env: process.env, config});

export const callerFrom = ({cwd, env, config}: Origin, attended: boolean): Caller => ({
  cwd,
  env,
  config,
  actor: {kind: 'operator'},
  project: 'default',
  attended,
});

/** One ledger, one supervisor, and the connections that use them. */
export class Daemon {
  readonly supervisor: Supervisor;
  readonly connections = new Set<Connection>();
  /** Resolves when a stop begins, whoever asked for it. */
  readonly stopping: Promise<void>;
  #beginStop = (): void => {};
  readonly #stopped: Promise<void>;

  private constructor(
    private readonly ledger: Ledger,
    private readonly shared: boolean,
  ) {
    this.supervisor = new Supervisor({ledger, log});
    this.stopping = new Promise(resolve => {
      this.#beginStop = resolve;
    });
    this.#stopped = this.stopping.then(() => this.#shutDown());
  }

  static async open(options: {folder: string; sealed?: boolean; shared?: boolean}): Promise<Daemon> {
    const daemon = new Daemon(
      await openLedger({folder: options.folder, sealed: options.sealed}),
      options.shared ?? false,
    );
    restrainHeap();
    // The first reply should already show what a dead daemon left, but a locked store must not keep reads waiting.
    await within(recoveryMs, daemon.supervisor.recover());
    return daemon;
  }

  connect(streams: Streams, caller: Caller, sequential = false): Connection {
    const {ledger, supervisor, shared} = this;
    const connection = new Connection(
      streams,
      {
        ledger,
        supervisor,
        caller,
        shared,
        stop: this.#beginStop,
      },
      {log, between: sequential ? () => supervisor.settled() : undefined},
    );
    this.connections.add(connection);
    return connection;
  }

  async disconnect(connection: Connection): Promise<void> {
    await connection.close('The input ended, and the run is not one that ends with this connection.');
    this.connections.delete(connection);
  }

  /**
   * Serves the daemon's only client until its input has ended and its work is done, or until a stop.
   * Resolves with whether everything it asked for was accepted and completed.
   */
  async serveAlone(streams: Streams, origin: Origin, sequential = false): Promise<boolean> {
    const caller = callerFrom(origin, !sequential);
    const connection = this.connect(streams, caller, sequential);
    const finish = async (): Promise<boolean> => {
      await connection.channel.ended();
      this.supervisor.unattend(caller);
      await this.supervisor.settled();
      await this.disconnect(connection);
      return true;
    };
    const isFinished = await Promise.race([finish(), this.stopping, connection.channel.outbox.broken]);
    await this.stop();
    return isFinished === true && connection.refused + this.supervisor.failedRuns === 0;
  }

  /** Aborts runs, records that, and closes the store. Ends within 5 s even if the store is locked or nobody reads. */
  stop(): Promise<void> {
    this.#beginStop();
    return this.#stopped;
  }

  async #shutDown(): Promise<void> {
    const connections = [...this.connections];
    const start = performance.now();
    const left = (deadline: number): number => Math.max(0, start + deadline - performance.now());
    for (const connection of connections) connection.halt();
    await within(left(deadlines.runs), this.supervisor.stop());
    const closed = Promise.all(connections.map(connection => connection.close(stoppingReason)));
    await within(left(deadlines.clients), closed);
    await within(left(deadlines.store), this.ledger.close(left(deadlines.steps)));
  }
}
