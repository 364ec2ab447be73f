import {mkdir} from 'node:fs/promises';
import {maxNoteBytes} from '../../contract/agent/content.js';
import {messageOf, Refusal} from '../../contract/errors.js';
import type {GateSpec} from '../../contract/work.js';
import type {Transaction} from '../../ledger/ledger.js';
import * as lanes from '../../session/job/lanes.js';
import {type Move, nextMove} from '../../session/job/moves.js';
import type {GateResult, Job, Lane, Try} from '../../session/job/rows.js';
import {JobStep, nodeOf} from '../../session/job/step.js';
import {commitPrompt} from '../../session/queue.js';
import type {Spend} from '../../session/rows.js';
import {overBudget} from '../../session/spend.js';
import {shorten, textBlocks} from '../../session/text.js';
import type {Caller} from '../caller.js';
import type {Changes} from '../changes.js';
import {persist} from '../persist.js';
import {environmentOf} from '../profiles.js';
import type {Runs} from '../runs.js';
import {Masker} from '../secrets.js';
import {ownSigner, type Services} from '../services.js';
import {findingsPrompt, runCheck} from './checks.js';
import type {Purse} from './purse.js';

export interface LaneParts {
  services: Services;
  runs: Runs;
  changes: Changes;
  caller: Caller;
  job: Job;
  prompt: string;
  purse: Purse;
  /** Aborted when the job is cancelled or the daemon stops. */
  signal: AbortSignal;
}

type Outcome = NonNullable<Lane['outcome']>;

/** Drives one profile's work on a job: its worktree, then runs and gates in turn. */
export class LaneDriver {
  #masker: Masker;
  #round = 1;

  constructor(
    private readonly parts: LaneParts,
    private readonly index: number,
  ) {
    this.#masker = new Masker(parts.caller.env);
  }

  async drive(): Promise<void> {
    const {index} = this;
    try {
      const outcome = await this.#work();
      await this.#write(step => lanes.finishLane(step, index, outcome));
    } catch (error) {
      if (this.parts.signal.aborted) return;
      const message = shorten(this.#masker.text(messageOf(error)), maxNoteBytes);
      await this.#write(step => {
        lanes.recordMishap(step, index, this.#round, {code: 'other', message});
        lanes.finishLane(step, index, 'failed');
      });
    }
  }

