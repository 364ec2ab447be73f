// Asking a run to stop. Its owner reads the fact, stops the engine and ends the run.
import {Refusal} from '../contract/errors.js';
import type {RunError} from '../contract/settings.js';
import {denial, settle} from './approvals.js';
import type {Clerk} from './clerk.js';
import {drop} from './queue.js';
import type {Queued, StopOrder} from './rows.js';
import type {Step} from './step.js';

export const shutdown: RunError = {code: 'aborted', message: 'The daemon was stopped.'};

export function requestStop(step: Step, stop: RunError, order?: StopOrder): void {
  const {attemptId: attempt_id, stop: earlier} = step.run;
  if (earlier && !order) return;
  step.unlessDone({type: 'transition_attempt', attempt_id, to: 'canceling'});
  step.fact('stop_requested', {stop, order});
  settle(step, denial('the run is stopping'));
}

export interface Aborted {
  runId?: string;
  dropped: Queued[];
}

/** Stops the run, if there is one, and drops what was waiting for it. */
export function abort(step: Step, message: string, only?: {runId?: string; order?: StopOrder}): Aborted {
  const {run, queue: dropped, sessionId} = step.session;
  if (only?.runId === undefined ? !run && dropped.length === 0 : only.runId !== run?.runId) {
    const which = only?.runId === undefined ? 'no run' : `no active run ${only.runId}`;
    throw new Refusal('no_active_run', `session ${sessionId} has ${which} to abort`);
  }
  drop(step, dropped, 'the run was aborted');
  if (run) requestStop(step, {code: 'aborted', message}, only?.order);
  return {runId: run?.runId, dropped};
}

export function stopForBudget(step: Step, message: string): void {
  const {attemptId, runId, stop} = step.run;
  if (stop) return;
  const subject = {subject_type: 'attempt', subject_id: attemptId};
  const id = `budget:${runId}`;
  step.kernel({
    type: 'record_receipt',
    receipt_id: id,
    action: 'budget',
    ...subject,
    to: 'canceling',
    observed_basis: message,
  });
  step.raise(id, 'budget', `attempt/${attemptId}`, message);
  requestStop(step, {code: 'budget', message});
}

/** Records a stop command's outcome once none of its targets is still being run. The kernel itself checks `clean`. */
export function verifyOrder(clerk: Clerk, {orderId: command_id, targets}: StopOrder): void {
  const {books} = clerk;
  const running = (attemptId: string): boolean => {
    const supervised = books.get('supervised', attemptId)?.body;
    return supervised !== undefined && !supervised.result;
  };
  if (targets.some(running) || clerk.unlessDone({type: 'record_command_outcome', command_id, outcome: 'clean'})) return;
  const someStopped = targets.some(attemptId => books.get('attempt', attemptId)?.body.state === 'canceled');
  clerk.unlessDone({type: 'record_command_outcome', command_id, outcome: someStopped ? 'partial' : 'unknown'});
}
