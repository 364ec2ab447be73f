import {setMaxListeners} from 'node:events';
import type {CommandEnvelope} from '../contract/kernel/envelope.js';
import {engines as installedEngines} from '../engines/engines.js';
import type {Change, Submitted} from '../ledger/ledger.js';
import {asSessionFact} from '../session/facts.js';
import {shutdown} from '../session/stopping.js';
import {Activity} from './activity.js';
import type {Caller} from './caller.js';
import {Changes} from './changes.js';
import {Catalog} from './engines/catalog.js';
import {Pool} from './engines/pool.js';
import {newId} from './ids.js';
import {Jobs} from './jobs/jobs.js';
import {Live} from './live.js';
import {addressee, guardSupervised, react} from './reactions.js';
import {Runs} from './runs.js';
import type {Services} from './services.js';
import {Conversation} from './sessions/conversation.js';
import {Queries} from './sessions/queries.js';
import {prepared, type Request} from './sessions/request.js';
import {Setup} from './sessions/setup.js';
import {Sweeper} from './sweeper.js';

/** After these, a warm engine no longer holds the session's context. */
const outdating = new Set(['active_branch_changed', 'run_started']);

/** Makes the world match the facts: engines, approvals, budgets, jobs and recovery. */
export class Supervisor {
  readonly services: Services;
  readonly live = new Live();
  readonly changes: Changes;
  readonly pool: Pool;
  readonly catalog: Catalog;
  readonly setup: Setup;
  readonly conversation: Conversation;
  readonly queries: Queries;
  readonly jobs: Jobs;
  readonly #stopping = new AbortController();
  readonly #activity = new Activity();
  readonly #runs: Runs;
  readonly #sweeper: Sweeper;

  constructor(given: Pick<Services, 'ledger' | 'log'> & Partial<Services>) {
    const services = {engines: installedEngines, newId, ...given};
    const stopping = this.#stopping.signal;
    setMaxListeners(0, stopping);
    const changes = new Changes(services.ledger);
    this.services = services;
    this.changes = changes;
    this.pool = new Pool(services);
    this.catalog = new Catalog(services, this.pool, stopping);
    this.#runs = new Runs(services, {pool: this.pool, live: this.live, changes, activity: this.#activity, stopping});
    this.#sweeper = new Sweeper(services);
    this.setup = new Setup(services, this.#runs, this.catalog);
    this.conversation = new Conversation(services, this.#runs, changes);
    this.queries = new Queries(services, changes, this.#sweeper);
    const shared = {runs: this.#runs, changes, sweeper: this.#sweeper, activity: this.#activity, stopping};
    this.jobs = new Jobs(services, {...shared, pool: this.pool, setup: this.setup});
    services.ledger.watch(change => this.#notice(change));
  }

  /** Whether it has a run or a job. */
  get busy(): boolean {
    return this.#activity.isBusy;
  }

  get failedRuns(): number {
    return this.#runs.failed;
  }

  /** Settles what dead daemons left behind, and from then on keeps watch. Never rejects. */
  recover(): Promise<void> {
    return this.#sweeper.sweep();
  }

  /** A client's kernel command, with whatever it sets off. */
  submit(envelope: CommandEnvelope, caller: Caller, call: Pick<Request, 'hold'>): Promise<Submitted> {
    const {payload} = envelope;
    const sessionId = payload.type === 'send_message' ? addressee(payload.recipient) : undefined;
    if (sessionId === undefined) return this.#commit(envelope, caller);
    return this.whenRecovered(call, sessionId, () => {
      // Not before the wait: a claim that fails refuses only the steps that are given while it is pending.
      void this.services.ledger.claim();
      return this.#commit(envelope, caller);
    });
  }

  /**
   * Goes on with a command once it is known that the session's run, if another daemon has one, is alive. Otherwise a
   * prompt would be refused, or a follow-up queued, for a run that the next sweep is about to end.
   */
  whenRecovered<R>(request: Pick<Request, 'hold'>, sessionId: string, proceed: () => Promise<R>): Promise<R> {
    if (!this.#sweeper.runsElsewhere(sessionId)) return proceed();
    return prepared(request, () => this.queries.recovered(sessionId), proceed);
  }

  /** Nobody can answer this caller's approvals any more. */
  unattend(caller: Caller): void {
    caller.attended = false;
    for (const runner of this.#runs.runners.values()) if (runner.order.terms.caller === caller) runner.desk.unattend();
  }

  /** Resolves once it has no run or job left. */
  settled(): Promise<void> {
    return this.#activity.settled();
  }

  /** Aborts its runs and jobs, records that, and ends every engine. */
  async stop(): Promise<void> {
    this.#stopping.abort(new Error(shutdown.message));
    this.#sweeper.stop();
    for (const runner of this.#runs.runners.values()) runner.halt();
    await Promise.all([this.pool.releaseAll(), this.settled()]);
    await this.pool.stopAll();
  }

  #commit(envelope: CommandEnvelope, caller: Caller): Promise<Submitted> {
    const {ledger, newId} = this.services;
    const {payload, project_id: project, actor} = envelope;
    return ledger.run(tx => {
      const submitted = tx.submit(envelope, command => guardSupervised(tx, command));
      if ('event' in submitted && !submitted.replayed) {
        react(tx, payload, {runs: this.#runs, caller, project, signer: {actor, newId}});
      }
      return submitted;
    });
  }

  #notice(change: Change): void {
    this.changes.notice(change);
    this.#sweeper.notice(change);
    if ('gap' in change) return;
    for (const {event} of change.facts) {
      if (event.aggregate_type !== 'session') continue;
      this.live.notice(asSessionFact(event));
      const isOurRun = change.local && event.event_type === 'run_started';
      if (outdating.has(event.event_type) && !isOurRun) void this.pool.release(event.aggregate_id);
    }
  }
}