  #write<T>(write: (step: JobStep, tx: Transaction) => T): Promise<T> {
    const {services, job} = this.parts;
    return persist(services, tx => write(JobStep.open(tx, job.taskId, ownSigner(services)), tx));
  }

  async #work(): Promise<Outcome> {
    const {services, runs, caller, job, signal} = this.parts;
    const {lane, cwd, masker} = await this.#write(step => {
      lanes.leaseWorktree(step, this.index, `daemon/${services.ledger.daemon}`);
      const lane = step.lane(this.index);
      const {cwd, masker} = runs.terms(step.session(lane), caller);
      return {lane, cwd, masker};
    });
    this.#masker = masker;
    await this.#prepare(lane, cwd);
    for (let isFresh = false; ; isFresh = true) {
      const move = await this.#write((step, tx) => {
        const now = step.lane(this.index);
        const last = now.tries.at(-1);
        return nextMove(now, job.rounds, last && tx.get('supervised', last.attemptId)?.body.result, isFresh);
      });
      if (move.to === 'finish') return move.outcome;
      signal.throwIfAborted();
      if (move.to === 'check') await this.#check(lane, cwd, move.tried);
      else if (!(await this.#run(lane, move))) return 'failed';
    }
  }

  async #prepare({worktree, ready}: Lane, cwd: string): Promise<void> {
    const {repository, setup} = this.parts.job;
    const {index} = this;
    if (worktree && repository) {
      const {createWorktree} = await import('../../workspace/worktree.js');
      await createWorktree({...repository, ...worktree, env: environmentOf(this.parts.caller)});
      // The caller's folder may hold nothing that is committed.
      await mkdir(cwd, {recursive: true});
      if (!ready) await this.#write(step => lanes.registerWorktree(step, index));
    }
    if (ready || (setup === undefined && !worktree)) return;
    const checked = setup === undefined ? undefined : await this.#shell({kind: 'setup', command: setup}, cwd);
    await this.#write(step => {
      if (checked) step.evidence(`setup:${step.newId()}`, 'setup_log', checked.log, 'text/plain');
      if (checked?.verdict !== 'fail') step.fact('lane_changed', {index, change: {ready: true}});
    });
    if (checked?.verdict === 'fail') throw new Error(`setup failed:\n${checked.log.slice(-maxNoteBytes / 4)}`);
  }

  #shell(gate: GateSpec, cwd: string): ReturnType<typeof runCheck> {
    const {caller, signal} = this.parts;
    return runCheck(gate, {cwd, env: environmentOf(caller), masker: this.#masker, signal});
  }

  /** Resolves once the run has ended; with false if the budget left no room to start it. */
  async #run({sessionId}: Lane, {round, findings}: Extract<Move, {to: 'run'}>): Promise<boolean> {
    const {services, runs, changes, caller, job, prompt, purse, signal} = this.parts;
    const {index} = this;
    this.#round = round;
    const feedback = findings.length > 0 ? await findingsPrompt(services.ledger, findings) : prompt;
    const spentElsewhere = (): Spend => purse.besides(index);
    for (;;) {
      const attemptId = await this.#write((step, tx) => {
        if (step.job.canceling) throw new Refusal('cancelled', 'The job was cancelled.');
        const lane = step.lane(index);
        const session = step.session(lane);
        if (session.session.run) return undefined;
        const terms = runs.terms(session, caller);
        if (terms.budget && overBudget(terms.budget, spentElsewhere())) return false;
        // An engine with no model would run a gate's output as a command.
        const content = textBlocks(terms.traits.remembers ? feedback : prompt);
        const message = {type: 'user', id: step.newId(), timestamp: tx.now, content} as const;
        const {attemptId} = runs.start(session, tx, {
          terms,
          leaseId: lane.leaseId,
          baseSha: job.repository?.baseSha,
          job: {node: nodeOf(job.taskId), spentElsewhere},
          open: () => commitPrompt(session, message),
        });
        step.fact('lane_tried', {index, try: {attemptId, round}});
        return attemptId;
      });
      if (attemptId === false) return false;
      if (attemptId !== undefined) {
        await purse.during(index, runs.runners.get(attemptId));
        return true;
      }
      // A client has prompted the lane's session itself.
      const isIdle = async (): Promise<true | undefined> =>
        !(await services.ledger.row('session', sessionId))?.body.run || undefined;
      await changes.until(sessionId, isIdle, signal);
    }
  }

  async #check({worktree, profileId}: Lane, cwd: string, run: Try): Promise<void> {
    const {job, caller} = this.parts;
    const {index} = this;
    let tried = run;
    // After a crash among the gates, what they left in the worktree is not the engine's work.
    if (worktree && run.headSha === undefined) {
      const {commitWorktree} = await import('../../workspace/worktree.js');
      const message = `Work of ${profileId} on ${job.taskId}, round ${run.round}`;
      const {headSha} = await commitWorktree({...worktree, message, env: environmentOf(caller)});
      await this.#write(step => lanes.recordCommit(step, index, run, headSha));
      tried = {...run, headSha};
    }
    const gates: GateResult[] = [];
    for (const gate of job.gates) {
      const gateId = await this.#write(step => lanes.openGate(step, index, tried, gate.kind));
      const {verdict, log} = await this.#shell(gate, cwd);
      const logRef = await this.#write(step => lanes.decideGate(step, gateId, verdict, log));
      gates.push({kind: gate.kind, verdict, logRef});
    }
    await this.#write(step => lanes.recordRound(step, index, {...tried, gates}));
  }
}
