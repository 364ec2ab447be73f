import {Refusal} from '../contract/errors.js';
import type {McpServer} from '../contract/settings.js';
import type {Transaction} from '../ledger/ledger.js';
import {deliver, dropLapsed} from '../session/queue.js';
import type {Run} from '../session/rows.js';
import {beginRun, type NewRun} from '../session/runs.js';
import type {Step} from '../session/step.js';
import type {Activity} from './activity.js';
import type {Caller} from './caller.js';
import type {Changes} from './changes.js';
import type {Pool} from './engines/pool.js';
import type {Live} from './live.js';
import {type Opening, Runner, type RunOrder} from './run/runner.js';
import type {Services} from './services.js';
import {type Terms, termsOf} from './terms.js';

export interface Start extends Pick<NewRun, 'runId' | 'attemptId' | 'leaseId' | 'baseSha'> {
  terms: Terms;
  /** Commits what the run begins with. */
  open(step: Step): Opening;
  job?: RunOrder['job'];
}

interface Parts {
  pool: Pool;
  live: Live;
  changes: Changes;
  activity: Activity;
  stopping: AbortSignal;
}

/** The runs that this daemon owns. */
export class Runs {
  /** How many did not complete. */
  failed = 0;
  readonly #runners = new Map<string, Runner>();
  /** MCP servers with their secrets, by session. */
  readonly #servers = new Map<string, McpServer[]>();

  constructor(
    private readonly services: Services,
    private readonly parts: Parts,
  ) {}

  /** By attempt id. */
  get runners(): ReadonlyMap<string, Runner> {
    return this.#runners;
  }

  /** Keeps in memory what the store may not hold. */
  remember(tx: Transaction, sessionId: string, servers: McpServer[] | undefined): void {
    tx.afterCommit(() => (servers ? this.#servers.set(sessionId, servers) : this.#servers.delete(sessionId)));
  }

  /** Writes nothing, so a refusal here leaves the step as it was. */
  terms(step: Step, caller: Caller, given: {mcpServers?: McpServer[]; attemptId?: string} = {}): Terms {
    const budget = given.attemptId === undefined ? undefined : step.books.get('attempt', given.attemptId)?.body.budget;
    const mcpServers = given.mcpServers ?? this.#servers.get(step.sessionId);
    return termsOf(step, caller, this.services.engines, {mcpServers, budget});
  }

  /** The run is this daemon's from the same commit. The caller has claimed the daemon's lock. */
  start(step: Step, tx: Transaction, {terms, open, job, ...ids}: Start): Run {
    const {spec, approvals, budget, caller} = terms;
    beginRun(step, {...ids, owner: this.services.ledger.daemon, engine: spec.id, approvals, budget});
    const opening = open(step);
    const {session, run} = step;
    const onEnding: RunOrder['onEnding'] = (last, lastTx, ended) => this.#succeed(last, lastTx, caller, ended);
    tx.afterCommit(() => this.#launch({session, run, terms, opening, job, onEnding}));
    return run;
  }

  /** Starts the run that a queued message was promised. */
  startQueued(step: Step, tx: Transaction, terms: Terms, runId: string): void {
    const first = step.session.queue.find(queued => queued.runId === runId);
    if (first) this.start(step, tx, {terms, runId, open: () => deliver(step, [first])});
  }

  /** If it cannot start, its messages stay queued and follow the next prompt. */
  #succeed(step: Step, tx: Transaction, caller: Caller, {successor}: Run): void {
    if (successor === undefined || this.parts.stopping.aborted) return;
    dropLapsed(step);
    try {
      this.startQueued(step, tx, this.terms(step, caller), successor);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  #launch(order: RunOrder): void {
    const {pool, live, changes, activity, stopping} = this.parts;
    const {attemptId} = order.run;
    const runner = new Runner(this.services, pool, live, order);
    const watches = [order.session.sessionId, attemptId].map(id => changes.on(id, () => runner.poke()));
    this.#runners.set(attemptId, runner);
    if (stopping.aborted) runner.halt();
    const ended = runner.ended.then(result => {
      if (result?.status !== 'completed') this.failed++;
      this.#runners.delete(attemptId);
      for (const stop of watches) stop();
    });
    activity.add(ended);
  }
}
