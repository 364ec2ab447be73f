// The start of a run and of each of its turns. Every run is an attempt.
import type {ApprovalMode, Budget} from '../contract/config.js';
import {Refusal} from '../contract/errors.js';
import {denial, settle} from './approvals.js';
import {interruptCalls} from './calls.js';
import {type Delivery, deliver, dropLapsed, steersOf} from './queue.js';
import type {Native} from './rows.js';
import {workingTask} from './setup.js';
import type {Step} from './step.js';

export interface NewRun {
  owner: string;
  engine: string;
  approvals: ApprovalMode;
  budget?: Budget;
  runId?: string;
  /** A queued attempt of the caller's, to run as. */
  attemptId?: string;
  leaseId?: string;
  baseSha?: string;
}

function adoptAttempt(step: Step, attempt_id: string, budget?: Budget): string {
  const row = step.books.get('attempt', attempt_id);
  if (!row) throw new Refusal('not_found', `attemptId ${attempt_id} names no attempt; create it first`);
  if (row.project !== step.project || row.body.state !== 'queued') {
    const found = `${row.body.state} in project ${row.project}`;
    throw new Refusal('invalid_request', `attemptId must be queued in project ${step.project}, but is ${found}`);
  }
  if (budget && !row.body.budget) step.kernel({type: 'update_budget', attempt_id, budget});
  return attempt_id;
}

function createAttempt(step: Step, {engine, approvals, budget, leaseId, baseSha}: NewRun): string {
  const attempt_id = step.newId();
  const {profileId, model} = step.session.branch.config;
  step.kernel({
    type: 'create_attempt',
    attempt_id,
    task_id: workingTask(step),
    engine,
    role: profileId,
    model_lane: model && `${model.providerId}/${model.modelId}`,
    permission_profile: approvals,
    worktree_lease_id: leaseId,
    base_sha: baseSha,
    budget,
  });
  return attempt_id;
}

export function beginRun(step: Step, run: NewRun): void {
  step.requireIdle();
  const {owner, approvals, runId = step.newId()} = run;
  const attemptId =
    run.attemptId === undefined ? createAttempt(step, run) : adoptAttempt(step, run.attemptId, run.budget);
  step.kernel({type: 'transition_attempt', attempt_id: attemptId, to: 'leased'});
  step.kernel({type: 'transition_attempt', attempt_id: attemptId, to: 'starting'});
  step.fact('run_started', {runId, turnId: step.newId(), attemptId, owner, approvals});
}

/** The run's engine session and dispatch node have the run's id. */
export function engineTookRun(step: Step, engine: string, nativeSession: string, parentNode?: string): void {
  const {runId, attemptId: attempt_id} = step.run;
  step.unlessDone({type: 'transition_attempt', attempt_id, to: 'running'});
  const provider_session_ref = nativeSession.slice(0, 1024).toWellFormed() || undefined;
  step.unlessDone({type: 'open_engine_session', engine_session_id: runId, attempt_id, engine, provider_session_ref});
  const node = {dispatch_node_id: runId, parent_id: parentNode, attempt_id, kind: 'run', label: engine};
  step.unlessDone({type: 'register_dispatch_node', ...node});
}

/** Leaves nothing of the turn open. */
export function closeTurn(step: Step, reason: string): void {
  settle(step, denial(reason));
  interruptCalls(step, reason);
}

/**
 * Notes where the engine keeps the context, and how much it has heard. Until a turn has completed, an engine may have
 * saved nothing and would resume with a blank context, so only then does a new engine session go on record.
 */
export function keepContext(step: Step, native: Native, hasCompleted = false): void {
  const known = step.session.branch.native;
  const fields = ['engine', 'session', 'forkAt', 'dollars', 'unheardFrom'] as const;
  const isKnown = known?.engine === native.engine && known.session === native.session;
  if ((isKnown || hasCompleted) && fields.some(field => known?.[field] !== native[field]))
    step.fact('context_kept', {native});
}

/** The kernel messages of a turn that the engine has answered. */
export function applyMail(step: Step): void {
  for (const message_id of step.run.mail) {
    step.unlessDone({type: 'transition_message', message_id, to: 'acknowledged'});
    step.unlessDone({type: 'transition_message', message_id, to: 'applied'});
  }
}

export interface NextTurn {
  /** Committed steers that the engine did not get in time. */
  carried?: Delivery;
  /** Whether waiting steers share one turn. */
  joinSteers: boolean;
}

/** Opens another turn if a message waits: the steers, or else the oldest follow-up. */
export function nextTurn(step: Step, {carried, joinSteers}: NextTurn): Delivery | undefined {
  if (step.run.stop) return undefined;
  dropLapsed(step);
  const {queue} = step.session;
  if (!carried && queue.length === 0) return undefined;
  const steers = steersOf(step.session);
  applyMail(step);
  step.record('turn_checkpointed', {nextAction: 'model_request', nextTurnId: step.newId()});
  return carried ?? deliver(step, joinSteers && steers.length > 0 ? steers : (steers[0] ? steers : queue).slice(0, 1));
}
