import {setMaxListeners} from 'node:events';
import {messageOf, Refusal} from '../../contract/errors.js';
import type {Decoded, Result} from '../../contract/methods.js';
import type {JobRequest, Job as Shown} from '../../contract/work.js';
import type {Transaction} from '../../ledger/ledger.js';
import {cancelJob, openTask, resumeJob, settleJob} from '../../session/job/lifecycle.js';
import type {Job} from '../../session/job/rows.js';
import {JobStep, noJob} from '../../session/job/step.js';
import {addSpend, nothingSpent} from '../../session/spend.js';
import type {Activity} from '../activity.js';
import type {Caller} from '../caller.js';
import type {Changes} from '../changes.js';
import type {Pool} from '../engines/pool.js';
import {persist} from '../persist.js';
import type {Runs} from '../runs.js';
import {ownSigner, type Services} from '../services.js';
import {pageLimit} from '../sessions/queries.js';
import {prepared, type Request} from '../sessions/request.js';
import type {Setup} from '../sessions/setup.js';
import type {Sweeper} from '../sweeper.js';
import {LaneDriver} from './lane.js';
import {type Plan, planJob} from './planning.js';
import {Purse} from './purse.js';
import {presentJob} from './results.js';

interface Parts {
  runs: Runs;
  pool: Pool;
  setup: Setup;
  changes: Changes;
  sweeper: Sweeper;
  activity: Activity;
  stopping: AbortSignal;
}

type JobCall = Pick<Request, 'caller' | 'hold' | 'follow'>;

export class Jobs {
  constructor(
    private readonly services: Services,
    private readonly parts: Parts,
  ) {}

  run(call: JobCall, request: JobRequest): Promise<Result<'work/run'>> {
    const {ledger, newId} = this.services;
    const {caller} = call;
    const {taskId = newId()} = request;
    const prepare = async (): Promise<{plan?: Plan; prompt: string}> => {
      const known = request.taskId === undefined ? undefined : await this.#current(taskId);
      if (known) return {prompt: (await ledger.text(known.content)) ?? request.prompt};
      return {plan: await planJob(this.services, caller, {...request, taskId}), prompt: request.prompt};
    };
    return prepared(call, prepare, ready => {
      void ledger.claim();
      return ledger.run(tx => {
        const {head} = tx;
        const existing = tx.get('job', taskId);
        const step = new JobStep(tx, existing?.project ?? caller.project, {actor: caller.actor, newId}, taskId);
        const starts = !existing || existing.body.state === 'input_required';
        if (!existing) this.#create(step, tx, request, ready().plan);
        else if (starts) this.#resume(step, tx, caller, request);
        const {lanes, repository} = step.job;
        for (const {sessionId} of lanes) tx.afterCommit(() => call.follow(sessionId, head));
        if (starts) this.#launch(step, tx, caller, ready().prompt);
        const sessions = lanes.map(({profileId, sessionId}) => ({profileId, sessionId}));
        return {taskId, sessions, uncommittedLeftOut: repository?.dirty};
      });
    });
  }

  async get(taskId: string): Promise<Shown> {
    return presentJob(this.services.ledger, await this.#known(taskId));
  }

  async wait(taskId: string, signal: AbortSignal): Promise<Shown> {
    const look = (): Promise<Job | undefined> =>
      this.#known(taskId).then(job => (job.state === 'working' ? undefined : job));
    return presentJob(this.services.ledger, await this.parts.changes.until(taskId, look, signal));
  }

  async list({state, since, cursor, limit}: Decoded<'work/list'>): Promise<Result<'work/list'>> {
    const {ledger} = this.services;
    const from = since && new Date(since).toJSON();
    if (from === null) throw new Refusal('validation', 'since must be a date and time such as 2027-01-31T12:00:00Z');
    const {rows, next} = await ledger.rows('job', {
      state,
      since: from,
      cursor,
      order: 'newest',
      limit: pageLimit(limit),
    });
    return {tasks: await Promise.all(rows.map(row => presentJob(ledger, row.body))), nextCursor: next};
  }

  cancel({actor}: Caller, taskId: string): Promise<void> {
    const {ledger, newId} = this.services;
    return ledger.run(tx => cancelJob(JobStep.open(tx, taskId, {actor, newId})));
  }

  async #known(taskId: string): Promise<Job> {
    const job = await this.#current(taskId);
    if (!job) throw noJob(taskId);
    return job;
  }

  /** The job, settled first if its daemon has died. */
  async #current(taskId: string): Promise<Job | undefined> {
    const read = async (): Promise<Job | undefined> => (await this.services.ledger.row('job', taskId))?.body;
    const job = await read();
    return job && (await this.parts.sweeper.recoverJob(job)) ? read() : job;
  }

  #create(step: JobStep, tx: Transaction, request: JobRequest, plan?: Plan): void {
    if (!plan) throw noJob(step.taskId);
    const {title, prompt, rounds = 1, setup, gates = []} = request;
    const {taskId} = step;
    openTask(step, request);
    for (const {lane, profile, cwd} of plan.lanes) {
      this.parts.setup.open(step.session(lane), tx, profile, plan.settings, {cwd, title, taskId});
    }
    const spec = {
      cwd: plan.cwd,
      content: tx.putBlob(prompt, 'text/plain'),
      rounds,
      setup,
      gates,
      repository: plan.repository,
    };
    step.fact('job_created', {...spec, owner: this.services.ledger.daemon, lanes: plan.lanes.map(({lane}) => lane)});
  }

  /** A lane that cannot be run with this caller's config refuses the request, and does not fail for good. */
  #resume(step: JobStep, tx: Transaction, caller: Caller, {mcpServers}: JobRequest): void {
    const {runs} = this.parts;
    for (const lane of step.job.lanes.filter(({outcome}) => outcome === 'parked')) {
      runs.terms(step.session(lane), caller, {mcpServers});
      if (mcpServers) runs.remember(tx, lane.sessionId, mcpServers);
    }
    resumeJob(step, this.services.ledger.daemon);
  }

  #launch({job}: JobStep, tx: Transaction, caller: Caller, prompt: string): void {
    const spent = job.lanes.map(({tries}) =>
      tries
        .map(({attemptId}) => tx.get('supervised', attemptId)?.body.spent ?? nothingSpent)
        .reduce(addSpend, nothingSpent),
    );
    tx.afterCommit(() => {
      const driven = this.#drive(job, caller, prompt, new Purse(spent));
      this.parts.activity.add(
        driven.catch(error => this.services.log(`Job ${job.taskId} could not be ended: ${messageOf(error)}`)),
      );
    });
  }

  async #drive(job: Job, caller: Caller, prompt: string, purse: Purse): Promise<void> {
    const {services} = this;
    const {runs, pool, changes, stopping} = this.parts;
    const {taskId} = job;
    const halting = new AbortController();
    const halt = (): void => halting.abort();
    const {signal} = halting;
    setMaxListeners(0, signal);
    if (stopping.aborted) halt();
    stopping.addEventListener('abort', halt, {signal});
    const isCanceling = async (): Promise<true | undefined> =>
      (await services.ledger.row('job', taskId))?.body.canceling;
    changes.until(taskId, isCanceling, signal).then(halt, () => {});
    const parts = {services, runs, changes, caller, job, prompt, purse, signal};
    try {
      await Promise.all(job.lanes.map((lane, index) => lane.outcome ?? new LaneDriver(parts, index).drive()));
    } finally {
      halt();
      // A harness's next job has sessions of its own, so these engines would only pile up.
      for (const {sessionId} of job.lanes) void pool.release(sessionId);
      await persist(services, tx => settleJob(JobStep.open(tx, taskId, ownSigner(services))));
    }
  }
}
